"""Verify domain, with dnsmasq as the resolver."""

from tests.support.api import ok
from tests.support.programs import dnsmasq
from tests.support.servers import free_port


def test_a_domain_is_verified_however_its_record_is_served(new_site):
    site, port = new_site(), free_port()
    site.serve(dns_server=f"127.0.0.1:{port}")
    api = site.tenant()
    ok(api.put(f"{api.s}/identities/staff", json={}))
    config = {"identity": "staff", "domain": "{{ $.trigger.domain }}"}
    flow = api.publish({"it": {"type": "verify_domain", "config": config}})

    def verify(domain):
        return api.steps(flow.run({"domain": domain}))["it"]

    domains = [f"{name}.example" for name in ("split", "alias", "crowded", "wrong", "empty")]
    with dnsmasq(port):
        absent = [verify(domain)["output"] for domain in domains]
    assert not any(each["verified"] for each in absent)
    split, alias, crowded, wrong, empty = (each["record"] for each in absent)
    records = [
        f"--txt-record={split['name']},{split['value'][:9]},{split['value'][9:]}",
        f"--cname={alias['name']},proofs.example",
        f"--txt-record=proofs.example,{alias['value']}",
        # More than one UDP answer holds, so that the question must be asked again over TCP.
        f"--txt-record={crowded['name']},{crowded['value']}",
        *(f"--txt-record={crowded['name']},{str(digit) * 250}" for digit in range(10)),
        f"--txt-record={wrong['name']},{split['value']}",
        f"--host-record={empty['name']},127.0.0.1",
    ]
    with dnsmasq(port, *records):
        verified = [verify(domain)["output"]["verified"] for domain in domains]
        assert verified == [True, True, True, False, False]
        assert verify("refused.test")["error"]["code"] == "dns_failed"

"""Address rules are tested as pure functions; connections only go to this test's own servers."""

import socket
import ssl
import threading
from contextlib import closing, suppress
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
import trustme

from headrace.base.network import Network
from headrace.base.network.addresses import Rules, literal
from headrace.base.network.guard import NetworkError, lookup_failure
from headrace.tenants.platform import Limits, Platform
from tests.support.api import ok, refused
from tests.support.calls import call, loop
from tests.support.platform import platform_admin
from tests.support.receiver import Receiver

PRIVATE = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.255.254 168.63.129.16 169.254.169.254
    172.16.0.1 172.31.255.255 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1
    255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:10.0.0.1 fc00::1
    fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:7f00:1:: 2002:a9fe:a9fe::1 2001:0:808:808::1
    2130706433 0x7f000001 0177.0.0.1 127.1 0x7f.1 0
"""
PUBLIC = "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::1"


def allowed(hosts, *allow_hosts):
    return [host for host in hosts.split() if Rules(allow_hosts).allow(host, literal(host), 443)]


def test_only_public_addresses_are_allowed_however_they_are_spelled_or_wrapped():
    assert allowed(PRIVATE) == []
    assert allowed(PUBLIC) == PUBLIC.split()


def test_a_listed_range_allows_its_addresses_and_no_others():
    hosts = "10.1.2.3 ::ffff:10.1.2.3 fd00::5 192.168.0.7 10.2.0.1 192.168.0.8 fd01::5"
    assert allowed(hosts, "10.1.0.0/16", "fd00::/64", "192.168.0.7") == hosts.split()[:4]


def test_a_listed_name_allows_only_that_name():
    rules, inside = Rules(["DB.internal"]), ip_address("10.0.0.5")
    assert rules.allow("db.Internal.", inside, 443)
    for other in ("10.0.0.5", "a.db.internal", "db.internal.example.com"):
        assert not rules.allow(other, inside, 443)


@pytest.mark.parametrize(
    ("entry", "host", "address"),
    [
        ("db.internal:5432", "DB.internal", "10.0.0.5"),
        ("10.0.0.5:5432", "10.0.0.5", "::ffff:10.0.0.5"),
        ("10.0.0.0/24:5432", "any.example", "10.0.0.5"),
        ("[fd00::5]:5432", "fd00::5", "fd00::5"),
        ("[fd00::/64]:5432", "any.example", "fd00::5"),
    ],
)
def test_an_entry_with_a_port_allows_no_other(entry, host, address):
    rules = Rules([entry, "other.internal"])
    assert [p for p in (22, 443, 5432) if rules.allow(host, ip_address(address), p)] == [5432]
    assert not rules.allow("elsewhere.internal", ip_address("10.0.1.5"), 5432)


def test_the_end_of_an_ipv6_address_is_not_a_port():
    assert allowed("fd00::5:443 fd00::5", "fd00::5:443") == ["fd00::5:443"]


@pytest.mark.parametrize(
    ("open_sign_up", "limits", "expected"),
    [
        (True, Limits(server_hosts=True), "10.0.0.1"),
        (True, Limits(server_hosts=False), ""),
        (False, Limits(server_hosts=False), ""),
        (True, Limits(hosts=["10.0.0.2:443", "10.0.0.3:22"], server_hosts=False), "10.0.0.2"),
        (True, Limits(hosts=["10.0.0.2"], server_hosts=True), "10.0.0.1 10.0.0.2"),
        (True, Limits(), ""),
        (False, Limits(), "10.0.0.1"),
    ],
)
def test_a_tenant_reaches_its_own_hosts_and_the_servers_unless_it_signed_up(
    open_sign_up, limits, expected
):
    known = SimpleNamespace(of=lambda _: limits)
    platform = Platform(None, None, None, Network(["10.0.0.1"]), None, "", open_sign_up, known)
    reached = []
    for host in ("10.0.0.1", "10.0.0.2", "10.0.0.3"):
        with suppress(NetworkError):
            reached += platform.network_of("tenant").guard.permitted(host, 443, [ip_address(host)])
    assert " ".join(map(str, reached)) == expected


def test_a_granted_port_is_reached_by_that_tenant_alone(site, api, receiver):
    path, other = f"/platform/tenants/{api.tenant}/hosts", site.tenant("Other")
    with platform_admin(site) as admin, closing(Receiver()) as next_door:
        refused(admin.put(path, json={"hosts": ["db:x"], "server_hosts": False}), 422)
        granted = [f"127.0.0.1:{receiver.server_port}"]
        ok(admin.put(path, json={"hosts": granted, "server_hosts": False}))
        assert calling(other)(next_door.url) == calling(api)(receiver.url) == ("success", 1)
        assert calling(api)(next_door.url) == ("blocked_destination", 1)


@pytest.mark.parametrize(
    "entry", ["10.0.0.0/33", "db:0", "db:65536", "db:", ":80", "[::1]", "*.internal", "http://db"]
)
def test_a_list_entry_that_could_never_match_is_refused(entry):
    with pytest.raises(ValueError, match="is not a host name"):
        Rules([entry])


def test_a_name_with_both_kinds_of_address_is_reached_only_at_the_public_ones():
    inside, outside = ip_address("10.0.0.5"), ip_address("8.8.8.8")
    assert Network([]).outbound((), True).guard.permitted(
        "mixed.example", 443, [inside, outside]
    ) == [outside]


def test_a_name_that_does_not_exist_is_final_and_a_failing_resolver_is_not():
    for fault, expected in [
        (socket.gaierror(socket.EAI_NONAME, "unknown"), ("invalid_domain", False)),
        (UnicodeError("label too long"), ("invalid_domain", False)),
        (socket.gaierror(socket.EAI_AGAIN, "try again"), ("connection_failed", True)),
    ]:
        failure = lookup_failure("shop.example", fault)
        assert (failure.code, failure.retryable) == expected


def calling(api):
    policy = {"attempts": 2, "backoff_ms": 0}
    flow = api.publish({"post": call("{{ $.trigger.url }}", policy=policy)})

    def outcome(url):
        [item] = api.trail(flow.run({"url": url}))
        return item["error"]["code"] if item["error"] else item["status"], item["attempts"]

    return outcome


def test_loopback_is_blocked_by_default_under_every_spelling(new_site, receiver):
    site = new_site(allow_hosts="")
    site.serve()
    with site.tenant() as api:
        outcome = calling(api)
        for host in ("127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]"):
            assert outcome(f"http://{host}:{receiver.server_port}") == ("blocked_destination", 1)
    assert receiver.requests == []


def secure_receiver(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return closing(Receiver(context))


def test_an_allowed_name_is_reached_directly_and_over_verified_tls(
    new_site, receiver, tmp_path, monkeypatch
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = new_site(allow_hosts="localhost")
    environment = site.environment() | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    environment |= {"https_proxy": receiver.url, "no_proxy": "", "NO_PROXY": ""}
    monkeypatch.setattr(site, "environment", lambda: environment)
    site.serve()
    with site.tenant() as api:
        outcome = calling(api)
        for certificate, expected in [
            (authority.issue_cert("localhost"), "success"),
            (authority.issue_cert("other.example"), "invalid_certificate"),
            (trustme.CA().issue_cert("localhost"), "invalid_certificate"),
        ]:
            with secure_receiver(certificate) as secure:
                assert outcome(f"https://localhost:{secure.server_port}") == (expected, 1)
                assert len(secure.requests) == (expected == "success")
        assert outcome(receiver.url) == ("blocked_destination", 1)
    assert receiver.requests == []


def test_one_tenants_slow_calls_do_not_hold_back_anothers(site, api, receiver):
    receiver.hold(lambda received: received.path == "/slow")
    every = loop(list(range(50)), "get", concurrency=50)
    slow = api.publish({"all": every, "get": call(f"{receiver.url}/slow", "GET")})
    started = [slow.start() for _ in range(3)]
    receiver.has(150)
    with site.tenant() as other:
        assert other.run({"get": call(receiver.url, "GET")})["status"] == "success"
    receiver.released.set()
    assert {api.ended(run_id)["status"] for run_id in started} == {"success"}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (b"HTTP/1.1 201 Cr\xe9\xe9\r\nX-Name: \xe9\r\nContent-Length: 0\r\n\r\n", "success"),
        (b"220 mail.example.com ready\r\n\r\n", "outcome_unknown"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", "outcome_unknown"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnonsense\r\n", "outcome_unknown"),
        (b"HTTP/1.1 400 No\r\nContent-Length: 9\r\n\r\ncut", "http_status"),
    ],
)
def test_an_odd_or_broken_answer_to_a_write_is_judged_by_what_it_proves(api, reply, expected):
    def serve(listener):
        with listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        assert calling(api)(f"http://127.0.0.1:{listener.getsockname()[1]}") == (expected, 1)

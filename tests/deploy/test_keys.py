"""A change of key loses no secret and no link, whenever it is interrupted."""

import asyncpg
import pytest

from headrace.base.cipher import Cipher
from headrace.base.errors import Refusal
from headrace.deploy.keys import reseal
from headrace.deploy.schema import tables
from tests.support.api import ok
from tests.support.facts import Facts
from tests.support.forms import outsider
from tests.support.sealed import undeclared
from tests.support.servers import block_on

OLD, NEW = "for tests only", "n" * 32


def rotate(site, old=OLD, revoke=False, abandon=False):
    async def work():
        connection = await asyncpg.connect(site.settings.database_url)
        try:
            return await reseal(connection, tables(), Cipher(old), Cipher(NEW), revoke, abandon)
        finally:
            await connection.close()

    return block_on(work())


def test_secrets_and_links_outlast_an_interrupted_rotation(new_site, receiver):
    site = new_site()
    (site.folder / "secret.key").write_text(OLD)
    server, api = site.serve(secret_key=""), site.tenant()
    ok(api.put(f"{api.s}/variables/key", json={"value": "s3cret-value", "secret": True}))
    ok(api.put(f"{api.s}/variables/plain", json={"value": "gAAAAA"}))
    auth = {"type": "bearer", "token": "b3arer-value"}
    ok(
        api.put(
            f"{api.s}/connections/crm", json={"kind": "http", "url": receiver.url, "auth": auth}
        )
    )
    bot = {"kind": "slack", "token": "b0t-value", "url": receiver.url}
    ok(api.put(f"{api.s}/bots/crm", json=bot))
    facts = Facts(api)
    flow = api.publish(
        """
        tell:
          type: http_request
          config: {connection: crm, method: POST, url: /, body: {url: "{{ callback_url('job') }}"}}
          next: wait
        wait: {type: wait, config: {key: job}, next: use}
        use:
          type: http_request
          config: {connection: crm, method: POST, url: /, headers: {x-key: "SECRET::key::"}}
        """,
        "webhook",
    )
    run = api.reaches(ok(flow.deliver())["run_id"], "waiting")["id"]
    with pytest.raises(Refusal, match="1 Headrace process"):
        rotate(site)
    server.stop()

    # As if it had died between its commit and putting the key in place.
    (site.folder / "secret.key.next").write_text(NEW)
    assert rotate(site)["unreadable"] == 0
    with pytest.raises(Refusal, match="rotate-key` was interrupted"):
        site.tenant()
    command = site.start("admin", "rotate-key", secret_key="")
    assert command.popen.wait(60) == 0, command.output
    assert (site.folder / "secret.key").read_text() == NEW

    site.serve(secret_key="")
    ok(outsider.post(receiver.requests[0].json["url"], json={}))
    assert api.ended(run)["status"] == "success"
    assert receiver.requests[1].headers["x-key"] == "s3cret-value"
    assert receiver.requests[1].headers["authorization"] == "Bearer b3arer-value"
    ok(api.post(f"{api.s}/bots/crm/test"))
    assert receiver.requests[2].headers["authorization"] == "Bearer b0t-value"
    assert facts.value("SELECT 1") == 1
    assert flow.deliver().status_code == 202


def test_a_value_that_cannot_be_read_stops_a_rotation_whole(new_site):
    site = new_site()
    site.tenant().close()
    insert = """INSERT INTO connections
                    (id, solution_id, slug, resource, type, settings, sealed, turns, edited_by)
                SELECT gen_random_uuid(), id, $1, 'bot', 'slack', $2, $3, 0, '' FROM solutions"""
    site.sql(insert, "good", b"", Cipher(OLD).seal("{}"))
    site.sql(insert, "lost", b"", Cipher("lost").seal("{}"))
    stored = """SELECT sealed FROM signing_key
                UNION ALL SELECT sealed FROM connections WHERE slug = 'good'"""
    with pytest.raises(Refusal, match=r"connections\.sealed, so nothing was changed"):
        rotate(site)
    signing, _ = (Cipher(OLD).open(sealed) for (sealed,) in site.sql(stored))

    assert rotate(site, revoke=True, abandon=True) == {"resealed": 2, "unreadable": 1}
    assert {Cipher(NEW).open(sealed) for (sealed,) in site.sql(stored)} & {signing, "{}"} == {"{}"}

    site.sql(insert, "misplaced", b'{"key": "%s"}' % Cipher(NEW).seal("x"), b"")
    assert undeclared(site.sql, NEW) == {"connections.settings"}

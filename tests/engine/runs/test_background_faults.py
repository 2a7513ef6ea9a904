"""An item of background work that fails holds up no other, and is done once it can be."""

import asyncio
import re
from contextlib import closing, contextmanager

import pytest

from headrace.base.batches import Batch
from tests.support.api import ok
from tests.support.forking import Forked
from tests.support.servers import Site, block_on
from tests.support.waiting import until

ANSWER = "answer: {type: respond, config: {body: 1}}"
FAIL = "stop: {type: terminate, config: {status: error, message: No}}"
PLANTED = "planted fault"


@pytest.fixture(scope="module")
def site(servers, smtp, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with closing(Site(servers, folder, Forked, smtp_url=smtp.url)) as own:
        own.sql(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE '{PLANTED}'; END $$"
        )
        own.serve()
        yield own


@pytest.fixture
def refusing(site, error_log):
    """Within the block, the database refuses one kind of change to some rows of a table."""
    error_log.expect(PLANTED)

    @contextmanager
    def refuse(change, table, rows):
        site.sql(
            f"CREATE TRIGGER planted BEFORE {change} ON {table} "
            f"FOR EACH ROW WHEN ({rows}) EXECUTE FUNCTION refuse()"
        )
        try:
            yield
            until(lambda: error_log.matching(PLANTED))
        finally:
            site.sql(f"DROP TRIGGER planted ON {table}")

    return refuse


@pytest.fixture
def other(site):
    with site.tenant() as client:
        yield client


def id_of(site, flow, column="id"):
    return site.sql(f"SELECT {column}::text FROM flows WHERE slug = $1", flow.slug)[0][0]


def make_due(site, table, first, key="flow_id"):
    """All rows at once, so that they share a batch, with those of `first` at its head."""
    site.sql(f"UPDATE {table} SET due_at = clock_now() - ({key} = $1)::int * interval '1 s'", first)


def test_failed_items_are_found_by_halves_and_back_off_for_longer_each_time(error_log):
    error_log.expect("The item (3|6) failed")
    batch, done = Batch("The item"), []

    async def work(some):
        if {3, 6} & set(some):
            raise ValueError
        done.extend(some)

    async def scenario():
        items = {str(number): number for number in range(8)}
        assert await batch.together(items, work) == batch.backing_off() == ["3", "6"]
        assert not await batch.attempt("3", work, [9])
        await asyncio.sleep(batch.pause_left("3"))
        await batch.attempt("3", work, [3])

    block_on(scenario())
    assert done == [0, 1, 2, 4, 5, 7]
    pauses = [re.search(r"again in (\d+) s", each)[1] for each in error_log.matching("item 3")]
    assert pauses == ["1", "2"]


def test_more_than_a_batch_of_schedules_that_cannot_be_compiled_stop_no_other(new_site, error_log):
    error_log.expect("The schedule of flow")
    site, yearly = new_site(), {"type": "schedule", "config": {"cron": "0 0 1 1 *"}}
    site.serve("--web-only")
    with site.tenant() as api:
        broken, sound = api.publish(ANSWER, yearly), api.publish(ANSWER, yearly)
        site.sql(
            "UPDATE flow_versions SET document = '{\"steps\": 1}' WHERE flow_id = $1",
            id_of(site, broken),
        )
        site.sql(
            """WITH copies AS (
                INSERT INTO flows SELECT (jsonb_populate_record(f, jsonb_build_object(
                    'id', gen_random_uuid(), 'slug', 'copy-' || n, 'name', 'Copy ' || n,
                    'name_key', n, 'hook_address', n, 'form_address', n))).*
                FROM flows f, generate_series(1, 100) n WHERE slug = $1 RETURNING id)
            INSERT INTO trigger_states (flow_id, tenant_id, planned_at)
            SELECT copies.id, tenants.id, clock_now() FROM copies, tenants""",
            broken.slug,
        )
        site.sql(
            "UPDATE trigger_states SET planned_at = clock_now() WHERE planned_at > clock_now()"
        )
        site.worker()
        until(lambda: [run["status"] for run in sound.runs()] == ["success"])
    assert len(site.sql("SELECT FROM trigger_states WHERE planned_at <= clock_now()")) == 101


def test_digests(site, api, other, mailbox, refusing):
    broken, sound = api.publish(FAIL), other.publish(FAIL)
    for flow in (broken, broken, sound, sound):
        flow.run()
    until(lambda: not site.sql("SELECT FROM aftermaths"))
    broken_id = id_of(site, broken)
    with refusing("UPDATE", "alert_bursts", f"NEW.flow_id = '{broken_id}' AND NEW.count = 0"):
        make_due(site, "alert_bursts", broken_id)
        mailbox.alerts_to(other.owner, 2)
    mailbox.alerts_to(api.owner, 2)


def test_silences(site, api, other, mailbox, refusing):
    settings = {"expect_success_every": "1d"}
    broken_id = id_of(site, api.publish(ANSWER, settings=settings))
    other.publish(ANSWER, settings=settings)
    rows = f"NEW.flow_id = '{broken_id}' AND NEW.due_at IS NULL"
    with refusing("UPDATE", "expected_successes", rows):
        make_due(site, "expected_successes", broken_id)
        mailbox.alerts_to(other.owner)
    mailbox.alerts_to(api.owner)


def test_mail(site, api, other, mailbox, refusing, error_log):
    broken = api.publish(FAIL)
    rows = f"NEW.solution_id = '{id_of(site, broken, 'solution_id')}' AND NEW.state = 'sending'"
    with refusing("UPDATE", "unsent_mail", rows):
        broken.run()
        other.run(FAIL)
        mailbox.alerts_to(other.owner)
        until(lambda: error_log.matching("The sending of mail"))
    until(lambda: site.sql("UPDATE unsent_mail SET due_at = clock_now()") or sent(mailbox, api))


def sent(mailbox, api):
    return [mail for mail in mailbox.alerts if api.owner in mail.recipients]


def test_roll_ups(site, api, other, refusing):
    def counted(flow):
        return site.sql("SELECT FROM roll_ups WHERE flow_id = $1", id_of(site, flow))

    broken, sound = api.publish(ANSWER), other.publish(ANSWER)
    with refusing("INSERT", "roll_ups", f"NEW.flow_id = '{id_of(site, broken)}'"):
        broken.run()
        sound.run()
        until(lambda: counted(sound))
    until(lambda: counted(broken))


def test_admission(site, api, other, refusing):
    flows = [each.publish(ANSWER) for each in (api, other)]
    for flow in flows:
        ok(flow.api.post(f"{flow.path}/pause"))
    held_back, let_in = (flow.start() for flow in flows)
    with refusing("UPDATE", "open_runs", f"NEW.id = '{held_back}'"):
        site.sql("UPDATE flows SET paused = false")
        other.reaches(let_in, "success")
    api.reaches(held_back, "success")


def test_retention(site, api, other, refusing):
    kept, old = (each.run(ANSWER)["id"] for each in (api, other))
    with refusing("DELETE", "runs", f"OLD.id = '{kept}'"):
        site.sql(
            "INSERT INTO retentions (solution_id, days, changed) "
            "SELECT solution_id, 0, true FROM runs WHERE id = ANY($1::uuid[]) ORDER BY id",
            [kept, old],
        )
        until(lambda: not site.sql("SELECT FROM runs WHERE id = $1", old))


def test_an_alert_that_fails_leaves_no_parent_waiting_and_repeats_no_other_follower(
    site, api, mailbox, refusing
):
    child = api.publish(FAIL, name="Child")
    handler = api.publish(ANSWER, {"type": "event", "config": {"name": "run.failed"}})
    step = {"type": "subflow", "config": {"flow": child.slug}, "policy": {"on_failure": "continue"}}
    with refusing("INSERT", "alert_bursts", f"NEW.flow_id = '{id_of(site, child)}'"):
        assert api.run({"call": step})["status"] == "warning"
        until(handler.runs)
    until(lambda: not site.sql("UPDATE aftermaths SET due_at = clock_now() RETURNING run_id"))
    alerts = mailbox.alerts_to(api.owner, 2)
    assert ["Child" in alert.subject for alert in alerts].count(True) == 1
    assert len(handler.runs()) == 1

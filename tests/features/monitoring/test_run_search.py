"""Searching, counting and exporting runs."""

import csv
import io

from headrace.deploy.schema import migrate
from tests.support.api import ok
from tests.support.history import add_history, counted
from tests.support.servers import block_on, new_database, query

DIVIDE = "divide: {type: eval, config: {expression: '1 / $.trigger.n'}}"
TITLED = {"run_title": "{{ $.trigger.a }}{{ $.trigger.b }}"}


def ids(runs):
    return [run["id"] for run in runs]


def exported(flow, **wanted):
    answer = flow.api.get(f"{flow.path}/runs.csv", params=wanted)
    assert answer.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline="")))


def total(flow, **wanted):
    count, cursor = 0, ""
    while cursor is not None:
        part = ok(flow.api.get(f"{flow.path}/runs/count", params=wanted | {"cursor": cursor}))
        count, cursor = count + part["count"], part["next"]
    return count


def test_the_list_its_total_and_its_export_agree_on_a_text_in_any_place(api, site):
    """Each title is joined from two parts, so no payload holds it."""
    flow = api.publish(DIVIDE, settings=TITLED)
    cyrillic = flow.run({"n": 1, "a": "Зак", "b": "аз 東京都"})
    quoted = flow.run({"n": 1, "a": "O'Br", "b": 'ien "A\\B" & !x:*'})
    failed = flow.run({"n": 0, "a": "Lat", "b": "e"})
    in_payload = flow.run({"n": 1, "a": "x", "b": "", "note": f"ЗАКАЗ {quoted['id'][-8:]}"})
    in_both = flow.run({"n": 1, "a": "заказ", "b": ""})
    for wanted, runs in [
        ({"q": "зАКаз"}, [in_both, in_payload, cyrillic]),
        ({"q": "з 東京"}, [cyrillic]),
        ({"q": 'o\'brien "a\\b" & !X:*'}, [quoted]),
        ({"q": "tE", "status": "error"}, [failed]),
        ({"q": failed["error"]["message"].upper()}, [failed]),
        ({"q": failed["error"]["code"]}, [failed]),
        ({"q": "message"}, []),
        ({"q": quoted["id"][-8:].upper()}, [in_payload, quoted]),
        ({"q": f"Run {failed['id'][-8:]}"}, [failed]),
        ({"q": failed["id"][-8:], "status": "success"}, []),
        ({"q": "late", "trigger": "webhook"}, []),
        ({"status": "ended", "test": "false"}, [in_both, in_payload, failed, quoted, cyrillic]),
        ({"test": "true"}, []),
    ]:
        assert ids(flow.runs(**wanted)) == ids(flow.runs(**wanted, limit=1)) == ids(runs), wanted
        assert (ids(exported(flow, **wanted)), total(flow, **wanted)) == (ids(runs), len(runs))
    with site.tenant() as outsider:
        for text in ("late", failed["id"][-8:]):
            assert outsider.every(f"{outsider.s}/runs", q=text) == []


def test_an_old_title_id_or_error_is_on_the_first_page_and_paging_misses_nothing(api, site):
    flow = api.publish(DIVIDE, settings=TITLED)
    add_history(site, flow.run({"n": 1, "a": "Inv", "b": "oice"}), 4000, days=1)
    counted(site)
    every = exported(flow)
    assert len(every) == total(flow) == 4001
    (oldest,) = (row["id"] for row in every if row["title"] == "Invoice 4000 (Ülker)")
    for text in ("invoice 4000 (ü", oldest[-8:], "gateway to call 4000."):
        assert ids(ok(api.get(f"{flow.path}/runs", params={"q": text}))["items"]) == [oldest]
    crowded = [row["id"] for row in every if "Ülker" in row["title"]]
    assert ids(flow.runs(q="üLKER", limit=300)) == crowded
    # In the payload of many, and in the title or error of others.
    found = ids(flow.runs(q="502", limit=40))
    assert sorted(found, reverse=True) == ids(exported(flow, q="502")) and len(found) > 60


def test_an_export_keeps_a_formula_as_text(api):
    flow = api.publish(DIVIDE, settings=TITLED)
    run = flow.run({"n": 0, "a": "=HYPERLINK(", "b": '"x","a,b")'})
    (row,) = exported(flow)
    assert row["title"] == '\'=HYPERLINK("x","a,b")'
    assert (row["status"], row["test"], row["queued_at"]) == ("error", "false", run["queued_at"])
    assert (row["error_step"], row["error_message"]) == ("divide", run["error"]["message"])
    assert api.get(f"{flow.path}/runs.csv?test=maybe").json()["code"] == "invalid_test"


def test_the_migrations_need_no_right_but_to_create_in_the_schema(servers):
    url = new_database(servers["postgres"])
    role = f"plain_{query(url, 'SELECT current_database()')[0][0]}"
    query(url, f"CREATE ROLE {role} LOGIN")
    query(url, f"GRANT CREATE ON SCHEMA public TO {role}")
    block_on(migrate(url.replace("//headrace@", f"//{role}@")))
    assert query(url, "SELECT tableowner FROM pg_tables WHERE tablename = 'runs'")[0][0] == role

"""Many file triggers, many waiting files, and what it costs when nothing arrives."""

import os

import pytest

from headrace.base.database import Sql
from headrace.engine.dispatch.idle_triggers import IdleTriggers
from headrace.engine.flows.publishing import set_enabled, set_paused
from headrace.features.files import disk, search, stores, watcher
from tests.support.waiting import until

ANSWER = "answer: {type: respond}"


@pytest.fixture
def folder(harness):
    row = harness.call(stores.get_or_create_store(harness.scope, "files"))
    (root := stores._root(harness.scope, row)).mkdir(parents=True)
    return root


def watch(harness, pattern):
    config = {"store": "files", "pattern": pattern, "settle": 0}
    flow = harness.publish(ANSWER, {"type": "file", "config": config})
    harness.call(set_paused(harness.scope, flow.slug, True))
    harness.call(set_enabled(harness.scope, flow.slug, True))


def runs(harness):
    query = Sql("SELECT FROM runs WHERE solution_id = :id")
    return len(harness.call(query.all(harness.scope.db, id=harness.scope.solution.id)))


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def test_a_backlog_drains_with_few_searches_and_no_look_at_other_files(
    harness, folder, monkeypatch
):
    monkeypatch.setattr(stores, "MAX_MATCHES", 10)
    monkeypatch.setattr(watcher, "_RUNS_AT_ONCE", 10)
    monkeypatch.setattr(watcher, "_SIGHTINGS_AT_ONCE", 50)
    monkeypatch.setattr(search, "_BATCH_SIZE", 25)
    searches = counting(monkeypatch, watcher._Watcher, "_find_changes")
    looked_at = counting(monkeypatch, disk, "_stat")
    for number in range(125):
        (folder / f"{number}.csv").touch()
        (folder / f"{number}.log").touch()
    watch(harness, "*.csv")
    until(lambda: runs(harness) == 125)
    assert len(searches) <= 4
    assert {path[-4:] for path, _ in looked_at} == {".csv"}


def test_an_idle_trigger_is_not_polled_until_another_program_adds_a_file(
    harness, folder, monkeypatch
):
    polls = counting(monkeypatch, watcher._Watcher, "poll")
    asked = counting(monkeypatch, IdleTriggers, "_is_ending")
    watch(harness, "in/**/*.csv")

    def own():
        return [each for each in polls if each[0]._store.scope.tenant == harness.scope.tenant]

    until(lambda: sum(each[1].tenant_id == harness.scope.tenant.id for each in asked) >= 3)
    assert len(own()) == 1
    (folder / "in/new").mkdir(parents=True)
    (folder / "in/new/a.csv").touch()
    until(lambda: runs(harness) == 1)


@pytest.mark.parametrize(
    ("change", "is_news"),
    [
        (lambda folder: (folder / "b.csv").touch(), True),
        (lambda folder: (folder / "a.csv").unlink(), True),
        (lambda folder: os.truncate(folder / "a.csv", 5), True),
        (lambda folder: (folder / "b.log").touch(), False),
        (lambda folder: (folder / "done/b.csv").touch(), False),
    ],
)
def test_only_a_change_to_a_matching_file_is_news(harness, tmp_path, change, is_news):
    (tmp_path / "done").mkdir()
    (tmp_path / "a.csv").touch()
    found = search.search_in(disk.Disk(tmp_path), "**/*.csv", ("done/",))

    async def paths():
        return [file.path async for files in found.batches() for file in files]

    assert harness.call(paths()) == ["a.csv"]
    change(tmp_path)
    found._look_at = found._search_at = 0
    assert found.has_news() is is_news

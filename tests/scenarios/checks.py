"""What must hold of a scenario. Each check yields a sentence for everything that is wrong."""

import re
from collections import Counter

from tests.scenarios.flows import path_of

_ROW = re.compile(r'<details[^>]*\bdata-step="(\w+)"[^>]*\bdata-sends="(\d+)"')


def forbidden_writes(scenario):
    """A write goes out only as often as the receiver's answers and the decisions allow."""
    writes = scenario.writes
    for path in {send.path for send in writes.sends()}:
        step = scenario.step_of(path)
        if forbidding := writes.forbidden_send(path, step["policy"].get("idempotent")):
            yield f"{path} was sent again after: {forbidding}"
        if len(writes.keys[path]) > 1:
            yield f"{path} was sent under two idempotency keys."
        waiting = [path, *scenario.steps_waiting_for(scenario.place_of(path)[0])]
        for event in writes.history(path):
            if any(_was_handled(scenario, each, event) for each in waiting):
                if event.kind == "sent":
                    yield f"{path} was sent after its error path, or a parent's, had written."
                elif event.what == "send_after_all" and event.certain:
                    yield f"{path} may be sent after all, although an error path has written."


def _was_handled(scenario, path, event):
    """Whether the write on this step's `error` outlet succeeded before the event."""
    title, _, iteration = scenario.place_of(path)
    steps, events = scenario.step_of(path).get("next", {}).get("error", []), scenario.writes.events
    handlers = [path_of(title, step_id, iteration) for step_id in steps]
    return any(e.path in handlers and e.what == "200" for e in events[: events.index(event)])


def stuck_runs(scenario):
    """Every open run has something to wait for, and no run stays stopped once all its unknown
    outcomes have been decided. This holds only when the server has caught up."""
    for run in scenario.runs.values():
        if not run["ended_at"]:
            if not _has_reason_to_wait(scenario, run):
                yield f"{run['title']} is {run['status']}, with nothing to wait for."
        elif run["id"] in scenario.decided_runs and _is_stopped_for_nothing(scenario, run):
            yield f"{run['title']} is still stopped by an unknown outcome that has been decided."


def _has_reason_to_wait(scenario, run):
    return (
        any(scenario.place_of(path)[0] == run["title"] for path in list(scenario.writes.held))
        or (run["status"] == "queued" and run["flow"] in scenario.paused)
        or any(not child["ended_at"] for child in scenario.awaited_children(run))
        or any(_has_write_in_flight(scenario, each) for each in scenario.awaited_tree(run))
        or (not scenario.writes.healthy and scenario.awaits_auto_retry(run))
    )


def _has_write_in_flight(scenario, run):
    """Whether it ended with a write whose answer it has yet to record, as after a crash."""
    return run["unresolved"] and any(i["status"] == "unknown" for i in scenario.api.trail(run))


def _is_stopped_for_nothing(scenario, run):
    if any(each["unresolved"] or not each["ended_at"] for each in scenario.awaited_tree(run)):
        return False
    return "outcome_unknown" in _failure_codes(scenario, run)


def _failure_codes(scenario, run):
    """Of what stopped the run, or of the Loop items that it set aside."""
    if run["status"] == "partial_success":
        set_aside = scenario.api.every(f"/runs/{run['id']}/failed-payloads")
        return {item["error"]["code"] for item in set_aside}
    return {run["error"]["code"]} if run["status"] in ("error", "cancelled") else set()


def _lacks_only_dropped_writes(scenario, run):
    codes = _failure_codes(scenario, run)
    if any(_lacks_only_dropped_writes(scenario, each) for each in scenario.awaited_children(run)):
        return bool(codes) and codes <= {"not_sent", "subflow_failed"}
    return codes == {"not_sent"}


def hidden_writes(scenario, run):
    """The API and the run's page show each send that the receiver got, and the API shows no
    success that it did not get."""
    received = scenario.received_from(run)
    items = {path_of(run["title"], i["step"], i["iteration"]): i for i in scenario.api.trail(run)}
    page = scenario.pages.get(f"runs/{run['id']}").raise_for_status()
    on_page, by_step = dict(_ROW.findall(page.text)), Counter()
    for path, count in received.items():
        by_step[scenario.place_of(path)[1]] += count
        if (shown := items[path]["sends"] if path in items else 0) < count:
            yield f"{path} was received {count} times, and the run's steps show {shown}."
    for step_id, count in by_step.items():
        if (shown := int(on_page.get(step_id, 0))) < count:
            yield f"{run['title']}/{step_id} was received {count} times; the page shows {shown}."
    for path, item in items.items():
        if item["step"].startswith("write") and item["status"] == "success":
            reasons = {event.what for event in scenario.writes.history(path)}
            if not reasons & {"200", "late 200", "happened"}:
                yield f"{path} is shown as a success, which it never was."


def unfinished_work(scenario):
    """At the end: the receiver is healthy, all is decided, and whatever failed was retried."""
    root, writes = scenario.root, scenario.writes
    for run in scenario.runs.values():
        if run["unresolved"] or not run["ended_at"]:
            yield f"{run['title']} is {run['status']}, with {run['unresolved']} unknown outcomes."
    if _failure_codes(scenario, root) and not _lacks_only_dropped_writes(scenario, root):
        yield f"Retry leaves {root['title']} as {root['status']}: {root['error']}"
    for path in {event.path for event in writes.events if event.kind == "decided"}:
        *_, last = (event for event in writes.history(path) if event.path)
        # A success that arrives after the decision makes another send needless.
        succeeded = any(send.what == "late 200" for send in writes.sends(path))
        if last.certain and last.what in ("resend", "send_after_all") and not succeeded:
            yield f"{path} was never sent after: {last}"

"""Journals that are hard to bring about through the API, folded into each step's history."""

from headrace.engine.declarations.outcomes import Entry, Failure, Pending
from headrace.engine.runs.record import Progress, Run
from headrace.features.monitoring.step_history import StepHistory


def pay(status, started=5, **fields):
    return Entry("pay", (), status, started, **fields)


def claim(started=5, **fields):
    return pay("sending", started, outcome_unknown=True, **fields)


UNANSWERED = pay("error", outcome_unknown=True, error=Failure("outcome_unknown", ""))


def history_of(*entries, attempt=1, first_chunk=0):
    """Each entry is a piece."""
    run = Run("id", "main", "flow", 1, "version", "manual", "success", 0, attempt=attempt)
    run.progress = Progress(chunks=len(entries), first_chunk=first_chunk)
    history = StepHistory(run)
    for number, entry in enumerate(entries):
        history.add_piece(number, [entry])
    return history


def test_a_write_repeated_after_a_crash_counts_twice():
    history = history_of(claim(), claim(), pay("success"))
    assert [each.status for each in history.records_of(("pay", ()))] == ["unknown", "success"]
    assert history.sends["pay"] == 2


def test_a_write_that_a_rate_limit_put_off_counts_once():
    later = Pending(due=1, woken=True)
    history = history_of(
        claim(), pay("waiting", pending=later), claim(pending=later), pay("success", pending=later)
    )
    assert (history.sends["pay"], len(history.records_of(("pay", ())))) == (1, 1)


def test_a_claim_that_cancel_took_back_is_no_send():
    assert history_of(claim(), pay("waiting")).sends["pay"] == 0


def test_the_first_releases_decisions_and_attempts_are_read():
    """It stored no person with a decision, and only where the last attempt began."""
    resent = [claim(), UNANSWERED, pay("cancelled"), claim(9)]
    unanswered = pay("error", 9, outcome_unknown=True, error=UNANSWERED.error)
    happened = pay("success", 9)
    history = history_of(*resent, unanswered, happened, happened, attempt=3, first_chunk=6)
    records = history.records_of(("pay", ()))
    assert [each.sent for each in records] == [True, False, True, False]
    assert [each.decision and each.decision.resolution for each in records] == [
        *(None, "", None, "happened")
    ]
    assert {history.attempt_of(each) for each in records} == {None}

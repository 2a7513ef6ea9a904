"""Functions that turn a journal entry into a failure."""

from headrace.engine.declarations.outcomes import Entry, Failure, Pending, StepError
from headrace.engine.flows.graph import CLOSER

NO_DATABASE = "The database was not answering."
UNANSWERED = StepError("", "Its worker stopped before an answer was recorded.")


def fail(entry: Entry, error: StepError) -> None:
    entry.status, entry.output, entry.changes = "error", error.output, error.changes
    entry.error = Failure(error.code, error.message[:2000], entry.step.removesuffix(CLOSER))
    entry.outcome_unknown = error.outcome_unknown


def cancel_retry(entry: Entry) -> None:
    """Make a failure that was to be retried final, because its step is no longer needed."""
    if entry.status == "waiting" and (pending := entry.pending) and not pending.woken:
        *earlier, last = pending.tries or [Failure("unavailable", NO_DATABASE)]
        entry.pending, error = Pending(tries=earlier), StepError(last.code, last.message)
        fail(entry, unknown_outcome(error) if entry.outcome_unknown else error)


def fail_as_not_sent(write: Entry) -> None:
    message = "The write did not happen, and someone chose not to send it."
    fail(write, StepError("not_sent", message))


def unknown_outcome(cause: StepError) -> StepError:
    message = f"The write may or may not have happened, so it was not sent again. {cause.message}"
    return StepError("outcome_unknown", message, cause.output, cause.changes, outcome_unknown=True)

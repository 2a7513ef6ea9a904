"""Outputs that a test uses in place of running a step."""

from headrace.base.data import Json
from headrace.engine.declarations.outcomes import Changes, Result, StepError
from headrace.engine.declarations.registry import Raw, StepType

FAILURE = "$error"
"""A pinned output with this key, which holds a `code` and a `message`, makes the step fail."""


def pinned_result(kind: StepType, raw: Raw, output: Json) -> Result:
    """Raises StepError for a pinned failure."""
    if type(output) is not dict or type(failure := output.get(FAILURE)) is not dict:
        return kind.pinned(raw, output)
    received = {key: value for key, value in output.items() if key != FAILURE}
    saved = kind.pinned(raw, received).changes
    raise StepError(
        str(failure.get("code") or "failed"),
        str(failure.get("message") or "The step is pinned to fail."),
        received or None,
        Changes(vars=saved.vars) if saved and saved.vars else None,
    )

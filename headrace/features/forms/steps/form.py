from collections.abc import Iterator
from contextlib import suppress

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.times import parse_duration
from headrace.engine.declarations.recipients import groups_in
from headrace.engine.sdk import RETRY_FIELDS, RawConfig, Result, StepContext, Wait, step
from headrace.features.forms.content import DEFAULT_TIMEOUT, Form


class Output(TypedDict):
    values: dict[str, Json]
    button: str | None
    submitted_by: str | None
    submitted_at: str | None
    unreached: list[str]
    held: bool


def _listed(raw: RawConfig, key: str) -> list[Json]:
    return found if type(found := raw.get(key)) is list else []


def _buttons(raw: RawConfig) -> list[str]:
    names = (each.get("name") if type(each) is dict else each for each in _listed(raw, "buttons"))
    return [name for name in names if type(name) is str]


def _outlets(raw: RawConfig) -> list[str]:
    return [*(dict.fromkeys(_buttons(raw)) or ["done"]), "timeout"]


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    if len(set(names := _buttons(raw))) < len(names):
        yield "buttons", "Two buttons have the same name."
    for index, reminder in enumerate(_listed(raw, "remind")):
        with suppress(ValueError):
            after = parse_duration(reminder.get("after") if type(reminder) is dict else None)
            if after >= parse_duration(raw.get("timeout", DEFAULT_TIMEOUT)):
                yield f"remind.{index}.after", "The form has closed by then. Raise 'timeout'."


def _groups(raw: RawConfig) -> Iterator[tuple[str, str, str]]:
    yield from groups_in(raw)
    for index, reminder in enumerate(_listed(raw, "remind")):
        yield from groups_in(reminder, f"remind.{index}.")


def _pinned(raw: RawConfig, output: Json) -> Result:
    outlets, button = _outlets(raw), output.get("button") if type(output) is dict else None
    return Result(output, button if button in outlets else outlets[0])


async def _cancel(run: StepContext) -> None:
    from headrace.features.forms import lifecycle

    await lifecycle.close(run, "cancelled")


@step(
    group="Interactions",
    keywords="approval approve",
    icon="clipboard-list",
    outlets=_outlets,
    output=Output,
    example={
        "title": "Refund {{ $.trigger.amount }}?",
        "to": ["manager@example.com"],
        "fields": [{"name": "note", "type": "textarea"}],
        "buttons": ["approve", "reject"],
    },
    check=_check,
    uses=_groups,
    pinned=_pinned,
    writes=True,
    tracks_sending=True,
    commits=True,
    abandon=_cancel,
    policy=(*RETRY_FIELDS, "no_retry_codes"),
)
async def form(config: Form, run: StepContext) -> Result | Wait:
    """Ask people, each by a link of their own, and wait for the first answer."""
    from headrace.features.forms import lifecycle

    return await lifecycle.run_form_step(config, run)

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.declarations.recipients import MARKDOWN, Body, Recipients, Title, groups_in
from headrace.engine.sdk import Config, File, RawConfig, Result, StepContext, step


class ViewPort(Config):
    title: Title
    """The document's heading."""
    content: Annotated[Body, MARKDOWN] = ""
    """In Markdown. Values stay text; `table(list)` makes a table."""
    file: File | None = None
    """A file that a step or trigger gave, offered for download."""
    to: Recipients = Field([])
    """Email addresses and notification groups that are sent its address."""


class Output(TypedDict):
    url: str
    expires_at: str
    unreached: list[str]
    held: bool


def _check(raw: RawConfig) -> Iterator[tuple[str, str]]:
    if "content" not in raw and raw.get("file") is None:
        yield "content", "Give 'content', a 'file', or both."


@step(
    group="Interactions",
    title="ViewPort",
    icon="file-text",
    output=Output,
    example={"title": "Open orders", "content": "{{ table($.trigger.orders) }}"},
    check=_check,
    uses=groups_in,
    writes=lambda raw: bool(raw.get("to")),
    tracks_sending=True,
    policy=("no_retry_codes",),
)
async def viewport(config: ViewPort, run: StepContext) -> Result:
    """Present a document at an address that works for 7 days, and carry on."""
    from headrace.features.forms import viewports

    return await viewports.present(run, config.title, config.content, config.file, config.to)

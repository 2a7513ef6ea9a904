"""What an alert says, and posting it."""

import logging
from html import escape
from typing import Self

from msgspec import Struct

from headrace.base.names import new_id
from headrace.base.times import spoken
from headrace.engine.alerts.addresses import to_alert
from headrace.engine.flows.versions import Target, Version
from headrace.engine.people.letters import Letter, in_utc
from headrace.engine.runs.record import Run
from headrace.tenants.database import Executor
from headrace.tenants.mail.mailer import post

log = logging.getLogger(__name__)

UNRESOLVED = "unresolved"
_WORDS = {
    "success": "succeeded",
    "warning": "ended with a warning",
    "partial_success": "set some items aside",
    "duplicate": "ended as a duplicate",
    "business_issue": "ended with a business issue",
    "cancelled": "got cancelled",
    "error": "failed",
    UNRESOLVED: "may or may not have made a write",
}
_NEEDS_ATTENTION = (
    "A write whose outcome is unknown is not sent again by itself. Check with the other side, "
    "then answer “It happened” or “Send again” on the run's page."
)


class Sample(Struct):
    """What an alert says of one run. It holds no payload."""

    run_id: str
    ended_at: float
    title: str | None
    cause: str

    @classmethod
    def of(cls, run: Run) -> Self:
        tally = run.progress.tally if run.progress else {}
        failed = ", ".join(step for step, counts in tally.items() if counts[1])
        cause = failed and f"Steps that failed: {failed}."
        if error := run.error:
            place = f"At the step '{error.step}': " if error.step else ""
            cause = f"{place}{error.message[:500]} ({error.code})"
        return cls(run.id, run.ended_at or run.queued_at, run.title, cause)

    @property
    def label(self) -> str:
        return " · ".join(filter(None, [self.title, in_utc(self.ended_at)]))


def _paragraphs(*texts: str) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts if text)


def _url(version: Version, path: str) -> str:
    return f"{version.scope.platform.base_url}{version.scope.path}/{path}"


async def _post(
    on: Executor, deployed: Version, news: str, html: str, action: str, path: str
) -> None:
    """A mail for each address, so that one that is refused holds back no other."""
    scope, document = deployed.scope, deployed.graph.document
    heading, occasion = f"{document.name}: {news}", new_id()
    letter = Letter(
        sender=f"{scope.tenant.name} · {scope.solution.name}",
        heading=heading,
        html=html,
        action=action,
        footer="Who gets alerts is set in the flow's settings, or else in the Solution's.",
    )
    addresses = await to_alert(on, scope, document.settings.notify)
    if not addresses:
        log.warning("Tenant %s has nobody to alert. %s", scope.tenant.slug, heading)
    for address in addresses:
        subject = f"[{scope.solution.name}] {heading}"
        await post(on, scope, letter.to(address, subject, occasion, _url(deployed, path)))


async def post_first(on: Executor, deployed: Version, kind: str, run: Sample) -> None:
    html = _paragraphs(
        run.label,
        run.cause,
        _NEEDS_ATTENTION if kind == UNRESOLVED else "",
        "If more runs end like this in the next minutes, they come in one digest.",
    )
    await _post(on, deployed, f"a run {_WORDS[kind]}", html, "Open the run", f"runs/{run.run_id}")


async def post_digest(
    on: Executor, deployed: Version, kind: str, count: int, runs: list[Sample]
) -> None:
    items = "".join(
        f'<li><a href="{escape(_url(deployed, f"runs/{run.run_id}"))}">{escape(run.label)}</a>'
        f"<br>{escape(run.cause)}</li>"
        for run in runs
    )
    html = f"<ul>{items}</ul>" + _paragraphs(
        f"And {count - len(runs):,} more." if count > len(runs) else "",
        _NEEDS_ATTENTION if kind == UNRESOLVED else "",
    )
    news = f"{count:,} more {'run' if count == 1 else 'runs'} {_WORDS[kind]}"
    path = f"flows/{deployed.flow}/runs" + ("" if kind == UNRESOLVED else f"?status={kind}")
    await _post(on, deployed, news, html, "See the runs", path)


async def post_silence(on: Executor, target: Target, seconds: float, since: float) -> None:
    html = _paragraphs(
        f"A run is expected to succeed every {spoken(seconds)}. None has since {in_utc(since)}.",
        "The flow is paused." if target.paused else "",
        "You are told once. The watch starts again with the next success.",
    )
    news, path = f"no success for {spoken(seconds)}", f"flows/{target.version.flow}"
    await _post(on, target.version, news, html, "Open the flow", path)

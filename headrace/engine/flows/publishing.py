"""Versions, and the switches that decide whether and how a flow starts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict

from sqlmodel import col, func, select, text
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid, NotFound
from headrace.base.problems import Problem, has_errors
from headrace.engine.dispatch import arming
from headrace.engine.dispatch.held_runs import ScheduledRuns, skip_scheduled
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.document import Document
from headrace.engine.flows.drafts import get_flow, new_address, new_hook_secret
from headrace.engine.flows.links import check_within, record_links
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.engine.triggers.signatures import standard_key
from headrace.features.alerts import silences
from headrace.features.gateway.flow_checks import refuse_if_called
from headrace.tenants.scope import Scope
from headrace.tenants.variables.store import refuse_if_unset

_HOLD = text("""
UPDATE open_runs o SET gated = true, state = CASE WHEN state = 'ready' THEN 'held' ELSE state END
FROM runs r WHERE r.id = o.id AND o.flow_id = :id AND r.trigger NOT IN ('test', :exempt)
    AND (state = 'ready' OR NOT gated)
""")


@asynccontextmanager
async def changing(scope: Scope, slug: str) -> AsyncIterator[tuple[AsyncSession, Flow]]:
    """Every change to how a flow's runs start goes through here, so no process misses it."""
    async with scope.session() as session:
        flow = await scope.load(session, Flow, slug, lock=True)
        flow.stamp += 1
        yield session, flow
        await arming.arm(session, flow)
        await silences.keep_watch(session, flow)


async def refuse_invalid(
    scope: Scope, session: AsyncSession, slug: str, document: dict[str, Json], action: str
) -> list[Problem]:
    problems = await check_within(scope, session, slug, document)
    if has_errors(problems):
        first = problems[0]
        place = ".".join(filter(None, [first.step, first.field]))
        message = f"The flow cannot be {action}. {place}: {first.message}"
        raise Invalid(message, "invalid_flow", problems=[asdict(each) for each in problems])
    return problems


def _freeze(scope: Scope, flow: Flow, document: bytes, number: int | None) -> FlowVersion:
    return FlowVersion(
        solution_id=flow.solution_id,
        flow_id=flow.id,
        number=number,
        document=document,
        created_by=scope.actor,
    )


async def next_version(scope: Scope, session: AsyncSession, flow: Flow) -> FlowVersion:
    latest = select(func.max(FlowVersion.number)).where(FlowVersion.flow_id == flow.id)
    version = _freeze(scope, flow, flow.draft, ((await session.exec(latest)).one() or 0) + 1)
    session.add(version)
    return version


def refuse_if_stale(flow: Flow, revision: int | None) -> None:
    if revision not in (None, flow.revision):
        raise Conflict("The draft has changed since you looked at it.", "stale_draft")


async def publish(
    scope: Scope, slug: str, revision: int | None = None, if_changed: bool = False
) -> tuple[FlowVersion, list[Problem]]:
    """Freeze the draft as the next version and deploy it. `revision` is the draft one has seen.
    With `if_changed`, a draft that is already deployed gives that version."""
    async with changing(scope, slug) as (session, flow):
        refuse_if_stale(flow, revision)
        problems = await refuse_invalid(scope, session, slug, data.decode(flow.draft), "published")
        if if_changed and flow.deployed_id:
            deployed = await session.get_one(FlowVersion, flow.deployed_id)
            if deployed.document == flow.draft:
                return deployed, problems
        version = await next_version(scope, session, flow)
        await _deploy(scope, session, flow, version)
    return version, problems


async def freeze_for_test(scope: Scope, flow: Flow, document: dict[str, Json]) -> str:
    """Gives the id of an unnumbered version with this content."""
    async with scope.session() as session:
        await refuse_invalid(scope, session, flow.slug, document, "tested")
        return await unnumbered(scope, session, flow, data.encode(document))


async def unnumbered(scope: Scope, session: AsyncSession, flow: Flow, encoded: bytes) -> str:
    same = select(FlowVersion.id).where(
        FlowVersion.flow_id == flow.id,
        col(FlowVersion.number).is_(None),
        FlowVersion.document == encoded,
    )
    if found := (await session.exec(same)).first():
        return found
    session.add(version := _freeze(scope, flow, encoded, None))
    return version.id


async def list_versions(
    scope: Scope, flow: Flow, before: int | None = None, limit: int | None = None
) -> list[FlowVersion]:
    """Newest first."""
    number = col(FlowVersion.number)
    query = select(FlowVersion).where(
        FlowVersion.flow_id == flow.id, number < (before or 2**31 - 1)
    )
    async with scope.session() as session:
        return list(await session.exec(query.order_by(number.desc()).limit(limit)))


async def get_version(scope: Scope, flow: Flow, number: int) -> FlowVersion:
    found = await list_versions(scope, flow, number + 1, 1) if 0 < number < 2**30 else []
    if not found or found[0].number != number:
        raise NotFound(f"The flow has no version {number}.")
    return found[0]


async def deployed_numbers(scope: Scope, flows: list[Flow]) -> dict[str, int | None]:
    """By flow id, for those that are published."""
    deployed = col(FlowVersion.id).in_([flow.deployed_id for flow in flows if flow.deployed_id])
    async with scope.session() as session:
        query = select(FlowVersion.flow_id, FlowVersion.number).where(deployed)
        return dict((await session.exec(query)).all())


async def deploy(scope: Scope, slug: str, number: int) -> Flow:
    version = await get_version(scope, await get_flow(scope, slug), number)
    async with changing(scope, slug) as (session, flow):
        await refuse_invalid(scope, session, slug, data.decode(version.document), "deployed")
        await _deploy(scope, session, flow, version)
    return flow


async def _deploy(scope: Scope, session: AsyncSession, flow: Flow, version: FlowVersion) -> None:
    document = Document.model_validate(data.decode(version.document))
    await refuse_if_called(session, flow, document)
    await record_links(session, flow, document)
    limit = document.limit
    if limit is not None and limit != flow.max_concurrent:
        await _hold_queued_runs(session, flow, exempt="gateway")
    flow.deployed_id, flow.max_concurrent = version.id, limit
    await arming.refuse_ring(scope, session, flow)


async def set_paused(
    scope: Scope, slug: str, paused: bool, scheduled: ScheduledRuns = "all"
) -> Flow:
    """`scheduled` is for resuming."""
    async with changing(scope, slug) as (session, flow):
        if paused:
            await _hold_queued_runs(session, flow, exempt="test")
        elif flow.paused:
            await skip_scheduled(session, flow.id, keep=scheduled)
        flow.paused = paused
    return flow


async def _hold_queued_runs(session: AsyncSession, flow: Flow, exempt: str) -> None:
    """Make the flow's open runs subject to admission, which lets through those that may go."""
    await (await session.connection()).execute(_HOLD, {"id": flow.id, "exempt": exempt})


async def set_enabled(scope: Scope, slug: str, enabled: bool) -> Flow:
    async with changing(scope, slug) as (session, flow):
        if enabled and flow.deployed_id is None:
            raise Conflict("Publish the flow before you enable it.", "not_published")
        if enabled:
            await refuse_if_unset(scope, session)
        flow.enabled = enabled
    return flow


def webhook_of(scope: Scope, flow: Flow) -> dict[str, str]:
    url = f"{scope.platform.base_url}/hooks/{flow.hook_address}"
    return {"url": url, "secret": scope.platform.cipher.open(flow.hook_secret)}


async def rotate_webhook(scope: Scope, slug: str) -> Flow:
    """A new secret. Where calls are not signed the address is the secret, so that is new too."""
    async with changing(scope, slug) as (session, flow):
        flow.hook_secret = new_hook_secret(scope)
        live = await session.get(FlowVersion, flow.deployed_id) if flow.deployed_id else None
        if _scheme_in(live.document if live else flow.draft) == "none":
            flow.hook_address = new_address()
    return flow


def _scheme_in(document: bytes) -> Json:
    return parse_leniently(data.decode(document))[0].trigger.config.get("scheme")


async def set_webhook_secret(scope: Scope, slug: str, secret: str) -> None:
    """The secret that a sender such as Stripe has chosen."""
    secret = secret.strip()
    if not (8 <= len(secret) <= 1000 and secret.isprintable()):
        raise Invalid("A signing secret is one line of 8 to 1,000 characters.", "invalid_secret")
    async with changing(scope, slug) as (_, flow):
        if _scheme_in(flow.draft) == "standard" and not standard_key(secret.encode()):
            raise Invalid("A Standard Webhooks secret is 'whsec_' and base64.", "invalid_secret")
        flow.hook_secret = scope.platform.cipher.seal(secret)


def form_url(scope: Scope, flow: Flow) -> str:
    return f"{scope.platform.base_url}/forms/{flow.form_address}"


async def rotate_form(scope: Scope, slug: str) -> Flow:
    async with changing(scope, slug) as (_, flow):
        flow.form_address = new_address()
    return flow

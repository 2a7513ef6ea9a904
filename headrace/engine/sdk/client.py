"""How any step sends an HTTP request, with or without a Connection."""

from dataclasses import dataclass
from typing import Literal

from headrace.base.data import Json
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import READS, HttpResponse, Request, origin_of
from headrace.engine.declarations.outcomes import Postponed, StepError, Wait
from headrace.engine.runs.context import StepContext
from headrace.tenants.connections.http import Http, OAuth
from headrace.tenants.connections.kinds import ConnectionSettings, OpenConnection, RateLimit
from headrace.tenants.variables.names import is_among

_NOT_ACTED_ON = (408, 425, 429, 503)
_FROM_A_PROXY = (502, 504)
"""The server behind the proxy may have done the work all the same."""
_WORTH_PARKING = 2


@dataclass(slots=True)
class Reply:
    """An answer, with the step's secrets masked."""

    status: int
    headers: dict[str, str]
    body: Json
    body_type: Literal["json", "text", "base64", "empty"]
    failure: StepError | None
    """What to raise, unless the step knows better. None for a whole answer from 200 to 299."""
    wrote: bool
    """Whether it is counted in `run.writes_made`."""


async def send(
    run: StepContext,
    request: Request,
    through: OpenConnection[Http] | None = None,
    resume: Json = None,
) -> Reply:
    """Raises StepError if no answer comes. Set `run.unsent` as the step begins; this clears it.

    Each request has the step's whole time limit. If the first must wait for the rate limit, the
    step is parked and called again. A later one waits in place, unless it gives `resume`: what
    the step needs, as `run.memory`, to go on from here.
    """
    unsent = run.unsent

    def connected() -> None:
        run.unsent = run.unsent and request.method in READS

    try:
        for rejected in (False, True):
            signed = await prepare(run, request, through, resume, rejected)
            answer = await run.platform.network.http.exchange(signed, connected)
            if answer.status != 401 or not (through and isinstance(through.settings.auth, OAuth)):
                break
            run.unsent, run.requests = unsent, run.requests - 1
    except NetworkError as fault:
        raise as_step_error(fault, run) from None
    wrote = request.method not in READS and 200 <= answer.status < 300 and not answer.fault
    run.writes_made += wrote
    return await run.compute(_reply, answer, request, run, wrote)


def changed_nothing(run: StepContext, reply: Reply) -> None:
    """For a step that knows better than the status, as when a service refuses within a 200."""
    run.writes_made -= reply.wrote


def _reply(answer: HttpResponse, request: Request, run: StepContext, wrote: bool) -> Reply:
    failure, scrubber = failure_of(answer, request, run), run.scrubber
    body, body_type = answer.body(scrubber.binary)
    headers = scrubber.value(answer.headers)
    return Reply(answer.status, headers, scrubber.value(body), body_type, failure, wrote)


async def prepare(
    run: StepContext,
    request: Request,
    through: OpenConnection[Http] | None,
    resume: Json = None,
    rejected: bool = False,
) -> Request:
    """All that comes before sending, for a step that streams. May raise NetworkError."""
    if run.requests:
        await run.rest(0)
    if through:
        signed = await through.settings.signed(through, request, rejected)
        _check_ties(run, signed.url)
        if await wait_turn(run, through, through.settings.rate_limit, resume):
            signed = await through.settings.signed(through, request)
        request = signed
    else:
        _check_ties(run, request.url)
    run.requests += 1
    return request


def _check_ties(run: StepContext, url: str) -> None:
    for name, hosts in run.ties.items():
        origin = origin_of(url.strip())
        if not (origin and is_among(origin[1], hosts)):
            message = f"The secret '{name}' may be sent only to {', '.join(hosts)}."
            raise NetworkError("secret_host", message)


async def wait_turn(
    run: StepContext,
    through: OpenConnection[ConnectionSettings],
    limit: RateLimit | None,
    resume: Json = None,
) -> bool:
    """Count one call against a Connection's rate limit. Gives whether it had to wait."""
    if limit is None:
        return False
    from headrace.tenants.connections.rate_limit import reserve_call

    waited = False
    while due := await reserve_call(through, limit, waited or (run.woken and not run.requests)):
        if not run.requests:
            raise Postponed(Wait(due, memory=run.memory))
        if resume is not None and due - run.now() > _WORTH_PARKING:
            raise Postponed(Wait(due, memory=resume))
        await run.rest(due - run.now())
        waited = True
    return waited


def as_step_error(fault: NetworkError, run: StepContext) -> StepError:
    return StepError(fault.code, fault.message, retry=fault.passing, doubtful=not run.unsent)


def failure_of(answer: HttpResponse, request: Request, run: StepContext) -> StepError | None:
    status, fault = answer.status, answer.fault
    if 200 <= status < 300:
        if fault is None:
            return None
        # A write that was accepted must not look like one that is safe to undo or send again.
        return StepError(fault.code, fault.message, retry=fault.passing, doubtful=not run.unsent)
    repeatable = request.method in READS or run.task.node.policy.idempotent
    message = f"The server answered with status {status}."
    if 300 <= status < 400 and "location" in answer.headers:
        message += " Redirects are not followed: the address is in the output's headers.location."
    return StepError(
        "http_status",
        f"{message} {fault.message}" if fault else message,
        retry=status in _NOT_ACTED_ON or (status >= 500 and repeatable),
        retry_after=answer.retry_after(run.now()),
        response_code=status,
        doubtful=status in _FROM_A_PROXY and not run.unsent,
    )

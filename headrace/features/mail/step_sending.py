"""Mail that a step sends under its claim."""

import asyncio
from functools import partial

from headrace.engine.declarations.outcomes import StepError
from headrace.engine.runs.context import StepContext
from headrace.engine.sdk import wait_for_rate_limit
from headrace.features.mail.connection import Smtp
from headrace.features.mail.mailer import Mailer, State, has_mail_server, keep, keep_rest, send_by
from headrace.features.mail.message import Mail
from headrace.features.mail.smtp import MailError, Receipt
from headrace.tenants.connections.kinds import OpenConnection


async def _leaves(run: StepContext) -> None:
    run.unsent = False


def _failure(fault: MailError) -> StepError:
    return StepError(
        fault.code,
        fault.message,
        retry=fault.temporary,
        response_code=fault.reply,
        doubtful=fault.doubtful,
    )


async def send_through(run: StepContext, mail: Mail, through: OpenConnection[Smtp]) -> Receipt:
    """By a Connection's server. The platform's queue is not for its mail, so a recipient who is
    put off counts as refused."""
    server, tenant = through.settings, run.scope.tenant.name
    await wait_for_rate_limit(run, through, server.rate_limit)
    try:
        receipt = await send_by(
            server.relay(through), server.sender, mail, tenant, run.now(), partial(_leaves, run)
        )
    except MailError as fault:
        raise _failure(fault) from None
    return Receipt(receipt.accepted, receipt.refused | receipt.deferred)


async def _send(run: StepContext, mail: Mail) -> Receipt | MailError:
    platform, run_id, leaves = run.platform, run.shared.run_id, partial(_leaves, run)
    if not has_mail_server(platform):
        await leaves()
        await keep(platform.db.pool, run.scope, mail, run_id, "held")
        return Receipt()
    mailer = platform.service(Mailer)
    try:
        receipt = await mailer.send(mail, run.scope.tenant.name, run.now(), leaves)
    except MailError as fault:
        return fault
    await keep_rest(platform.db.pool, run.scope, mail, run_id, receipt)
    return receipt


async def send_claimed(run: StepContext, mails: list[Mail]) -> Receipt:
    """Fails the attempt only if nobody got any, since another would repeat those that went out.
    Otherwise what was put off is queued, and what was refused is shown in the Outbox. The step
    must have set `run.unsent`."""
    outcomes = await asyncio.gather(*(_send(run, mail) for mail in mails))
    faults = [each for each in outcomes if isinstance(each, MailError)]
    if len(faults) == len(mails):
        raise _failure(max(faults, key=lambda each: (each.doubtful, each.temporary)))
    total = Receipt()
    for mail, outcome in zip(mails, outcomes, strict=True):
        if isinstance(outcome, MailError):
            outcome = await _set_aside(run, mail, outcome)
        total.accepted += outcome.accepted
        total.refused |= outcome.refused
        total.deferred |= outcome.deferred
    return total


async def _set_aside(run: StepContext, mail: Mail, fault: MailError) -> Receipt:
    state: State = "unknown" if fault.doubtful else "queued" if fault.temporary else "failed"
    await keep(run.platform.db.pool, run.scope, mail, run.shared.run_id, state, fault.message)
    reasons = dict.fromkeys(mail.recipients, fault.message)
    return Receipt(deferred=reasons) if state == "queued" else Receipt(refused=reasons)

"""Whether an addressee may still answer a form, from what is stored now.

Whoever started the run must still be able to reach it: an end user through the endpoint that they
called, and a tenant's member through their role. Other addressees were chosen by the flow, and
lose the form only when they are removed from the run's Identity.
"""

from headrace.base.database import Sql
from headrace.base.errors import Forbidden
from headrace.base.names import digest
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context, decode_context
from headrace.features.forms import answers
from headrace.features.forms.answers import StoredForm
from headrace.features.gateway.endpoints import list_endpoints
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.features.gateway.launchpads import LaunchpadInfo, load_launchpads
from headrace.features.identities.sign_ins import EndUser, end_user_by_id
from headrace.tenants.access import has_lost_access
from headrace.tenants.scope import Scope

_RUNS = Sql("SELECT id, context FROM runs WHERE id = ANY(:ids::uuid[])")
_REMOVED = Sql("""
SELECT true FROM identities i JOIN identity_removals r ON r.identity_id = i.id
WHERE i.solution_id = :within AND r.digest = :digest AND i.slug = ANY(:identities)
    AND NOT EXISTS (SELECT FROM identity_members WHERE identity_id = i.id AND email = :email)
""")


async def may_answer(
    scope: Scope, context: Context, who: str, signed_in: EndUser | None = None
) -> bool:
    caller = context.caller or {}
    is_starter = caller.get("email") == who
    if not caller.get("member") and not context.launchpad:
        return not (is_starter and await has_lost_access(scope, who))
    launchpads = await load_launchpads(scope) if context.launchpad else []
    launchpad = next((each for each in launchpads if each.id == context.launchpad), None)
    starter = await end_user_by_id(scope.db, caller["member"]) if "member" in caller else None
    if not is_starter:
        named = [caller.get("identity"), *(each.identity for each in (starter, launchpad) if each)]
        removal = {"within": scope.solution.id, "digest": digest(who), "email": who}
        return not await _REMOVED.first(scope.db, identities=named, **removal)
    if starter is None or (context.launchpad and launchpad is None):
        return False
    if context.endpoint is None:
        return True
    definition = (await list_endpoints(scope)).get(context.endpoint)
    asking = ExternalCaller(signed_in or starter, launchpad)
    return definition is not None and asking.may_use(context.endpoint, definition)


async def require_access(
    engine: Engine, form: StoredForm, who: str, signed_in: EndUser | None = None
) -> None:
    """`signed_in` is the addressee's sign-in, which may have fewer tags than are stored."""
    if not await may_answer(*await answers.origin_of(engine, form), who, signed_in):
        raise Forbidden("You no longer have access to this form.", "access_ended")


async def waiting_forms(
    scope: Scope, launchpad: LaunchpadInfo, user: EndUser, run_id: str | None = None
) -> list[StoredForm]:
    """The open forms that an end user may answer in a LaunchPad, or in one of its runs."""
    forms = await answers.open_in_launchpad(scope, launchpad.id, user.email, run_id)
    allowed = {
        run["id"]
        for run in await _RUNS.all(scope.db, ids=[form.run_id for form in forms])
        if await may_answer(scope, decode_context(run["context"]), user.email, user)
    }
    return [form for form in forms if form.run_id in allowed]


async def apps_of(scope: Scope, user: EndUser) -> list[LaunchpadInfo]:
    """The LaunchPads in which an end user has something to start or to answer."""
    endpoints = (await list_endpoints(scope)).items()
    return [
        each
        for each in await load_launchpads(scope)
        if each.identity == user.identity
        if any(ExternalCaller(user, each).may_use(*endpoint) for endpoint in endpoints)
        or await waiting_forms(scope, each, user)
    ]

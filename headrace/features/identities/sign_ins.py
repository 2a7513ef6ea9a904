"""End users' sessions. One gives access to its Identity, never to the platform."""

import secrets
from contextlib import suppress
from dataclasses import dataclass

from headrace.base.data import Json
from headrace.base.database import Executor, Row, Sql
from headrace.base.errors import Conflict, Forbidden, Refusal
from headrace.base.names import digest, new_id
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import WaitOptions, await_run
from headrace.engine.runs.record import Context, Run
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.starting import StaleTarget, start_run
from headrace.features.identities.store import record_error
from headrace.features.identities.tables import Identity
from headrace.tenants.scope import Scope

PREFIX = "hri_"
HOURS = 12
FLOW_SECONDS = 15

_BEGIN = Sql(f"""
INSERT INTO identity_sign_ins (id, member_id, method, tagged, expires_at)
SELECT :id, m.id, :method::text, false, clock_now() + interval '{HOURS} hours'
FROM identities i JOIN identity_members m ON m.identity_id = i.id
WHERE m.id = :member AND CASE :method::text WHEN 'email' THEN i.email_links
                         ELSE i.issuer = :issuer AND i.client_id = :client_id END
FOR SHARE OF i FOR KEY SHARE OF m RETURNING id
""")
_PROPOSE = Sql("""
UPDATE identity_sign_ins SET proposed = :tags WHERE id = :id AND digest IS NULL RETURNING id
""")
_LOCK = Sql("SELECT FROM identity_members WHERE id = :member FOR NO KEY UPDATE")
_OPEN = Sql("""
WITH opened AS (
    UPDATE identity_sign_ins SET digest = :digest, tagged = :tagged WHERE id = :id RETURNING *
)
UPDATE identity_members m SET signed_in_at = clock_now(),
    tags = coalesce(CASE WHEN tagged THEN proposed END, tags)
FROM opened WHERE m.id = member_id RETURNING m.id
""")
_FIND = Sql("""
SELECT m.id, m.email, m.name, CASE WHEN s.tagged THEN m.tags ELSE '{}' END, s.tagged,
       i.slug, i.solution_id
FROM identity_sign_ins s JOIN identity_members m ON m.id = s.member_id
JOIN identities i ON i.id = m.identity_id
WHERE s.digest = :digest AND s.expires_at > clock_now()
""")
_BY_ID = Sql("""
SELECT m.id, m.email, m.name, m.tags, true, i.slug, i.solution_id
FROM identity_members m JOIN identities i ON i.id = m.identity_id WHERE m.id = :id
""")
_CLOSE = Sql("DELETE FROM identity_sign_ins WHERE digest = :digest")


@dataclass(frozen=True, slots=True)
class EndUser:
    """A signed-in member of an Identity."""

    id: str
    email: str
    name: str
    tags: list[str]
    tagged: bool
    identity: str
    solution_id: str

    @property
    def caller(self) -> dict[str, Json]:
        """The value of `$.run.caller`."""
        about = {"email": self.email, "name": self.name, "tags": self.tags}
        return {"identity": self.identity, "member": self.id} | about


async def end_user(db: Executor, token: str) -> EndUser | None:
    """Never cached, so that a removal takes effect at once in every process."""
    row = await _FIND.first(db, digest=digest(token))
    return EndUser(*row) if row else None


async def end_user_by_id(db: Executor, member_id: str) -> EndUser | None:
    """A member with their stored tags, for when they act by a link and not by a sign-in."""
    row = await _BY_ID.first(db, id=member_id)
    return EndUser(*row) if row else None


async def end_user_of(scope: Scope, identity: str, token: str) -> EndUser | None:
    user = await end_user(scope.db, token) if token else None
    ours = user and (user.solution_id, user.identity) == (scope.solution.id, identity)
    return user if ours else None


async def open_sign_in(
    engine: Engine, scope: Scope, identity: Identity, member: Row, claims: Json = None
) -> str:
    """Run the Identity's sign-in flow and return the token. `claims` come from a provider."""
    db, sign_in_id, tagged = engine.platform.db, new_id(), True
    method, by = "oidc" if claims else "email", identity.model_dump(include={"issuer", "client_id"})
    if not await _BEGIN.all(db.pool, id=sign_in_id, member=member["id"], method=method, **by):
        raise _access_revoked(identity)
    if identity.sign_in_flow:
        about = {key: member[key] for key in ("email", "name", "tags")}
        how = {"method": method, "first": not member["signed_in_at"]}
        person = member["id"], member["email"], member["name"]
        user = EndUser(*person, [], False, identity.slug, scope.solution.id)
        context = Context(caller=user.caller, sign_in=sign_in_id)
        run_request = RunRequest("sign_in", about | how | {"claims": claims or {}}, context)
        tagged = await _flow_succeeds(engine, scope, identity, run_request)
    token = PREFIX + secrets.token_urlsafe(32)
    async with db.transaction() as tx:
        await _LOCK.all(tx, member=member["id"])
        if not await _OPEN.all(tx, id=sign_in_id, digest=digest(token), tagged=tagged):
            raise _access_revoked(identity)
    return token


def _access_revoked(identity: Identity) -> Forbidden:
    message = f"You are no longer a member of {identity.name}, or its way to sign in has changed."
    return Forbidden(message, "not_a_member")


async def _flow_succeeds(
    engine: Engine, scope: Scope, identity: Identity, run_request: RunRequest
) -> bool:
    try:
        run = await _run(engine, scope, str(identity.sign_in_flow), run_request)
    except Refusal as refusal:
        run_id, cause = None, f"could not start. {refusal.message}"
    else:
        if run.status in ("success", "warning"):
            return True
        late = f"had not ended after {FLOW_SECONDS} s."
        run_id, cause = run.id, late if run.open else f"ended as {run.status}."
    message = f"{run_request.payload['email']} got no tags: the sign-in flow {cause}"
    await record_error(scope, identity, message, run_id)
    return False


async def _run(engine: Engine, scope: Scope, slug: str, run_request: RunRequest) -> Run:
    while True:
        target = await engine.versions.deployed(scope, slug)
        if not target.enabled:
            raise Conflict("It is not enabled.")
        with suppress(StaleTarget):
            run = await start_run(engine, target, run_request, WaitOptions())
            return await await_run(engine, scope, run.id, WaitOptions(FLOW_SECONDS))


async def propose_tags(db: Executor, sign_in: str, tags: list[str]) -> bool:
    """False if the sign-in no longer waits for its flow."""
    return bool(await _PROPOSE.all(db, id=sign_in, tags=tags))


async def close_sign_in(db: Executor, token: str) -> None:
    await _CLOSE.all(db, digest=digest(token))

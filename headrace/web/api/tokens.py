"""API tokens."""

from typing import Annotated

from litestar import delete, get, post
from litestar.params import FromPath
from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.engine.declarations.fields import Config
from headrace.tenants import tokens
from headrace.tenants.scope import Role
from headrace.tenants.tables import ApiToken, User
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page


class TokenFields(Config):
    name: str
    role: Role = "operator"
    solution: str | None = None
    """The slug of the one Solution that it may reach."""
    expires_in_days: Annotated[int, Field(ge=1, le=3650)] | None = None


class Token(TypedDict):
    id: str
    name: str
    role: Role
    solution: str | None
    made_by: str | None
    """The member whom it depends on: it can do no more than they can, and goes when they do."""
    created_at: Moment
    expires_at: Moment | None
    last_used_at: Moment | None


class IssuedToken(Token):
    token: str


def _shown(token: ApiToken, solution: str | None, maker: str | None) -> dict[str, Json]:
    public = ("id", "name", "role", "created_at", "expires_at", "last_used_at")
    return dump_row(token, public) | {"solution": solution, "made_by": maker}


class Caller(TypedDict):
    """`actor` is what `edited_by` and `published_by` say of the caller's changes."""

    tenant: str
    actor: str


@get("/caller", opt=needs("viewer"), gives=Caller)
async def get_caller(request: Call) -> Answer:
    """Read whom the token stands for."""
    return answer(Caller(tenant=request.here.tenant.slug, actor=request.here.actor))


@post("/tokens", opt=needs("admin"), takes=TokenFields, gives=IssuedToken)
async def create_token(request: Call) -> Answer:
    """Issue a token. This is the only time that it is shown."""
    fields = await request.fields(TokenFields)
    async with request.here.transaction() as tx:
        row, token = await tokens.issue(request.here, tx, **fields.model_dump())
        maker = await tx.orm.get_one(User, row.user_id) if row.user_id else None
    return answer(
        _shown(row, fields.solution, maker.email if maker else None) | {"token": token}, 201
    )


@get("/tokens", opt=needs("admin"), gives=Page[Token])
async def list_tokens(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the tokens, oldest first."""
    found = [each for each in await tokens.tokens_of(request.here) if each[0].id > cursor]
    return page(found, limit, lambda each: _shown(*each), lambda each: each[0].id)


@delete("/tokens/{token_id:str}", opt=needs("admin"))
async def revoke_token(request: Call, token_id: FromPath[str]) -> None:
    """Revoke a token, at once."""
    await tokens.revoke(request.here, token_id)

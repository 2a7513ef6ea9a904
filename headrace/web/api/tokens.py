"""API tokens."""

from litestar import delete, get, post
from litestar.params import FromPath

from headrace.features.administration import account_schemas as schemas
from headrace.tenants import tokens
from headrace.tenants.tables import User
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond


@get("/caller", opt=needs("viewer"), returns=schemas.Caller)
async def get_caller(request: Request) -> ApiResponse:
    """Read whom the token stands for."""
    return respond(schemas.Caller(tenant=request.here.tenant.slug, actor=request.here.actor))


@post("/tokens", opt=needs("admin"), accepts=schemas.TokenFields, returns=schemas.IssuedToken)
async def create_token(request: Request) -> ApiResponse:
    """Issue a token. This is the only time that it is shown."""
    fields = await request.fields(schemas.TokenFields)
    async with request.here.transaction() as tx:
        row, token = await tokens.issue(request.here, tx, **fields.model_dump())
        maker = await tx.orm.get_one(User, row.user_id) if row.user_id else None
    item = schemas.serialize_token(row, fields.solution, maker.email if maker else None)
    return respond(item | {"token": token}, 201)


@get("/tokens", opt=needs("admin"), returns=Page[schemas.Token])
async def list_tokens(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the tokens, oldest first."""
    found = [each for each in await tokens.tokens_of(request.here) if each[0].id > cursor]
    return paginate(
        found, limit, lambda each: schemas.serialize_token(*each), lambda each: each[0].id
    )


@delete("/tokens/{token_id:str}", opt=needs("admin"))
async def revoke_token(request: Request, token_id: FromPath[str]) -> None:
    """Revoke a token, at once."""
    await tokens.revoke(request.here, token_id)

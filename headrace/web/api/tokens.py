"""API tokens."""

from litestar import delete, get, post
from litestar.params import FromPath

from headrace.features.administration import account_schemas as schemas
from headrace.tenants import tokens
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
    listed, token = await tokens.create(request.here, **fields.model_dump())
    return respond(schemas.serialize_token(listed) | {"token": token}, 201)


@get("/tokens", opt=needs("admin"), returns=Page[schemas.Token])
async def list_tokens(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the tokens, oldest first."""
    found = [each for each in await tokens.tokens_of(request.here) if each.row.id > cursor]
    return paginate(found, limit, schemas.serialize_token, lambda each: each.row.id)


@delete("/tokens/{token_id:str}", opt=needs("admin"))
async def revoke_token(request: Request, token_id: FromPath[str]) -> None:
    """Revoke a token, at once."""
    await tokens.revoke(request.here, token_id)

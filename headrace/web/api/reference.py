"""The API's description of itself."""

from litestar import get

from headrace.web import openapi
from headrace.web.answers import Answer, answer
from headrace.web.guard import needs


@get("/openapi.json", opt=needs("anyone"), include_in_schema=False)
async def get_openapi() -> Answer:
    return answer(openapi.document())

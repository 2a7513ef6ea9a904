from litestar import get

from headrace.web.answers import Answer, answer
from headrace.web.guard import needs
from headrace.web.request import Call


@get("/healthz", opt=needs("anyone"))
async def health(request: Call) -> Answer:
    await request.engine.platform.db.pool.execute("SELECT 1")
    return answer({"status": "ok"})

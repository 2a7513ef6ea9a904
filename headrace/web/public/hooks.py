"""Webhooks."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl

from litestar import post

from headrace.engine.runs.launch import Launch
from headrace.engine.runs.reading import Patience
from headrace.engine.runs.record import Context
from headrace.engine.runs.starting import StaleTarget, start_run
from headrace.web.answers import Answer
from headrace.web.guard import needs
from headrace.web.public.replies import accepted, reply
from headrace.web.request import Call, payload_of, wait_seconds

_CREDENTIAL = re.compile(
    "authoriz|authentic|cookie|signature|hmac|secret|token|password|api-?_?key"
)


@lru_cache(maxsize=1024)
def is_credential(name: str) -> bool:
    return _CREDENTIAL.search(name) is not None


@post("/hooks/{address:str}", opt=needs("anyone"), status_code=202)
async def receive(request: Call) -> Answer:
    engine, asgi = request.engine, request.scope
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in asgi["headers"]}
    query = dict(parse_qsl(asgi["query_string"].decode("latin-1"), keep_blank_values=True))
    address = asgi["path_params"]["address"]
    hook = await engine.hooks.find(address)
    body = await request.body()
    hook = await engine.hooks.admit(hook, headers, body)
    patience = Patience(wait_seconds(query.pop("wait", None)), for_response=True)
    shown = {name: value for name, value in headers.items() if not is_credential(name)}
    context = Context({"method": "POST", "headers": shown, "query": query})
    launch = Launch("webhook", payload_of(body), context, headers.get("idempotency-key"))
    while True:
        try:
            run = await start_run(engine, hook.target, launch, patience)
        except StaleTarget:
            hook = await engine.hooks.recheck(address, headers, body)
        else:
            return reply(run) if patience.seconds else accepted(run)

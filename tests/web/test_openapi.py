"""The OpenAPI document, against what the server really answers."""

import re

import httpx
from pydantic import TypeAdapter

from headrace.web.routes import handlers_of
from tests.support.api import ok

HANDLERS = [each for each in handlers_of("api") if each.include_in_schema is not False]


def test_the_document_needs_no_token_and_describes_every_call(site):
    answer = httpx.get(f"{site.url}/api/v1/openapi.json", verify=False)
    document = ok(answer)
    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len({each["operationId"] for each in operations}) == sum(
        len(each.paths) * len(each.http_methods) for each in HANDLERS
    )
    assert [each["operationId"] for each in operations if "description" not in each] == []
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text))
    assert referred <= document["components"]["schemas"].keys()
    assert document["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    saving = document["paths"]["/solutions/{solution}/flows/{flow}"]["put"]
    assert list(saving["requestBody"]["content"]) == ["application/json", "application/yaml"]


def test_every_call_that_reads_a_body_declares_it():
    readers = [each for each in HANDLERS if {"fields", "body"} & set(each.fn.__code__.co_names)]
    assert readers and [each.handler_name for each in readers if "accepts" not in each.opt] == []


def test_answers_have_the_shapes_that_are_declared(api):
    flow = api.publish("a: {type: eval, config: {expression: '{{ 1 / 0 }}'}}", "webhook")
    values = {"solution": "main", "flow": flow.slug, "run_id": flow.run()["id"], "number": 1}
    seen = 0
    for handler in HANDLERS:
        path = re.sub(r":\w+}", "}", min(handler.paths))
        known = set(re.findall(r"{(\w+)}", path)) <= values.keys()
        if "returns" in handler.opt and "GET" in handler.http_methods and known:
            answer = api.get(path.format(**values))
            if answer.is_success and "returns_as" not in handler.opt:
                TypeAdapter(handler.opt["returns"]).validate_python(answer.json())
                seen += 1
    assert seen >= 10

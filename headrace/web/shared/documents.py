"""Reads and writes flow documents in a thread.

The largest YAML takes a second or so, for which the process's runs should not wait.
"""

import asyncio

from headrace.base.data import Json
from headrace.base.yaml.writer import write_yaml
from headrace.engine.flows.catalogue import looks_of, previews_of
from headrace.engine.flows.source import read_document
from headrace.tenants.scope import Scope
from headrace.web.remedies import problems_of


async def read_document_aside(raw: bytes) -> dict[str, Json]:
    return await asyncio.to_thread(read_document, raw)


async def write_yaml_aside(document: Json) -> str:
    return await asyncio.to_thread(write_yaml, document)


async def findings(scope: Scope, slug: str, document: dict[str, Json]) -> dict[str, Json]:
    problems = await problems_of(scope, slug, document)
    return {"problems": problems, "looks": looks_of(document), "previews": previews_of(document)}

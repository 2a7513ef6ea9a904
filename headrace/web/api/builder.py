"""What the builder asks while a draft is edited. Only `trials` changes anything."""

from litestar import get, post
from litestar.params import FromPath, FromQuery
from pydantic import Field

from headrace.base.data import Json
from headrace.base.offload import compute
from headrace.engine.declarations.fields import Config
from headrace.engine.expressions.templates import Mode
from headrace.engine.flows import drafts
from headrace.engine.flows.catalogue import catalogue, looks_of, previews_of
from headrace.engine.flows.checker import MAX_EXPRESSIONS
from headrace.engine.flows.document import Document
from headrace.engine.flows.source import Draft
from headrace.features.editor import renaming, samples
from headrace.features.editor.choices import choices_of
from headrace.features.editor.curl import read_curl
from headrace.features.editor.samples import Trial, abridged
from headrace.features.editor.trials import start_trial
from headrace.tenants.scope import Scope
from headrace.web.api.flows import F
from headrace.web.api.run_shapes import RunSummary
from headrace.web.api.solutions import S
from headrace.web.documents import read_document_aside, write_yaml_aside
from headrace.web.guard import needs
from headrace.web.remedies import problems_of
from headrace.web.request import Call
from headrace.web.responses import Answer, answer

D = S + "/documents"


class Renaming(Config):
    document: Draft
    old: str
    new: str


class Pasting(Config):
    text: str
    taken: list[str]
    """The ids that the flow already has."""


class Command(Config):
    command: str


class Previewing(Trial):
    text: str = Field(max_length=MAX_EXPRESSIONS)
    mode: Mode = "text"


async def findings(scope: Scope, slug: str, document: dict[str, Json]) -> dict[str, Json]:
    problems = await problems_of(scope, slug, document)
    return {"problems": problems, "looks": looks_of(document), "previews": previews_of(document)}


@get("/catalogue", opt=needs("viewer"))
async def get_catalogue() -> Answer:
    """List the steps, triggers and functions, with their schemas and examples."""
    return answer(catalogue())


@get(D + "/choices", opt=needs("viewer"))
async def list_choices(request: Call, kind: FromQuery[str] = "flow") -> Answer:
    """List the resources of a kind, such as `connection`, `fact base`, `file store` or `agent`:
    those that a field with this `x-names` in its schema can name."""
    return answer({"items": await choices_of(request.here, kind)})


@post(F + "/check", opt=needs("viewer"), status_code=200, takes=Document)
async def check_document(request: Call, flow: FromPath[str]) -> Answer:
    """Find the problems and outlets that a document would have as this flow's draft."""
    found = await drafts.get_flow(request.here, flow)
    document = await read_document_aside(await request.body())
    return answer(await findings(request.here, found.slug, document))


@post(D + "/convert", opt=needs("viewer"), status_code=200, takes=Document)
async def convert_document(request: Call) -> Answer:
    """Read JSON or YAML, and give it as a value (`document`) and as `yaml`."""
    document = await read_document_aside(await request.body())
    return answer({"document": document, "yaml": await write_yaml_aside(document)})


@post(D + "/rename", opt=needs("builder"), status_code=200, takes=Renaming)
async def rename_step(request: Call) -> Answer:
    """Give the document with a step's id changed, in connections and expressions too."""
    fields = await request.fields(Renaming)
    return answer(renaming.rename_step(fields.document, fields.old, fields.new))


@post(D + "/paste", opt=needs("builder"), status_code=200, takes=Pasting)
async def paste_steps(request: Call) -> Answer:
    """Give the steps of copied YAML, under ids that are not taken."""
    fields = await request.fields(Pasting)
    copied = await read_document_aside(fields.text.encode())
    return answer(renaming.for_pasting(copied, fields.taken))


@post(D + "/curl", opt=needs("builder"), status_code=200, takes=Command)
async def import_curl(request: Call) -> Answer:
    """Give the config of an HTTP request step that does what a curl command does."""
    config, notes = read_curl((await request.fields(Command)).command)
    return answer({"config": config, "notes": notes})


@post(D + "/sample", opt=needs("viewer"), status_code=200, takes=Trial)
async def get_sample(request: Call) -> Answer:
    """Show, abridged, the data that a step can read, and the step's own last result."""
    trial = await request.fields(Trial)
    sample = await samples.sample_for(request.here, trial)
    sources = [
        {
            "id": name,
            "known": name in sample.data,
            "later": name in sample.later,
            "value": abridged(sample.data[name])
            if name in sample.data
            else samples.expected(sample, name),
        }
        for name in (*sample.readable, "trigger", "request", "vars", "run")
    ]
    entry = sample.entry
    result = entry and {
        "status": entry.status,
        "outlet": entry.outlet,
        "error": entry.error,
        "printed": entry.printed,
        "input": abridged(entry.input),
        "output": abridged(entry.output),
    }
    read = samples.fields_read(trial.document)
    return answer({"sources": sources, "result": result, "fields_read": read})


@post(D + "/preview", opt=needs("builder"), status_code=200, takes=Previewing)
async def preview_expression(request: Call) -> Answer:
    """Evaluate a field's text on the data that its step can read."""
    fields = await request.fields(Previewing)
    sample = await samples.sample_for(request.here, fields)
    tenant_id = request.here.tenant.id
    return answer(await compute(tenant_id, samples.preview, sample, fields.text, fields.mode))


@post(F + "/trials", opt=needs("builder"), status_code=202, takes=Trial, gives=RunSummary)
async def try_document(request: Call, flow: FromPath[str]) -> Answer:
    """Run a document as a test of this flow; with `step`, that step alone. It really runs."""
    found, trial = await drafts.get_flow(request.here, flow), await request.fields(Trial)
    return answer((await start_trial(request.engine, request.here, found, trial)).public(), 202)

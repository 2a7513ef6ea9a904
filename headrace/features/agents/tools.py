"""An Agent's tools as the model sees them: their descriptions, arguments and results."""

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.declarations.file_paths import checked_path
from headrace.engine.runs.context import StepContext
from headrace.features.agents.definition import Use
from headrace.features.ai.messages import Tool
from headrace.features.editor.samples import fields_read
from headrace.features.fact_bases.statements import names_in, statements_in
from headrace.features.fact_bases.tables import SavedQuery
from headrace.features.gateway.openapi import schema_of_inputs

MAX_RESULT = 100_000
_SCALAR = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "null")]}
_PATTERN = "Such as *.csv. * stays within a folder, and ** goes below it. By default, every file."


def _object(members: dict[str, Json], required: bool = True) -> dict[str, Json]:
    return {"type": "object", "properties": members, "required": [*members] if required else []}


def _shaped(sample: dict[str, Json]) -> dict[str, Json]:
    members = {name: _shaped(below) if below else {} for name, below in sample.items()}
    return _object(members, required=False)


async def described(run: StepContext, use: Use) -> Tool:
    """By the flow or query as it is now."""
    if use.kind == "flow":
        version = (await run.engine.versions.deployed(run.scope, use.slug)).version
        document, inputs = version.graph.document, version.trigger.payload_fields
        read = fields_read([step.config for step in document.steps.values()])
        schema = schema_of_inputs(inputs) if inputs else _shaped(read)
        return Tool(use.name, use.description or document.description or document.name, schema)
    if use.kind == "query":
        saved = await run.load(SavedQuery, use.slug)
        names = names_in(statements_in(saved.sql, "writer" if saved.role == "writer" else "reader"))
        about = use.description or saved.description or f"Run the saved query {use.slug}."
        return Tool(use.name, about, _object(dict.fromkeys(names, _SCALAR)))
    if use.kind == "list":
        schema = _object({"pattern": {"type": "string", "description": _PATTERN}}, required=False)
        return Tool(use.name, f"List files. {use.description}".strip(), schema)
    about = f"Read a file, by its path as listed. {use.description}".strip()
    return Tool(use.name, about, _object({"path": {"type": "string"}}))


def input_for(use: Use, arguments: Json) -> Json:
    """What the tool's step is given."""
    if type(arguments) is not dict:
        raise Invalid("The arguments must be a JSON object.")
    if use.kind in ("flow", "query"):
        return arguments
    path = arguments.get("path") if use.kind == "read" else arguments.get("pattern") or "**"
    if type(path) is not str:
        raise Invalid("Give the path or pattern as text.")
    return checked_path(use.folder + path)


def result_of(use: Use, output: dict[str, Json]) -> tuple[str, bool]:
    """What the model is told of a step's output, and whether that is a failure."""
    if error := output.get("error"):
        return data.to_text({"error": error}), True
    if use.kind == "flow":
        output = {"status": output["status"], "output": output["output"]}
    elif use.kind == "list":
        files = [(file["path"].removeprefix(use.folder), file["size"]) for file in output["files"]]
        output = {"files": [{"path": path, "size": size} for path, size in files]}
    text = data.to_text(output["content"] if use.kind == "read" else output)
    if len(text) > MAX_RESULT:
        size = f"its result has {len(text):,} characters, and the limit is {MAX_RESULT:,}"
        return f"The tool did its work, but {size}.", True
    return text or "(empty)", output.get("status") == "cancelled"

"""ServiceNow's Table and Attachment APIs."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from headrace.base import data
from headrace.base.data import Json
from headrace.base.names import suggest
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import Request, Upload
from headrace.connectors.servicenow.connection import ServiceNow, result_in
from headrace.engine.declarations.fields import FIXED, MULTILINE, WHOLE, Config, Text
from headrace.engine.declarations.file_paths import content_type_of
from headrace.engine.declarations.files import File
from headrace.engine.declarations.outcomes import Changes, Result, StepError
from headrace.engine.runs.context import StepContext
from headrace.engine.sdk.actions import App
from headrace.engine.sdk.client import Reply, changed_nothing, send
from headrace.features.files.step_access import source_of
from headrace.tenants.connections.kinds import OpenConnection

APP = App("servicenow", "ServiceNow", "ticket", ServiceNow, "a ServiceNow Connection")
Instance = OpenConnection[ServiceNow]
FieldName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_.]*$", max_length=250)]

_MAX_PAGES = 1000
_PLAIN = {"sysparm_exclude_reference_link": True}
_OPERATORS = {
    "is": "=",
    "is_not": "!=",
    "above": ">",
    "at_least": ">=",
    "below": "<",
    "at_most": "<=",
    "contains": "LIKE",
    "starts_with": "STARTSWITH",
    "one_of": "IN",
    "is_empty": "ISEMPTY",
    "is_not_empty": "ISNOTEMPTY",
}
_FIELD_IN_QUERY = re.compile(r"(?:^|\^)(?:ORDERBYDESC|ORDERBY|OR|NQ)?([a-z][a-z0-9_.]*)")


class InTable(Config):
    table: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", examples=["incident"])]
    """The table's name."""


class Record(InTable):
    sys_id: Annotated[Text, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    """The record's `sys_id`, not its number."""

    @property
    def path(self) -> str:
        return f"/api/now/table/{self.table}/{self.sys_id}"


class Create(InTable):
    fields: Annotated[dict[FieldName, Json], Field(min_length=1)]
    """Values by field name. Dates are in UTC, as `2027-01-05 09:30:00`."""


class Update(Create, Record):
    pass


class Comment(Record):
    text: Annotated[Text, Field(min_length=1), MULTILINE]
    internal: StrictBool = False
    """Add it as a work note, which the caller does not see."""


class Attach(Record):
    file: File | None = None
    """A file that a step or trigger gave."""
    content: Annotated[Text | None, MULTILINE] = None
    """Or else the text to attach."""
    name: Text | None = None
    """The attachment's name, if not the file's own."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.file) == bool(self.content) or not (self.file or self.name):
            raise ValueError("Give either 'file', or 'content' and 'name'")
        return self


class Condition(Config):
    field: FieldName
    operator: Literal[tuple(_OPERATORS)] = "is"  # type: ignore[valid-type]
    value: Json = None
    """For `one_of`, a list."""

    def encoded(self) -> str:
        start = self.field + _OPERATORS[self.operator]
        if start.endswith("EMPTY"):
            return start
        listed = self.operator == "one_of"
        values = self.value if listed and type(self.value) is list else [self.value]
        if not values or any(each in (None, "") or type(each) in (list, dict) for each in values):
            raise ValueError(f"'{self.field}' needs a value to compare with, or else is_empty")
        texts = list(map(data.to_text, values))
        for text in texts:
            if text.lstrip().lower().startswith("javascript:"):
                raise ValueError("ServiceNow would run a value that starts with javascript:")
            if (listed and "," in text) or (start[-1] in "<>" and text[0] == "="):
                raise ValueError(f"ServiceNow would misread the , or = in this {self.operator}")
        return start + ",".join(texts).replace("^", "^^")


class Query(InTable):
    where: list[Condition] = Field(default_factory=list)
    """Conditions that must all hold. Their values are escaped."""
    encoded_query: Annotated[str, FIXED] = ""
    """More conditions, as a list's Copy query gives them. It takes no expression."""
    order_by: FieldName | None = None
    descending: StrictBool = False
    fields: list[FieldName] = Field(default_factory=list)
    """The fields to give. All, if none is named."""
    first: Annotated[int, Field(ge=1), WHOLE] | None = None
    """Stop after this many records. Otherwise every page is read."""
    page_size: Annotated[int, Field(ge=1, le=10_000), WHOLE] = 500

    def encoded(self) -> str:
        order = self.order_by and f"ORDERBY{'DESC' * self.descending}{self.order_by}"
        where = [each.encoded() for each in self.where]
        written = self.encoded_query.removesuffix("^EQ").strip("^")
        return "^".join(filter(None, [written, *where, order, "ORDERBYsys_id"]))

    @model_validator(mode="after")
    def _can_be_encoded(self) -> Self:
        if self.where and "^NQ" in self.encoded_query:
            raise ValueError("With ^NQ in encoded_query, 'where' would narrow only its last part")
        self.encoded()
        return self


async def _ask(run: StepContext, through: Instance, request: Request) -> tuple[Json, Reply]:
    reply = await send(run, request, through)
    if reply.failure and reply.status < 300:
        raise reply.failure
    try:
        return result_in(reply.status, reply.body), reply
    except NetworkError as fault:
        changed_nothing(run, reply)
        failure = reply.failure or StepError("", "", doubtful=fault.code == "invalid_response")
        failure.code, failure.message = fault.code, fault.message
        failure.output = {"status_code": reply.status}
        raise failure from None


async def _write(run: StepContext, through: Instance, method: str, path: str, body: Json) -> Result:
    """ServiceNow passes over a field that it does not know, so the run is marked for one."""
    record, _ = await _ask(run, through, Request(method, path, _PLAIN, body=body))
    ignored = [name for name in body if name not in record]
    changes = Changes(mark="warning") if ignored else None
    return Result({"record": record, "unknown_fields": ignored}, changes=changes)


@APP.action(writes=True)
async def create(inputs: Create, run: StepContext, through: Instance) -> Json:
    """Create a record."""
    return await _write(run, through, "POST", f"/api/now/table/{inputs.table}", inputs.fields)


@APP.action(writes=False)
async def get(inputs: Record, run: StepContext, through: Instance) -> Json:
    """Get a record."""
    return {"record": (await _ask(run, through, Request("GET", inputs.path, _PLAIN)))[0]}


@APP.action(writes=True)
async def update(inputs: Update, run: StepContext, through: Instance) -> Json:
    """Update a record."""
    return await _write(run, through, "PATCH", inputs.path, inputs.fields)


@APP.action(writes=True)
async def delete(inputs: Record, run: StepContext, through: Instance) -> Json:
    """Delete a record."""
    await _ask(run, through, Request("DELETE", inputs.path))
    return {"sys_id": inputs.sys_id}


@APP.action(writes=True)
async def comment(inputs: Comment, run: StepContext, through: Instance) -> Json:
    """Comment on a record."""
    body = {"work_notes" if inputs.internal else "comments": inputs.text}
    return await _write(run, through, "PATCH", inputs.path, body)


@APP.action(writes=True)
async def attach(inputs: Attach, run: StepContext, through: Instance) -> Json:
    """Attach a file to a record."""

    async def upload(name: str, body: bytes | Upload) -> Json:
        about = {"table_name": inputs.table, "table_sys_id": inputs.sys_id, "file_name": name}
        headers = {"content-type": content_type_of(name)}
        request = Request("POST", "/api/now/attachment/file", about, headers, body)
        return {"attachment": (await _ask(run, through, request))[0]}

    if inputs.content:
        return await upload(str(inputs.name), inputs.content.encode())
    async with source_of(run, inputs.file) as source:
        return await upload(inputs.name or source.name, Upload(source.found.size, source.chunks))


@APP.action(writes=False)
async def query(inputs: Query, run: StepContext, through: Instance) -> Json:
    """Find records."""
    encoded, path = inputs.encoded(), f"/api/now/table/{inputs.table}"
    fields = ",".join(dict.fromkeys(["sys_id", *inputs.fields])) if inputs.fields else None
    asked = _PLAIN | {"sysparm_query": encoded, "sysparm_fields": fields}
    records: dict[str, Json] = {}
    weight = 0
    # ACLs take rows out after the limit is applied, so a short or empty page is not the end.
    for offset in range(0, _MAX_PAGES * inputs.page_size, inputs.page_size):
        paging = {"sysparm_limit": inputs.page_size, "sysparm_offset": offset}
        page, reply = await _ask(run, through, Request("GET", path, asked | paging))
        if page and not records:
            named = {*_FIELD_IN_QUERY.findall(encoded.replace("^^", "")), *inputs.fields}
            await _check_fields(run, through, path, page[0], named)
        records |= {record["sys_id"]: record for record in page}
        data.check_size(weight := weight + data.weigh(page), "The list of records")
        total = reply.headers.get("x-total-count", "")
        if "link" in reply.headers:
            more = 'rel="next"' in reply.headers["link"]
        else:
            more = offset + inputs.page_size < int(total) if total.isdecimal() else bool(page)
        if not more or (inputs.first and len(records) >= inputs.first):
            found = list(records.values())[: inputs.first]
            return {"records": found, "count": len(found)}
    raise StepError("page_limit", f"There are more than {_MAX_PAGES:,} pages. Narrow the query.")


async def _check_fields(
    run: StepContext, through: Instance, path: str, record: Json, named: set[str]
) -> None:
    """ServiceNow drops a condition on a field that it does not know, and matches all the rest."""
    if unseen := sorted(named - record.keys()):
        request = Request("GET", f"{path}/{record['sys_id']}", {"sysparm_fields": ",".join(unseen)})
        more, _ = await _ask(run, through, request)
        if unknown := [name for name in unseen if name not in more]:
            message = f"The table has no field '{unknown[0]}' that this account may read."
            raise StepError("unknown_field", message + suggest(unknown[0], record))

"""One draft that several people edit: saving a tab's edits, who has it open, and restoring it."""

from typing import Annotated

from pydantic import Field
from sqlmodel import col, select
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, NotFound, Unauthorized
from headrace.base.names import is_id
from headrace.base.offload import run_in_thread
from headrace.engine.declarations.fields import WHOLE, Config
from headrace.engine.flows import drafts, publishing
from headrace.engine.flows.source import Draft, read_document
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.features.editor.merging.flows import Merged, merge_flows
from headrace.features.editor.merging.values import Side, identical
from headrace.tenants.scope import Scope

_TAB = "flow_id = :flow AND user_id = :member AND tab = :tab"
_LAST_EDIT = Sql(f"SELECT last_edit, renamed FROM builder_tabs WHERE {_TAB}")
_RECORD_EDIT = Sql("""
INSERT INTO builder_tabs (flow_id, user_id, tab, last_edit, renamed, created_at)
VALUES (:flow, :member, :tab, :number, :renamed, clock_now())
ON CONFLICT (flow_id, user_id, tab) DO UPDATE SET last_edit = :number, renamed = :renamed
""")
_REPORT_IN = Sql("""
WITH seen AS (
    INSERT INTO builder_tabs (flow_id, user_id, tab, last_edit, renamed, created_at, seen_at)
    VALUES (:flow, :member, :tab, 0, '{}', clock_now(), clock_now())
    ON CONFLICT (flow_id, user_id, tab) DO UPDATE SET seen_at = clock_now())
SELECT DISTINCT u.email FROM builder_tabs t JOIN users u ON u.id = t.user_id
WHERE t.flow_id = :flow AND t.user_id <> :member AND t.seen_at > clock_now() - interval '10 seconds'
ORDER BY 1
""")


class Tab(Config):
    member: str
    """The id of the member for whom the page was loaded."""
    flow_id: str
    """The id of the flow that it showed, whose slug a later flow may have."""
    tab: str = Field(pattern=r"^[\w-]{1,64}$")
    """Any name that no other page load has."""


class Change(Config):
    base: Draft
    """The document before the change."""
    document: Draft


class MergeFields(Change):
    onto: Draft
    renamed: dict[str, str] = Field({})
    """The steps of `base` that are known to have another id in `onto`."""


class Edit(Tab, Change):
    number: Annotated[int, Field(ge=1, lt=2**31), WHOLE]
    """Counts the tab's edits. One that is sent again is saved once."""
    choices: dict[str, Side] = Field({})
    """Which side to keep, by the id of a clash."""
    renamed: dict[str, str] = Field({})
    """From the last answer, if `base` is the document that was sent then."""


class SavedEdit(TypedDict):
    revision: int
    edited_by: str
    """Whose draft the edit was merged with."""
    document: Json
    """The draft, or null if it is the document that was sent."""
    renamed: dict[str, str]
    """The sent steps that have another id in the draft."""
    with_mine: Json
    """If a choice was `theirs`: the draft as it would be had each been `mine`."""


class Presence(TypedDict):
    revision: int
    edited_by: str
    others: list[str]
    """The other members who have the builder in view."""


def _check_member(scope: Scope, tab: Tab) -> None:
    """A page that one person left open must not act as the next who signs in."""
    if tab.member != scope.member_id:
        raise Unauthorized("Someone else is signed in to this browser now.", "signed_out")


async def _load_flow(scope: Scope, tx: Transaction, slug: str, tab: Tab, lock: bool) -> Flow:
    flow = await scope.find(tx, Flow, slug, lock=lock)
    if flow is None or flow.id != tab.flow_id:
        raise NotFound("This flow has been deleted.")
    return flow


async def merge_change(scope: Scope, fields: MergeFields) -> dict[str, Json]:
    sides = fields.base, fields.document, fields.onto, None, fields.renamed
    return (await run_in_thread(scope.tenant.id, "values", merge_flows, *sides)).document


def _merge_edit(edit: Edit, flow: Flow) -> tuple[Merged, Json]:
    sides = edit.base, edit.document, data.decode(flow.draft)
    merged = merge_flows(*sides, edit.choices, edit.renamed)
    if any(clash["id"] not in edit.choices for clash in merged.clashes):
        message = f"{flow.edited_by} saved this flow while you were editing."
        raise Conflict(message, "clash", clashes=merged.clashes)
    read_document(data.encode(merged.document))  # The limits of any saved draft apply.
    yielded = any(edit.choices[clash["id"]] == "theirs" for clash in merged.clashes)
    return merged, merge_flows(*sides, {}, edit.renamed).document if yielded else None


async def save_edit(scope: Scope, slug: str, edit: Edit) -> SavedEdit:
    """Merge a tab's edit into the draft. Nothing is saved while a clash has no choice."""
    _check_member(scope, edit)
    async with scope.atomic() as scope, scope.transaction() as tx:
        flow = await _load_flow(scope, tx, slug, edit, lock=True)
        tab = {"flow": flow.id, "member": edit.member, "tab": edit.tab}
        edited_by, with_mine = flow.edited_by, None
        last = await _LAST_EDIT.first(tx, **tab)
        if last and last["last_edit"] >= edit.number:
            draft, renamed = data.decode(flow.draft), data.decode(last["renamed"])
        else:
            merged, with_mine = await run_in_thread(
                scope.tenant.id, "values", _merge_edit, edit, flow
            )
            draft, renamed = merged.document, merged.renamed
            flow, _ = await drafts.save_draft(scope, slug, draft)
            await _RECORD_EDIT.all(tx, **tab, number=edit.number, renamed=data.encode(renamed))
    return SavedEdit(
        revision=flow.revision,
        edited_by=edited_by,
        document=None if identical(draft, edit.document) else draft,
        renamed=renamed,
        with_mine=with_mine,
    )


async def report_presence(scope: Scope, slug: str, tab: Tab) -> Presence:
    _check_member(scope, tab)
    async with scope.transaction() as tx:
        flow = await _load_flow(scope, tx, slug, tab, lock=False)
    others = await _REPORT_IN.all(scope.db, flow=flow.id, member=tab.member, tab=tab.tab)
    emails = [row["email"] for row in others]
    return Presence(revision=flow.revision, edited_by=flow.edited_by, others=emails)


async def restore_version(scope: Scope, slug: str, number: int, revision: int | None) -> str:
    """Make a version the draft. Return the id of a snapshot of the draft that it replaced."""
    async with scope.atomic() as scope, scope.transaction() as tx:
        flow = await scope.load(tx, Flow, slug, lock=True)
        version = await publishing.get_version(scope, flow, number)
        replaced = await publishing.snapshot_version(scope, tx, flow, flow.draft)
        await drafts.save_draft(scope, slug, data.decode(version.document), revision)
    return replaced


async def replaced_draft(scope: Scope, flow: Flow, snapshot_id: str) -> Json:
    """What `restore_version` replaced; None if the flow has no such snapshot."""
    if not is_id(snapshot_id):
        return None
    query = select(FlowVersion.document).where(
        FlowVersion.flow_id == flow.id, col(FlowVersion.id) == snapshot_id
    )
    async with scope.transaction() as tx:
        found = (await tx.orm.exec(query)).first()
    return found and data.decode(found)

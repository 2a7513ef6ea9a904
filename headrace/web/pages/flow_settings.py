"""A flow's Settings form. It is generated from the models, and edits the draft."""

from collections.abc import Sequence
from typing import Any

from litestar import get, post
from litestar.params import FromPath

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.problems import Problem, has_errors
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import drafts
from headrace.engine.flows.document import About
from headrace.engine.flows.links import check_within
from headrace.engine.flows.settings import Alerting, Running, Saving
from headrace.engine.flows.source import read_document
from headrace.features.administration import editables
from headrace.web.html.rendering import FLOW, Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.middleware.preconditions import edits
from headrace.web.pages.flows import flow_context

_KEYS = editables.FLOW_SETTING_KEYS
_SECTIONS: dict[str, type[Config]] = {"running": Running, "alerting": Alerting, "saving": Saving}


def _section(key: str) -> str:
    """An unknown key is shown in the first section, so that it can be removed."""
    return next((name for name, model in _SECTIONS.items() if key in model.model_fields), "running")


def _path(problem: Problem) -> list[str]:
    return (problem.field or "").split(".")


def _field(problem: Problem) -> str:
    return (problem.field or "").removeprefix("settings.")


def _edited(document: dict[str, Json]) -> dict[str, Json]:
    return {key: document[key] for key in _KEYS if document.get(key) not in (None, "", [], {})}


async def _problems(request: Request, flow: str, document: dict[str, Json]) -> list[Problem]:
    async with request.here.transaction() as tx:
        found = await check_within(request.here, tx, flow, document)
    return [p for p in found if not p.step and _path(p)[0] in _KEYS]


def _form(
    request: Request,
    header: dict[str, Any],
    document: dict[str, Json],
    problems: Sequence[Problem],
) -> Page:
    about = _edited(document)
    settings = about.pop("settings", {})
    forms: dict[str, tuple[type[Config], dict[str, Json], list[Problem]]] = {
        "about": (About, about, [p for p in problems if _path(p)[0] != "settings"])
    }
    for name, model in _SECTIONS.items():
        given = settings.items() if type(settings) is dict else ()
        inner = [
            Problem(each.severity, each.code, each.step, _field(each), each.message)
            for each in problems
            if (path := _path(each))[0] == "settings" and _section("".join(path[1:2])) == name
        ]
        forms[name] = (model, {key: v for key, v in given if _section(key) == name}, inner)
    return render(
        request,
        "flows/settings.html",
        forms=forms,
        **header,
    )


@get(FLOW + "/settings", opt=needs("builder") | edits(editables.FLOW_SETTINGS))
async def flow_settings(request: Request, flow: FromPath[str]) -> Page:
    header = await flow_context(request, flow)
    return _form(request, header, header["draft"], await _problems(request, flow, header["draft"]))


@post(FLOW + "/settings", opt=needs("builder") | edits(editables.FLOW_SETTINGS))
async def save_flow_settings(request: Request, flow: FromPath[str]) -> Page:
    header, posted = await flow_context(request, flow), await request.form_data()
    about, *sections = (data.parse(posted[part], "The form") for part in ("about", *_SECTIONS))
    for part in (about, *sections):
        if type(part) is not dict:
            raise Invalid(f"The form must be an object, not {data.describe(part)}.")
    settings = {key: value for section in sections for key, value in section.items()}
    others = {key: value for key, value in header["draft"].items() if key not in _KEYS}
    document = read_document(data.encode(_edited(about | {"settings": settings}) | others))
    if has_errors(problems := await _problems(request, flow, document)):
        errors = [each for each in problems if each.severity == "error"]
        fields = [{"field": _field(each), "message": each.message} for each in errors]
        raise Invalid(errors[0].message, fields=fields)
    await drafts.save_draft(request.here, flow, document, header["flow"].revision)
    return redirect(request, header["flow_path"], "Saved to the draft.")

"""The reference of steps, triggers and functions, generated from their declarations."""

from litestar import get

from headrace.base.yaml.writer import write_yaml
from headrace.engine.flows.catalogue import catalogue
from headrace.features.editor.reference import rows_of
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request


@get(SOLUTION + "/reference", opt=needs("viewer") | nav("Reference", "book-open", "Manage", 90))
async def reference(request: Request) -> Page:
    return render(request, "reference.html", rows_of=rows_of, yaml=write_yaml, **catalogue())

"""Imported only by the fork server: does once what every forked process would do at its start."""

import compileall
import gc
import importlib
import pkgutil

from pydantic import BaseModel
from sqlalchemy.orm import configure_mappers

import headrace
from tests.support.cheap_passwords import hash_cheaply
from tests.support.paths import PACKAGE

_LIBRARIES = ("pytest", "sqlalchemy.dialects.postgresql")
_LIBRARIES += ("uvicorn.protocols.http.auto", "uvicorn.lifespan.on", "anyio._backends._asyncio")
_SKIPPED = {"migrations", "anthropic", "openai", "assistant", "assistants"}
"""Modules and packages of these names are slow to import, and few forked processes need them."""


def _import_modules():
    compileall.compile_dir(PACKAGE, quiet=2)
    modules = [module.name for module in pkgutil.walk_packages(headrace.__path__, "headrace.")]
    for name in (*_LIBRARIES, *modules):
        if _SKIPPED.isdisjoint(name.split(".")):
            importlib.import_module(name)


def _build_models(base=BaseModel):
    """The server builds many of them only on first use."""
    for model in base.__subclasses__():
        if model.__module__.startswith("headrace."):
            model.model_rebuild(raise_errors=False)
        _build_models(model)


def _build_app():
    """Building the routes is most of a forked server's start, and depends on no setting."""
    from headrace.deploy.cli import serve

    engine_openers = []
    app = serve.create_app(lambda: engine_openers[0]())

    def create_app(open_engine):
        engine_openers.append(open_engine)
        return app

    serve.create_app = create_app


def _compile_page_frame():
    from headrace.web.html.rendering import templates

    for name in ("base.html", "app.html", "components/ui.html"):
        templates.get_template(name)


gc.disable()
_import_modules()
_build_models()
_build_app()
_compile_page_frame()
configure_mappers()
hash_cheaply()
gc.freeze()
gc.enable()

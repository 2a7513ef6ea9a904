"""Static files and icons."""

import hashlib
import json
from functools import cache
from pathlib import Path

from litestar import Router
from litestar.config.compression import CompressionConfig
from litestar.middleware import DefineMiddleware
from litestar.middleware.compression import CompressionMiddleware
from litestar.static_files import create_static_files_router
from markupsafe import Markup

from headrace.web.guard import needs

STATIC = Path(__file__).parents[1] / "static"
_ICON = Markup('<svg class="icon {}" viewBox="0 0 24 24" aria-hidden="true">{}</svg>')


@cache
def _root() -> str:
    """One fingerprint for all files, so that modules can import each other by relative path."""
    fingerprint = hashlib.sha256()
    for path in sorted(filter(Path.is_file, STATIC.rglob("*"))):
        fingerprint.update(path.name.encode() + path.read_bytes())
    return f"/static/{fingerprint.hexdigest()[:12]}"


def static(path: str) -> str:
    return f"{_root()}/{path}"


def static_router() -> Router:
    files = create_static_files_router(_root(), [STATIC], opt=needs("anyone"))
    gzip = CompressionConfig("gzip", gzip_compress_level=5, exclude=r"\.woff2$")
    return Router(
        "/",
        route_handlers=[files],
        middleware=[DefineMiddleware(CompressionMiddleware, config=gzip)],
        response_headers={
            "cache-control": "public, max-age=31536000, immutable",
            "x-content-type-options": "nosniff",
        },
    )


@cache
def _shapes() -> dict[str, str]:
    return dict(json.loads((STATIC / "vendor/lucide/icons.json").read_bytes()))


def icon(name: str, classes: str = "") -> Markup:
    """Any Lucide icon, written into the page."""
    return _ICON.format(classes, Markup(_shapes()[name]))

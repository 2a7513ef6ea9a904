"""Parses the headers, query and body of a webhook, callback or gateway call."""

import re
from collections.abc import Iterable
from io import BytesIO
from urllib.parse import parse_qsl

from multipart import MultipartError, MultipartParser, MultipartPart, parse_options_header

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal, TooLarge
from headrace.base.offload import compute, run_in_thread
from headrace.engine.declarations.inputs import UploadedFile, WithFiles
from headrace.web.http.request import Request, payload_of

FORM = "application/x-www-form-urlencoded"
_MAX_FIELDS, _MAX_FILES = 10_000, 100
_CHARSET = re.compile(
    r"utf-?8|(us-)?ascii|iso-8859-\d+|latin-?1|windows-125\d|shift_jis|euc-(jp|kr)|gb\w+|big5"
)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*[{\["]')


def headers_of(request: Request) -> dict[str, str]:
    raw = request.scope["headers"]
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in raw}


def query_of(request: Request) -> list[tuple[str, str]]:
    return parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True)


def group_by_name(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """A name that is repeated, or ends in [], holds a list."""
    found: dict[str, list[Json]] = {}
    for name, value in pairs:
        found.setdefault(name, []).append(value)
    return {k: v if len(v) > 1 or k.endswith("[]") else v[0] for k, v in found.items()}


async def read_body(owner: str, headers: dict[str, str], body: bytes) -> Json:
    """`curl -d` labels JSON as a form, so a body that starts as JSON is read as JSON. Long
    bodies with one `owner` take turns."""
    given = headers.get("content-type", "")
    if given != "application/json" and not _JSON_START.match(body):
        kind, options = parse_options_header(given)
        if (kind == FORM and b"=" in body) or (kind == "multipart/form-data" and body):
            return await run_in_thread(owner, "deliveries", _read_form, kind, options, body)
    return await compute(owner, payload_of, body, lane="deliveries")


def _read_form(kind: str, options: dict[str, str], body: bytes) -> Json:
    try:
        if kind == FORM:
            pairs = _url_encoded(body, _checked_charset(options.get("charset", "utf-8")))
        else:
            pairs = _multipart(body, options.get("boundary", ""))
    except (MultipartError, ValueError, LookupError) as error:
        raise Refusal(f"The body is not valid {kind}: {error}.", "invalid_form") from None
    texts = [pair for pair in pairs if type(pair[1]) is not UploadedFile]
    data.check_size(len(data.encode(group_by_name(texts))), "The form, written as JSON,")
    if (files := len(pairs) - len(texts)) > _MAX_FILES:
        raise TooLarge(f"The body holds {files:,} files; the limit is {_MAX_FILES}.")
    return WithFiles(group_by_name(pairs)) if files else group_by_name(pairs)


def _checked_charset(charset: str) -> str:
    """Python also has codecs that are no character sets, some of them very slow."""
    if not _CHARSET.fullmatch(charset.lower()):
        raise ValueError(f"the charset {charset[:40]!r} is not supported")
    return charset


def _url_encoded(body: bytes, charset: str) -> list[tuple[str, Json]]:
    return parse_qsl(
        body.decode(charset), True, encoding=charset, errors="strict", max_num_fields=_MAX_FIELDS
    )


def _multipart(body: bytes, boundary: str) -> list[tuple[str, Json]]:
    room = data.MAX_BYTES
    parts = MultipartParser(
        BytesIO(body), boundary, part_limit=_MAX_FIELDS, spool_limit=room, memory_limit=room
    )
    return [(part.name, _part(part)) for part in parts]


def _part(part: MultipartPart) -> Json:
    if part.filename is None:
        return part.raw.decode(_checked_charset(part.charset))
    # A browser sends a file field that was left empty as a part with no name and no content.
    return UploadedFile(part.filename, part.raw) if part.filename or part.size else None

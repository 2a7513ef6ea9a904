"""Users' regular expressions. RE2 matches in linear time, whatever the pattern."""

import re
from collections.abc import Iterator
from functools import lru_cache
from time import thread_time_ns
from typing import Any

import re2

from headrace.base.data import Json
from headrace.engine.expressions.env import Env

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 1 << 20
_DOT = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\.)", re.DOTALL)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    try:
        return re2.compile(pattern, _OPTIONS)
    except re2.error as error:
        raise ValueError(
            f"the pattern is not valid: {error.args[0].decode(errors='replace')[:200]}"
        ) from None


def pattern_for(env: Env, pattern: str, text: str) -> Any:
    """Compile a pattern, and charge for one pass over `text`."""
    if len(pattern) > 1000:
        raise ValueError("the pattern is longer than the limit of 1,000 characters")
    began = thread_time_ns()
    try:
        compiled = _compiled(pattern)
    finally:
        env.spend_time(began)
    env.spend(len(text) * max(compiled.programsize, 8) >> 7)
    return compiled


def matches_in(env: Env, pattern: str, text: str) -> Iterator[Any]:
    """Yield every match, charging the time of each search."""
    found = pattern_for(env, pattern, text).finditer(text)
    began = thread_time_ns()
    for match in found:
        yield match
        began = env.spend_time(began)


def jsonpath_match(env: Env, text: Json, pattern: Json, whole: bool) -> bool:
    """JSONPath's match() and search(): anything that is not text and a pattern is no match."""
    if type(text) is not str or type(pattern) is not str or len(pattern) > 1000:
        return False
    env.spend(len(pattern) >> 1)
    # RFC 9485's dot leaves out the carriage return too.
    pattern = _DOT.sub(lambda found: r"[^\n\r]" if found[1] else found[0], pattern)
    try:
        compiled = pattern_for(env, pattern, text)
    except ValueError:
        return False
    return (compiled.fullmatch if whole else compiled.search)(text) is not None

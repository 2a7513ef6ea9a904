"""Finds text in the titles and errors of runs through their trigram index.

The index holds the terms that the SQL function `run_search_terms` gives a run: every three
characters in a row, its Solution and flow, and the first few digits of its id. Ids sort by time,
so those digits name the stretches of time that the run is in. The index gives its hits in no
order, so a search asks for one stretch at a time, newest first, and splits any that has too many.
"""

from itertools import product
from typing import Any
from uuid import UUID

from headrace.base.database import Executor
from headrace.features.monitoring import run_queries
from headrace.features.monitoring.run_filters import cases_of
from headrace.features.monitoring.run_queries import Chunk, Shape

_PREFIXES = (5, 6, 7, 8)
"""Digits of an id: stretches of about 3 days, 5 hours, 17 minutes and 1 minute."""
_MAX_HITS = 1000


def _trigram_terms(text: str) -> list[str]:
    """The index has ASCII in lower case, and other letters as they were written. An error is
    indexed as JSON, so characters that JSON escapes are left to the check of each hit."""
    stride = min(3, 1 + len(text) // 32)
    terms = set()
    for start in {*range(0, len(text) - 2, stride), max(0, len(text) - 3)}:
        trigram = text[start : start + 3]
        if len(trigram) == 3 and not any(char < " " or char in '"\\' for char in trigram):
            cases = ({c.lower() if c.isascii() else c for c in cases_of(char)} for char in trigram)
            spellings = ("".join(each).replace("'", "''") for each in product(*cases))
            terms.add("(" + "|".join(f"'{each}'" for each in spellings) + ")")
    return sorted(terms)


class TextSearch:
    """The state of one search, which goes backwards in time."""

    def __init__(self, text: str, owner_id: str) -> None:
        self._terms = " & ".join([f"'{owner_id}'", *_trigram_terms(text)])
        self._overfull: set[str] = set()
        self._steps = 0

    async def next_chunk(self, on: Executor, shape: Shape, values: dict[str, Any]) -> Chunk:
        rows = await run_queries.candidates(shape).using(on, values | {"chunk": 1})
        if not rows:
            return Chunk([], "", False)
        newest = rows[0][0]
        # Short stretches come first: a common text fills its page from those.
        self._steps += 1
        prefixes = (newest[:digits] for digits in _PREFIXES[-self._steps :])
        prefix = next((each for each in prefixes if each not in self._overfull), None)
        if prefix is None:
            return await run_queries.next_chunk(on, shape, values)
        parameters = values | {"stretch": prefix, "terms": self._terms, "most": _MAX_HITS}
        hits, ids = (await run_queries.indexed(shape).using(on, parameters))[0]
        if hits == _MAX_HITS:
            self._overfull.add(prefix)
            return Chunk([], values["before"], True)
        return Chunk(ids, str(UUID(prefix.ljust(32, "0"))), True)

"""The type of a State key, for the step and the API. `Space.resolve` trims it."""

from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.engine.declarations.fields import Text


def _printable(key: str) -> str:
    if any(character < " " for character in key):
        raise ValueError("A key cannot hold a line break or control character")
    return key


StateKey = Annotated[Text, Field(min_length=1, max_length=200), AfterValidator(_printable)]

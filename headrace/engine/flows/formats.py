"""Format versions of stored documents, and the upgrades from each to the next.

A document says `format: N`. Without that key its format is 1, in every release. What is stored is
never rewritten: it is upgraded whenever it is loaded.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, StrictInt

from headrace.base.data import Json

Upgrade: TypeAlias = Callable[[dict[str, Json]], dict[str, Json]]
"""Gives a new document that behaves as the old one did. A draft may have any shape, so an upgrade
passes over what it does not recognise."""


@dataclass(eq=False)
class Format:
    upgrades: list[Upgrade] = field(default_factory=list)
    """The first leads from format 1 to format 2. A released one never changes."""

    @property
    def current(self) -> int:
        return len(self.upgrades) + 1

    def upgraded(self, document: Json) -> Json:
        """Upgrade a document of an older format. Anything else is returned unchanged."""
        number = document.get("format", 1) if type(document) is dict else None
        if type(number) is not int or not 1 <= number < self.current:
            return document
        for upgrade in self.upgrades[number - 1 :]:
            document = upgrade(document)
        return self.marked(document)

    def marked(self, document: dict[str, Json]) -> dict[str, Json]:
        """Add the `format` key to a document that is written in the current format."""
        return document | {"format": self.current} if self.upgrades else document

    def checked(self, number: int) -> int:
        if number > self.current:
            raise ValueError(f"Format {number} needs a newer release of Headrace")
        return number


FLOW_FORMAT = Format()
FlowFormat = Annotated[StrictInt, Field(ge=1), AfterValidator(FLOW_FORMAT.checked)]

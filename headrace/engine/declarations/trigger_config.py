"""The base class of every trigger's config. A trigger overrides what applies to it."""

from collections.abc import Iterator
from typing import ClassVar

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.inputs import Input


class TriggerConfig(Config):
    default_limit: ClassVar[int | None] = None
    """How many runs may execute at once, unless the flow sets `max_concurrent`."""
    needs_enabling: ClassVar[bool] = True
    """False if the flow starts as usual while it is disabled."""

    @property
    def payload_fields(self) -> list[Input]:
        """The payload's typed fields, which are validated before a run is created."""
        return []

    @property
    def topic(self) -> str | None:
        """What it listens to in its Solution: `event:<name>` or `flow:<slug>`."""
        return None

    def times_after(self, moment: float) -> Iterator[float]:
        """The planned times after `moment`, in order."""
        return iter(())

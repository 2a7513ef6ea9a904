from typing import Annotated

from pydantic import Field

from headrace.engine.sdk import WHOLE, FlowSlug, TriggerConfig, trigger


@trigger("linked", icon="link", title="Linked flow", example={"parent": "import-orders"})
class Linked(TriggerConfig):
    """Starts after another flow has succeeded, with that flow's output."""

    parent: FlowSlug
    """The flow to follow."""
    order: Annotated[int, Field(ge=0, le=1_000_000), WHOLE] = 0
    """Among the flows that follow the same parent, a higher number waits until the lower ones
    have ended. Equal numbers start together."""

    @property
    def topic(self) -> str:
        return f"flow:{self.parent}"

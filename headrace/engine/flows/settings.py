"""A flow's settings."""

from typing import Literal, TypeAlias, get_args

from pydantic import StrictBool

from headrace.engine.fields import Config

Priority: TypeAlias = Literal["highest", "high", "regular", "low", "lowest"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


class Settings(Config):
    priority: Priority = "regular"
    """Ranks this flow's queued runs among the tenant's."""
    use_queued_time: StrictBool = True
    """Whether `now()` is the time the run was queued, not the present."""
    remove_failed_payloads: StrictBool = False
    """Set a failed Loop item aside and go on with the rest."""

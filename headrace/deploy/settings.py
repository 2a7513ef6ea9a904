"""Settings, from HEADRACE_* environment variables."""

import os
import sys
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


def _default_data() -> Path:
    as_root = os.geteuid() == 0 and sys.platform == "linux"
    return Path("/var/lib/headrace") if as_root else user_data_path("headrace")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HEADRACE_", env_ignore_empty=True)

    data: Path = Field(default_factory=_default_data)
    database_url: str = ""
    redis_url: str = ""
    secret_key: str = ""
    base_url: str = Field("", pattern=r"^(https?://[^/\s]+/?)?$")
    allow_hosts: str = ""
    slots: int = Field(256, ge=0)
    """How many runs a process executes at once."""
    database_connections: int = Field(10, ge=2)
    """For each process, on the run path."""

    def export(self) -> None:
        """Pass these settings on to the processes that this one starts."""
        os.environ.update({f"HEADRACE_{k.upper()}": str(v) for k, v in self.model_dump().items()})

"""What one process shares between all tenants."""

from dataclasses import dataclass, field
from pathlib import Path

from headrace.tenants.cipher import Cipher
from headrace.tenants.database import Clock, Database
from headrace.tenants.facts.server import FactServer
from headrace.tenants.mail.mailer import Mailer
from headrace.tenants.network import Network
from headrace.tenants.oversight.limits import KnownLimits
from headrace.tenants.rates import Rates


@dataclass(slots=True)
class Platform:
    db: Database
    clock: Clock
    cipher: Cipher
    network: Network
    rates: Rates
    base_url: str
    mail: Mailer
    facts: FactServer
    files: Path
    """Holds the File Stores that are on disk."""
    limits: KnownLimits = field(default_factory=KnownLimits)
    open_sign_up: bool = False

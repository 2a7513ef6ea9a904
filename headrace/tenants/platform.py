"""What one process shares between all tenants."""

from dataclasses import dataclass, field
from pathlib import Path

from headrace.base.cipher import Cipher
from headrace.base.database import Clock, Database
from headrace.base.network import Network
from headrace.features.fact_bases.server import FactServer
from headrace.features.mail.mailer import Mailer
from headrace.tenants.quota_cache import QuotaCache
from headrace.tenants.rate_limits import RateLimiter


@dataclass(slots=True)
class Platform:
    db: Database
    clock: Clock
    cipher: Cipher
    network: Network
    rates: RateLimiter
    base_url: str
    mail: Mailer
    facts: FactServer
    files: Path
    """Holds the File Stores that are on disk."""
    limits: QuotaCache = field(default_factory=QuotaCache)
    open_sign_up: bool = False

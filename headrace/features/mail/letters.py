"""A Letter is an email in the platform's own layout: heading, text, button and footer."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from headrace.base.discovery import PACKAGE_ROOT
from headrace.base.markup import html_to_text
from headrace.base.names import digest
from headrace.features.mail.message import Mail


@cache
def _layout() -> Template:
    loader = FileSystemLoader(PACKAGE_ROOT / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("mail/letter.html")


@dataclass(frozen=True, kw_only=True)
class Letter:
    sender: str = ""
    """The tenant's name."""
    heading: str = ""
    html: str = ""
    """Inserted without escaping."""
    action: str = ""
    """The words on the button."""
    footer: str = ""

    def as_html(self, link: str = "") -> str:
        return _layout().render(letter=self, link=link)

    def to(self, address: str, subject: str, key: str, link: str) -> Mail:
        """Build the mail for one recipient. The same `key` and address give the same Message-ID."""
        action = link and f"{self.action}:\n{link}"
        parts = (self.heading, html_to_text(self.html), action, self.footer)
        message_key = digest(f"{key}/{address}").hex()[:32]
        text = "\n\n".join(filter(None, parts))
        return Mail(message_key, [address], subject, text, self.as_html(link))


def in_utc(moment: float) -> str:
    when = datetime.fromtimestamp(moment, UTC)
    return f"{when.day} {when:%B %Y, %H:%M} UTC"

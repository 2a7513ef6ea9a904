"""Saving, opening and testing Bots."""

from collections.abc import Callable

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid
from headrace.base.names import checked_slug, suggest
from headrace.base.network.guard import NetworkError
from headrace.base.scrubbing import Scrubber
from headrace.features.bots.services import SERVICES, Service, refusal
from headrace.features.bots.tables import Bot
from headrace.tenants.connections.store import needed_again, tried
from headrace.tenants.scope import Scope


def service_named(name: Json) -> type[Service]:
    if type(name) is not str or name not in SERVICES:
        message = f"kind: This must be one of {', '.join(SERVICES)}.{suggest(str(name), SERVICES)}"
        raise Invalid(message, "unknown_kind")
    return SERVICES[name]


def _credentials(scope: Scope, row: Bot) -> dict[str, str]:
    return dict(data.decode(scope.platform.cipher.open(row.sealed)))


async def save_bot(
    scope: Scope,
    slug: str,
    given: dict[str, Json],
    check: Callable[[type[Service], Json], Service],
    new: bool = False,
) -> None:
    """Create or replace; with `new`, only create. A credential that `given` leaves out is kept,
    as long as it would go where it went before."""
    given = dict(given)
    service = service_named(given.pop("kind", None))
    async with scope.session() as session:
        await scope.take_turn(session, Bot)
        row = await scope.find(session, Bot, checked_slug(slug), lock=True)
        if row and (new or row.type != service.kind):
            title = SERVICES[row.type].title
            raise Conflict(f"There is already a {title} Bot '{slug}'.", "slug_taken")
        stored = _credentials(scope, row) if row else {}
        settings = check(service, stored | given)
        public, kept = settings.public(), sorted(stored.keys() - given.keys())
        if row and kept and public.get("url") != data.decode(row.settings).get("url"):
            raise needed_again(kept)
        row = row or Bot(solution_id=scope.solution.id, slug=slug, type=service.kind)
        credentials = {place[0]: secret for place, secret in settings.credentials()}
        row.sealed = scope.platform.cipher.seal(data.to_text(credentials))
        row.settings, row.edited_by = data.encode(public), scope.actor
        row.edited_at = scope.platform.clock.after()
        session.add(row)


def open_bot(scope: Scope, row: Bot, scrubber: Scrubber) -> Service:
    whole = data.decode(row.settings) | _credentials(scope, row)
    service = SERVICES[row.type].model_validate(whole)
    scrubber.add(*service.secrets())
    return service


async def try_bot(scope: Scope, slug: str) -> tuple[bool, str]:
    """Whether it works, and what was found."""
    service = open_bot(scope, await scope.read(Bot, slug), scrubber := Scrubber())

    async def test() -> str:
        answer = await scope.platform.network.http.exchange(service.probe())
        body = answer.body()[0]
        if words := refusal(service, answer.status, body if type(body) is dict else {}):
            raise NetworkError("bot_refused", words)
        if service.success == "accepted":
            return (
                f"{service.title} accepted a test message. Look in the channel to see if it came."
            )
        return f"{service.title} accepts these credentials."

    return await tried(test(), scrubber)

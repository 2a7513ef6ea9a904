"""A LaunchPad's page for one end user: the endpoints they may start, and their runs."""

from contextlib import suppress
from dataclasses import dataclass
from html import escape

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import Conflict, Forbidden, NotFound
from headrace.base.names import digest, is_id, new_id
from headrace.engine.declarations.inputs import Input
from headrace.engine.declarations.recipients import Button
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import COLUMNS, FROM, WaitOptions, await_run, run_of
from headrace.engine.runs.record import Run
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.starting import start_run
from headrace.features.files.uploads import save_uploads
from headrace.features.forms.content import FormContent
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.endpoint_cache import EndpointCache, LiveEndpoint
from headrace.features.gateway.endpoints import list_endpoints
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.features.gateway.launchpads import LaunchpadInfo, page_path
from headrace.features.identities.sign_ins import EndUser
from headrace.tenants.scope import Scope

_RECENT = 20
_SHORT_WAIT = WaitOptions(0.5, for_response=True)

_RECORD_START = Sql("""
INSERT INTO launchpad_starts (run_id, member_id, endpoint_id) VALUES (:run_id, :member, :endpoint)
ON CONFLICT DO NOTHING
""")
_STARTED_RUNS = Sql(f"""
SELECT {COLUMNS}, r.response, NULL, f.name {FROM}
JOIN launchpad_starts s ON s.run_id = r.id JOIN endpoints e ON e.id = s.endpoint_id
WHERE s.member_id = :member AND r.launchpad_id = :pad AND e.slug = ANY(:slugs)
    AND (:id::uuid IS NULL OR r.id = :id)
ORDER BY s.run_id DESC LIMIT {_RECENT}
""")


@dataclass(frozen=True, slots=True)
class EndpointLink:
    slug: str
    title: str
    description: str


@dataclass(frozen=True, slots=True)
class LaunchpadPage:
    engine: Engine
    scope: Scope
    launchpad: LaunchpadInfo
    user: EndUser

    @property
    def path(self) -> str:
        return page_path(self.scope, self.launchpad.slug)

    @property
    def _caller(self) -> ExternalCaller:
        return ExternalCaller(self.user, self.launchpad)

    async def _allowed_endpoints(self) -> dict[str, Definition]:
        return {
            slug: each
            for slug, each in (await list_endpoints(self.scope)).items()
            if self._caller.may_use(slug, each)
        }

    async def offers(self) -> list[EndpointLink]:
        found = []
        for slug, definition in (await self._allowed_endpoints()).items():
            with suppress(Conflict):
                version = (await self.engine.versions.deployed(self.scope, definition.flow)).version
                name = version.graph.document.name
                found.append(EndpointLink(slug, name, definition.description))
        return sorted(found, key=lambda offer: offer.title.casefold())

    async def endpoint(self, slug: str) -> LiveEndpoint:
        address = (self.scope.tenant.slug, self.scope.solution.slug, slug)
        endpoints = self.engine.platform.service(EndpointCache)
        try:
            return self._caller.admit(await endpoints.load(address))
        except Forbidden as refusal:
            why = "" if self.user.tagged else " Your access could not be checked. Sign in again."
            raise Forbidden(refusal.message + why, refusal.code) from None

    async def start(self, endpoint: LiveEndpoint, values: dict[str, Json], form_nonce: str) -> str:
        """Start a run and return its id. `form_nonce` identifies the rendered form, so that
        submitting it twice starts one run."""
        engine, target, definition = self.engine, endpoint.target, endpoint.definition
        rate, prefix = definition.rate_limit, f"{endpoint.id}/{self.launchpad.id}/{self.user.id}/"
        await engine.platform.rates.spend(endpoint.id, rate.calls, rate.per)
        prefix += form_nonce or new_id()
        values = await save_uploads(engine, target.version.scope, values, prefix)
        params = {name: data.to_text(values[name]) for name in definition.parameters}
        request = {"method": definition.method, "headers": {}, "query": {}, "params": params}
        payload = {each.name: values[each.name] for each in target.version.trigger.payload_fields}
        key = digest(prefix + data.encode(values).decode()).hex()
        run_request = RunRequest("gateway", payload, self._caller.context(endpoint, request), key)
        run = await start_run(engine, target, run_request, WaitOptions())
        await _RECORD_START.all(
            engine.platform.db.pool, run_id=run.id, member=self.user.id, endpoint=endpoint.id
        )
        return (await await_run(engine, self.scope, run.id, _SHORT_WAIT)).id

    async def started(self, only: str | None = None) -> list[tuple[str, Run]]:
        """The user's latest runs of endpoints that they may still use, with the flows' names."""
        slugs = list(await self._allowed_endpoints())
        params = {"member": self.user.id, "pad": self.launchpad.id}
        rows = await _STARTED_RUNS.all(self.engine.platform.db.pool, slugs=slugs, id=only, **params)
        return [(row["name"], run_of(self.scope, row[:-1])) for row in rows]

    async def run(self, run_id: str) -> tuple[str, Run]:
        if not (found := is_id(run_id) and await self.started(run_id)):
            raise NotFound("You have started nothing at this address.")
        return found[0]


def start_form(endpoint: LiveEndpoint) -> FormContent:
    """Asks for the path's parameters and the flow's inputs."""
    version, definition = endpoint.target.version, endpoint.definition
    fields = {name: Input(name=name, required=True) for name in definition.parameters}
    for each in version.trigger.payload_fields:
        needed = each.name in fields
        fields[each.name] = each.model_copy(update={"required": True}) if needed else each
    words = definition.description
    html, start = words and f"<p>{escape(words)}</p>", Button(name="start", label="Start")
    return FormContent(version.graph.document.name, html, list(fields.values()), [start])

"""The first alert of a kind goes at once; those that follow it go as one digest."""

import msgspec

from headrace.engine.alerts import mails
from headrace.engine.flows.versions import Version
from headrace.engine.runs.record import Run
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql, Transaction

_FIRST_WINDOW, _LONGEST_WINDOW = 300, 3600
_SAMPLES = 10

_JOIN = Sql(f"""
INSERT INTO alert_bursts AS b (flow_id, kind, due_at, seconds, count, samples)
VALUES (:flow_id, :kind, clock_now() + interval '{_FIRST_WINDOW} s', {_FIRST_WINDOW}, 0, '{{}}')
ON CONFLICT (flow_id, kind) DO UPDATE SET count = b.count + 1,
    samples = CASE WHEN b.count < {_SAMPLES} THEN b.samples || :sample::text ELSE b.samples END
RETURNING count
""")
# A burst that goes on is reported less and less often. A window with nothing in it ends it.
_CLOSE_WINDOWS = Sql(f"""
WITH due AS MATERIALIZED (
    SELECT *, least(seconds * 3, {_LONGEST_WINDOW}) AS next FROM alert_bursts
    WHERE due_at <= clock_now() ORDER BY due_at LIMIT 100 FOR UPDATE SKIP LOCKED
), over AS (
    DELETE FROM alert_bursts b USING due
    WHERE (b.flow_id, b.kind) = (due.flow_id, due.kind) AND due.count = 0
)
UPDATE alert_bursts b
SET count = 0, samples = '{{}}', seconds = next, due_at = clock_now() + next * interval '1 s'
FROM due JOIN flows f ON f.id = due.flow_id
WHERE (b.flow_id, b.kind) = (due.flow_id, due.kind) AND due.count > 0
RETURNING f.deployed_id, due.kind, due.count, due.samples
""")


async def alert(engine: Engine, tx: Transaction, version: Version, run: Run) -> None:
    kind, sample = mails.UNRESOLVED if run.unresolved else run.status, mails.Sample.of(run)
    encoded = msgspec.json.encode(sample).decode()
    ((gathered,),) = await _JOIN.all(tx, flow_id=version.flow_id, kind=kind, sample=encoded)
    if not gathered:
        await mails.post_first(tx, (await engine.versions.like(version)).version, kind, sample)


async def post_digests(engine: Engine, tx: Transaction) -> None:
    for deployed_id, kind, count, samples in await _CLOSE_WINDOWS.all(tx):
        runs = [msgspec.json.decode(each, type=mails.Sample) for each in samples]
        await mails.post_digest(tx, await engine.versions.get(deployed_id), kind, count, runs)

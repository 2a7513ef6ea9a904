"""The first alert of a kind goes at once; those that follow it go as one digest."""

import msgspec

from headrace.engine.alerts import mails
from headrace.engine.flows.versions import Version
from headrace.engine.runs.record import Run
from headrace.engine.runtime import Engine
from headrace.tenants.batches import Batch
from headrace.tenants.database import Row, Sql, Transaction

_FIRST_WINDOW, _LONGEST_WINDOW = 300, 3600
_SAMPLES = 10
_DIGESTS = Batch("The digest of flow")

_JOIN = Sql(f"""
INSERT INTO alert_bursts AS b (flow_id, kind, due_at, seconds, count, samples)
VALUES (:flow_id, :kind, clock_now() + interval '{_FIRST_WINDOW} s', {_FIRST_WINDOW}, 0, '{{}}')
ON CONFLICT (flow_id, kind) DO UPDATE SET count = b.count + 1,
    samples = CASE WHEN b.count < {_SAMPLES} THEN b.samples || :sample::text ELSE b.samples END
RETURNING count
""")
_DUE = Sql("""
SELECT flow_id || ' ' || kind AS key, flow_id, kind, count, samples,
       (SELECT deployed_id FROM flows WHERE id = flow_id)
FROM alert_bursts WHERE due_at <= clock_now() AND flow_id || ' ' || kind <> ALL(:skip::text[])
ORDER BY due_at LIMIT 100 FOR UPDATE SKIP LOCKED
""")
_NEXT_SECONDS = f"least(seconds * 3, {_LONGEST_WINDOW})"
_NEXT_WINDOW = Sql(f"""
UPDATE alert_bursts SET count = 0, samples = '{{}}', seconds = {_NEXT_SECONDS},
    due_at = clock_now() + {_NEXT_SECONDS} * interval '1 s'
WHERE flow_id = :flow_id AND kind = :kind
""")
_END = Sql("DELETE FROM alert_bursts WHERE flow_id = :flow_id AND kind = :kind")


async def alert(engine: Engine, tx: Transaction, version: Version, run: Run) -> None:
    kind, sample = mails.UNRESOLVED if run.unresolved else run.status, mails.Sample.of(run)
    encoded = msgspec.json.encode(sample).decode()
    ((gathered,),) = await _JOIN.all(tx, flow_id=version.flow_id, kind=kind, sample=encoded)
    if not gathered:
        await mails.post_first(tx, (await engine.versions.like(version)).version, kind, sample)


async def post_digests(engine: Engine, tx: Transaction) -> None:
    """A burst that goes on is reported less and less often. A window with nothing in it ends it."""

    async def close_window(burst: Row) -> None:
        await (_NEXT_WINDOW if burst["count"] else _END).all(tx, **burst)
        if burst["count"]:
            runs = [msgspec.json.decode(each, type=mails.Sample) for each in burst["samples"]]
            version = await engine.versions.get(burst["deployed_id"])
            await mails.post_digest(tx, version, burst["kind"], burst["count"], runs)

    due = await _DUE.all(tx, skip=_DIGESTS.backing_off())
    await _DIGESTS.each({burst["key"]: burst for burst in due}, close_window, tx)

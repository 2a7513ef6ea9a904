"""A long past for a flow, written straight into the database."""

from tests.support.waiting import until

_COPIES = """
WITH made AS (
    INSERT INTO runs (id, solution_id, flow_id, version_id, queued_at, started_at, ended_at,
                      trigger, title, status, error, progress, context, payload)
    SELECT (lpad(to_hex((date_part('epoch', at) * 1000)::bigint), 12, '0') || '7000'
            || left(md5(n::text || r.id), 16))::uuid,
           solution_id, flow_id, version_id, at, at + n % 7 * interval '3 ms',
           at + (20 + 30 * power(random() + 0.6, 6)) * interval '1 ms',
           CASE WHEN n % 1000 = 1 THEN 'schedule' ELSE trigger END,
           title || ' ' || n || CASE WHEN n > $2 / 2 THEN ' (Ülker)' ELSE ' (Acme)' END,
           CASE WHEN n % 50 = 0 THEN 'error' WHEN n % 37 = 0 THEN 'warning' ELSE status END,
           CASE WHEN n % 50 = 0 THEN convert_to(format(
               '{"code":"http_error","message":"The server answered %s to call %s."}',
               CASE WHEN n > $2 / 2 THEN '502 Bad Gateway' ELSE '503' END, n), 'UTF8') END,
           progress, context,
           convert_to(json_build_object('order', 'order-' || n || '-',
                                        'note', repeat(md5(n::text), 6))::text, 'UTF8')
    FROM runs r, generate_series($2::int, 1, -1) n,
         LATERAL (SELECT queued_at - (n + $2 / 400.0 * sin(n * 300.0 / $2)) * $3::float / $2
                                     * interval '1 day') t (at)
    WHERE r.id = $1::uuid RETURNING id
)
INSERT INTO uncounted_runs SELECT id FROM made
"""


def add_history(site, run, count, days):
    """Copies of a run, with no trail. One in 50 has failed; one in 1,000 was scheduled.

    They are numbered from the newest. If the run has a title, each copy adds its number and a
    customer. The older half has another customer, and another error, than the newer half.
    """
    site.sql(_COPIES, run["id"], count, days)


def counted(site, seconds=20):
    until(lambda: not site.sql("SELECT FROM uncounted_runs LIMIT 1"), seconds)

"""Index the short ids, titles and errors of runs."""

import sqlalchemy as sa
from alembic import op

revision = "5d1c7be04a92"
down_revision = "a9083483a1c2"

# An error is stored as JSON. This is its code, message and step, one to a line, still escaped.
_ERROR_TEXT = r"""
CREATE FUNCTION run_error_text(error bytea) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
RETURN left(regexp_replace(
    convert_from(error, 'UTF8'),
    '^[{]"code":"|","message":"|","step":null[}]$|","step":"|"[}]$', E'\n', 'g'), 2000)
"""
# pg_trgm needs rights that Headrace may lack, and skips all but ASCII under the C locale.
_SEARCH_TERMS = """
CREATE FUNCTION run_search_terms(id uuid, solution_id uuid, flow_id uuid, title text, error text)
RETURNS tsvector IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql COST 10000 AS $$
DECLARE
    letters text[] := string_to_array(lower(concat(title, error) COLLATE "C"), NULL);
    terms text[] := ARRAY[solution_id::text, flow_id::text, left(id::text, 5), left(id::text, 6),
                          left(id::text, 7), left(id::text, 8)];
BEGIN
    RETURN array_to_tsvector(terms || ARRAY(
        SELECT first || second || third
        FROM (SELECT unnest(letters), unnest(letters[2:]), unnest(letters[3:]))
            AS trigrams (first, second, third)
        WHERE third IS NOT NULL));
END $$
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(_ERROR_TEXT)
    op.get_bind().exec_driver_sql(_SEARCH_TERMS)
    op.create_index(
        "runs_short_id_idx", "runs", [sa.text("overlay(uuid_send(id) PLACING '' FROM 4 FOR 9)")]
    )
    op.create_index(
        "runs_text_idx",
        "runs",
        [sa.text("run_search_terms(id, solution_id, flow_id, title, run_error_text(error))")],
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 256},
        postgresql_where=sa.text("title IS NOT NULL OR error IS NOT NULL"),
    )

"""Makes the database refuse a process of an older release that is still running after a migration.

A process puts its schema revision in the `application_name` of its connections; 0.1.0 put none.
The database refuses such a connection's writes, and every statement of it that uses the clock, as
checking a token or a sign-in does. The process takes that for an outage, and answers 503.
"""

from collections.abc import Iterable

FUNCTIONS = "clock_now", "refuse_older_write", "require_current_release"

# IMMUTABLE holds for a connection until the next migration, which replaces all three functions and
# so discards the plans that use them. The check is thus made once, when a statement is planned.
_REQUIRE = """
CREATE OR REPLACE FUNCTION require_current_release() RETURNS boolean
IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('application_name') ~ '^headrace [0-9a-f]{{8}}( ({older}))?$' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            'A newer release of Headrace has upgraded this database. Stop this process.';
    END IF;
    RETURN true;
END $$"""
_CLOCK = """
CREATE OR REPLACE FUNCTION clock_now() RETURNS timestamptz STABLE
RETURN CASE WHEN require_current_release() THEN statement_timestamp() END"""
_REFUSE_WRITE = """
CREATE OR REPLACE FUNCTION refuse_older_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF {schema}.require_current_release() THEN RETURN NULL; END IF;
END $$"""
_TRIGGER = """
CREATE OR REPLACE TRIGGER refuse_older_write BEFORE INSERT OR UPDATE OR DELETE ON "{table}"
FOR EACH STATEMENT EXECUTE FUNCTION refuse_older_write()"""


def refusing_statements(older: Iterable[str], schema: str, tables: Iterable[str]) -> list[str]:
    """The SQL that ends a migration. `older` are the revisions to refuse; `schema` is quoted."""
    return [
        _REQUIRE.format(older="|".join(sorted(older))),
        _CLOCK,
        _REFUSE_WRITE.format(schema=schema),
        *(_TRIGGER.format(table=table) for table in tables),
    ]

"""Looks for ids in every table of the database itself, whatever the code declares."""


def rows_naming(site, ids):
    """The names of the tables that have a row with any of these texts in it."""
    columns = """SELECT table_name, string_agg(format('%I::text', column_name), ', ')
        FROM information_schema.columns WHERE table_schema = 'public' AND data_type <> 'bytea'
        GROUP BY table_name"""
    searches = (
        f"(SELECT '{table}' FROM {table} WHERE concat({texts}) ~ $1 LIMIT 1)"
        for table, texts in site.sql(columns)
    )
    return {row[0] for row in site.sql(" UNION ALL ".join(searches), "|".join(map(str, ids)))}

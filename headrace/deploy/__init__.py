"""The command line, settings, embedded servers, migrations and backups."""

"""Takes a backup while servers run: the platform's database at one instant, then the rest."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import msgspec

from headrace.base.errors import Refusal
from headrace.base.times import iso
from headrace.deploy import private_files
from headrace.deploy.assembly import open_platform
from headrace.deploy.backups import archive as held
from headrace.deploy.backups.archive import Manifest, Programs
from headrace.deploy.settings import Settings
from headrace.features.files.disk import DRAFTS, FilesFolder

_STATE = """
SELECT pg_export_snapshot(), current_schema(), clock_now(), version_num FROM alembic_version
"""


async def take(settings: Settings, path: Path, with_key: bool) -> Manifest:
    programs = await Programs.at(settings.database_url)
    facts = await Programs.at(settings.facts_url) if settings.facts_url else programs
    async with open_platform(settings) as platform, platform.db.pool.acquire() as connection:
        with private_files.writing(path) as file, ZipFile(file, "w") as archive:
            async with connection.transaction(isolation="repeatable_read", readonly=True):
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                ((snapshot, schema, now, revision),) = await connection.fetch(_STATE)
                bases = await connection.fetch(held.FACT_BASES)
                flags = f"--snapshot={snapshot}", f'--schema="{schema}"'
                programs.dump(archive, held.PLATFORM, *flags)
            manifest = Manifest(iso(now), revision, schema, platform.cipher.seal("").decode(), {})
            for base in bases:
                # One tenant's SQL must not keep the others from being backed up.
                try:
                    facts.dump(archive, held.dump_of(base["database"]), dbname=base["database"])
                except Refusal as refusal:
                    manifest.unsaved[base["database"]] = f"{base['name']}: {refusal.message}"
            _add_files(archive, platform.service(FilesFolder).path)
            if with_key:
                archive.writestr(held.KEY, settings.secret_key)
            archive.writestr(held.MANIFEST, msgspec.json.encode(manifest))
    return manifest


def _unless_gone(fault: OSError) -> None:
    if not isinstance(fault, FileNotFoundError):
        raise fault


def _add_files(archive: ZipFile, root: Path) -> None:
    """A file's version is its exact time, which zip cannot hold: it goes in the comment."""
    for folder, below, names in os.walk(root, onerror=_unless_gone):
        if folder == str(root) and DRAFTS in below:
            below.remove(DRAFTS)
        for path in (Path(folder, name) for name in names):
            # A store lists no link, and no name that is not UTF-8.
            if path.is_file() and not path.is_symlink():
                with suppress(FileNotFoundError, UnicodeEncodeError), path.open("rb") as source:
                    entry = ZipInfo((held.FILES + str(path.relative_to(root))).encode().decode())
                    entry.comment = str(os.fstat(source.fileno()).st_mtime_ns).encode()
                    with archive.open(entry, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)

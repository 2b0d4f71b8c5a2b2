"""Shows that a backup can be restored, by restoring it to a scratch database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from memory_platform.archive import loading
from memory_platform.archive.loading import AuditFiles
from memory_platform.archive.manifest import Backup
from memory_platform.audit import keys
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Ledger
from memory_platform.audit.vouching import Evidence
from memory_platform.config import Config
from memory_platform.errors import ServiceError
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import read_every_record, read_streams
from memory_platform.migrations import SCHEMAS, ensure_current
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import Restored
from memory_platform.services.database import Connection, Database, one_row, open_connection


def drill(config: Config, runtime: Runtime, backup: Backup) -> Restored:
    """It leaves the real database and the audit store as they are."""
    loading.check_parts(backup)
    files, streams = AuditFiles.of(backup), backup.manifest.streams
    signed = {saved.id: head for saved in streams if (head := files.head(saved.id))}
    trusted, ledger = TrustedKeys(files.in_folder(keys.FOLDER).values()), Ledger(files.entries())
    damage = [saved.damage for saved in streams if saved.damage and saved.damage.is_genuine(trusted)]
    evidence = Evidence(ledger, ledger.acknowledgements(trusted))
    with _scratch_database(config, runtime.database) as scratch:
        scratch_runtime = Runtime(scratch, runtime.projectors, runtime.caches)
        with scratch.transaction() as connection:
            loading.load_logs(connection, scratch_runtime, backup, signed, trusted, damage)
            failures = loading.project_all(connection, scratch_runtime, streams)
        with scratch.snapshot() as connection:
            for stream in read_streams(connection):
                check = ChainCheck(stream, evidence=evidence).run(read_every_record(connection, stream.id))
                if fault := check.first_fault():
                    failures.append(f"The log of {stream.id} is wrong at event {fault.seq}.")
    if failures:
        raise ServiceError(f"{backup.address} restores, but not cleanly. {' '.join(failures[:5])}")
    personas = sum(saved.name is not None for saved in streams)
    return Restored(backup.address, personas, sum(saved.head for saved in streams), 0, 0, [])


@contextmanager
def _scratch_database(config: Config, database: Database) -> Iterator[Database]:
    """Its name is fixed, so that what a killed drill left behind is dropped by the next."""
    url = database.url
    with database.transaction() as turn, database.connection() as connection:
        take_turn(turn, "drilling")
        [name] = one_row(connection, "SELECT access.role_name('drill')")
        scratch_url = make_conninfo(url, dbname=name)
        try:
            if _remove(connection, name, scratch_url):
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        except psycopg.errors.InsufficientPrivilege as error:
            raise ServiceError(
                f"A drill needs a scratch database. Have a superuser run: ALTER ROLE {connection.info.user} CREATEDB"
            ) from error
        try:
            with closing(Database(replace(config, database_url=scratch_url), prepare=ensure_current)) as scratch:
                yield scratch
        finally:
            _remove(connection, name, scratch_url)


def _remove(connection: Connection, name: str, url: str) -> bool:
    """Returns False if it could only be emptied: an owner can't end a pooler's or autovacuum's connection to it."""
    try:
        connection.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name)))
    except psycopg.errors.InsufficientPrivilege:
        with open_connection(url) as inside:
            inside.execute(f"DROP SCHEMA IF EXISTS {', '.join(SCHEMAS)} CASCADE")
        return False
    return True

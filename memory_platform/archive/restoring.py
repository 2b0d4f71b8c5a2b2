"""Restoring a backup, in one transaction: save what is here, load it, start new epochs, and apply the ledger.

A drill shows that a backup can be restored, by restoring it to a scratch database.
"""

from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from memory_platform.access.grants import restore_logins, revoke_again
from memory_platform.access.tokens import restore_tokens
from memory_platform.archive import loading
from memory_platform.archive.backups import BackupWriter, Destination
from memory_platform.archive.loading import AuditFiles
from memory_platform.archive.manifest import REPLACED, Backup, copy_ledger, later_entries
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.acknowledgement import mend_stream
from memory_platform.audit.chain_check import ChainCheck, OutsideEvidence
from memory_platform.audit.heads import KnownExtent, SignedHead, start_epoch
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.audit.ledger import Acknowledgement, Ledger, note_backup_store
from memory_platform.audit.verifying import LogFinding, LogVerifier
from memory_platform.config import Config
from memory_platform.erasure.forgetting import LEDGER_REASON, apply_ledger, undone_in
from memory_platform.errors import ServiceError
from memory_platform.log.erasure import log_erasure, note_unscrubbed
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import hash_at, read_every_record, read_streams
from memory_platform.migrations import SCHEMAS, ensure_current
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import Restored, label
from memory_platform.services.database import Connection, Database, one_row, open_connection
from memory_platform.services.storage import Store


@dataclass(frozen=True)
class Replaced:
    # None if the database held no persona and no template.
    path: str | None = None
    notes: list[str] = field(default_factory=list)


@contextmanager
def backed_up_first(
    connection: Connection, runtime: Runtime, audit_store: Store, signer: Signer, destination: Destination
) -> Iterator[Replaced]:
    """The caller has shut writers out. If the block fails, nothing was replaced, and the backup is removed."""
    if not connection.execute("SELECT FROM log.event WHERE persona > %s LIMIT 1", [SYSTEM]).rowcount:
        yield Replaced()
        return
    try:
        writer = BackupWriter(runtime, audit_store, signer, destination, REPLACED)
        with writer.removed_on_failure(), connection.transaction(force_rollback=True):
            writer.write(connection, _findings(connection, audit_store))
            note_backup_store(audit_store, destination.store)
            copy_ledger(audit_store, destination.store, just_made=writer.address)
    except (OSError, ServiceError) as error:
        raise ServiceError(
            f"Nothing was restored, because what it would replace could not be backed up first: {error} "
            "To keep that backup somewhere else, set MEMORY_PLATFORM_BACKUP_STORE."
        ) from error
    with writer.removed_on_failure():
        yield Replaced(writer.address, writer.notes)


def _findings(connection: Connection, audit_store: Store) -> list[LogFinding]:
    """A log whose row is gone, or names the wrong head, is mended first. Saved as it is, it would lose events."""
    findings = list(LogVerifier(audit_store).findings(connection))
    departing = [finding.stream.id for finding in findings if finding.is_readable and finding.verdict.departs()]
    for persona in departing:
        mend_stream(connection, persona)
    return list(LogVerifier(audit_store).findings(connection)) if departing else findings


def restore(runtime: Runtime, store: Store, signer: Signer, backup: Backup, for_replaced: Destination) -> Restored:
    loading.check_parts(backup)
    files = AuditFiles(later_entries(backup.address) | AuditFiles.of(backup).contents)
    ours = TrustedKeys.published_in(store)
    trusted = TrustedKeys([ours.as_pem(), *files.in_folder(keys.FOLDER).values()])
    saved_entries, streams = files.entries(), backup.manifest.streams
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        signed = _local_heads(store)
        reached = _furthest_reached(connection, signed)
        witnesses, damage = _witnesses(backup, files, signed, ours), _known_damage(backup, signed, ours, trusted)
        with backed_up_first(connection, runtime, store, signer, for_replaced) as replaced:
            entries = [*ledger.read_ledger(store), *saved_entries]
            index = Ledger(entries)
            redacted = loading.load_logs(connection, runtime, backup, witnesses, trusted, damage, index)
            lost = _start_epochs(connection, signer, reached, index.deleted_personas)
            for persona, uids in redacted.items():
                log_erasure(connection, persona, uids, LEDGER_REASON, signer.sign)
            erased = sum(map(len, redacted.values())) + apply_ledger(connection, runtime, store, signer, entries)
            notes = replaced.notes + loading.project_all(connection, runtime, streams)
            notes += restore_logins(connection, backup.manifest.logins, entries)
            restore_tokens(connection, backup.manifest.tokens, entries)
            _take_over(files, store, signer)
            personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored(backup.address, personas, sum(saved.head for saved in streams), lost, erased, notes, replaced.path)


def accept_rollback(runtime: Runtime, store: Store, signer: Signer) -> Restored:
    """Do for a database that was put back by other means what `restore` does after loading."""
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        loading.lock_for_loading(connection)
        streams, entries = read_streams(connection), ledger.read_ledger(store)
        index = ledger.Ledger(entries)
        evidence = OutsideEvidence(index, index.acknowledgements(TrustedKeys.published_in(store)))
        for stream in streams:
            check = ChainCheck(stream, evidence=evidence).run(read_every_record(connection, stream.id))
            if fault := check.first_fault():
                raise ServiceError(
                    f"The log of {label(stream.name, stream.id)} is wrong at event {fault.seq}, which no rollback "
                    f"explains. {fault.problem} Restore a backup, or accept it with: memory-platform acknowledge"
                )
        signer.publish()
        lost = _start_epochs(
            connection, signer, _furthest_reached(connection, _local_heads(store)), index.deleted_personas
        )
        revoke_again(connection, entries)
        restore_tokens(connection, (), entries)
        erased = apply_ledger(connection, runtime, store, signer, entries)
        personas = sum(stream.name is not None for stream in read_streams(connection))
    return Restored("the database as it is", personas, sum(stream.head for stream in streams), lost, erased, [])


def _take_over(files: AuditFiles, store: Store, signer: Signer) -> None:
    signer.publish()
    for folder in (keys.FOLDER, ledger.FOLDER):
        for name, content in files.in_folder(folder).items():
            if store.read(name, 1) is None:
                store.write(name, content)


def _local_heads(store: Store) -> dict[UUID, SignedHead]:
    return heads.read_heads(store, heads.signed_personas(store))[0]


def _witnesses(
    backup: Backup, files: AuditFiles, signed: dict[UUID, SignedHead], ours: TrustedKeys
) -> dict[UUID, SignedHead]:
    """For each log, the head that it must agree with.

    That is the backup's own if a key that we already trust signed it to its end, since it may be of a branch that
    this installation has left. Every installation has a system stream of its own, so ours says nothing of another.
    """
    witnesses = {}
    for saved in backup.manifest.streams:
        own = files.head(saved.id)
        is_vouched = own is not None and own.seq == saved.head and own.is_genuine(ours)
        if head := own if is_vouched or saved.id == SYSTEM else signed.get(saved.id, own):
            witnesses[saved.id] = head
    return witnesses


def _known_damage(
    backup: Backup, signed: dict[UUID, SignedHead], ours: TrustedKeys, trusted: TrustedKeys
) -> list[Acknowledgement]:
    """For a log that we have signed, a key that only the backup brings can't excuse anything."""
    known = []
    for saved in backup.manifest.streams:
        is_ours = saved.id in signed and saved.id != SYSTEM
        if saved.damage and saved.damage.persona == saved.id and saved.damage.is_genuine(ours if is_ours else trusted):
            known.append(saved.damage)
    return known


def _furthest_reached(connection: Connection, signed: dict[UUID, SignedHead]) -> dict[UUID, list[KnownExtent]]:
    reached = {persona: [KnownExtent.by(head)] for persona, head in signed.items()}
    for live in read_streams(connection):
        if live.head:
            reached.setdefault(live.id, []).append(KnownExtent(live.epoch, live.head, live.hash))
    return reached


def _start_epochs(
    connection: Connection, signer: Signer, reached: dict[UUID, list[KnownExtent]], deleted: Set[UUID]
) -> int:
    """In each log that lacks something that was reached. Returns about how many of the personas' events are lost."""
    total = 0
    for persona, known in reached.items():
        if lacking := [each for each in known if hash_at(connection, persona, each.seq) != each.hash]:
            lost = start_epoch(connection, signer, persona, max(lacking), known)
            total += 0 if persona == SYSTEM or persona in deleted else lost
    return total


def drill(config: Config, runtime: Runtime, backup: Backup) -> Restored:
    """It leaves the real database and the audit store as they are. The caller has the turn at "files"."""
    loading.check_parts(backup)
    files, streams = AuditFiles(later_entries(backup.address) | AuditFiles.of(backup).contents), backup.manifest.streams
    signed = {saved.id: head for saved in streams if (head := files.head(saved.id))}
    trusted, ledger = TrustedKeys(files.in_folder(keys.FOLDER).values()), Ledger(files.entries())
    damage = [saved.damage for saved in streams if saved.damage and saved.damage.is_genuine(trusted)]
    evidence = OutsideEvidence(ledger, ledger.acknowledgements(trusted))
    with _scratch_database(config, runtime.database) as scratch:
        scratch_runtime = Runtime(scratch, runtime.projectors, runtime.caches)
        with scratch.transaction() as connection:
            redacted = loading.load_logs(connection, scratch_runtime, backup, signed, trusted, damage, ledger)
            for persona, uids in redacted.items():
                log_erasure(connection, persona, uids, LEDGER_REASON)
            holds_erased = undone_in(connection, files.entries())
            failures = loading.project_all(connection, scratch_runtime, streams)
        with scratch.snapshot() as connection:
            for stream in read_streams(connection):
                check = ChainCheck(stream, evidence=evidence).run(read_every_record(connection, stream.id))
                if fault := check.first_fault():
                    failures.append(f"The log of {stream.id} is wrong at event {fault.seq}.")
    if holds_erased:
        # It has passed through the write-ahead log.
        with runtime.database.connection() as connection:
            note_unscrubbed(connection)
    if failures:
        raise ServiceError(f"{backup.address} restores, but not cleanly. {' '.join(failures[:5])}")
    personas = sum(saved.name is not None for saved in streams)
    return Restored(backup.address, personas, sum(saved.head for saved in streams), 0, 0, [])


@contextmanager
def _scratch_database(config: Config, database: Database) -> Iterator[Database]:
    """Its name is fixed, so that what a killed drill left behind is dropped by the next."""
    url = database.url
    with database.connection() as connection:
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

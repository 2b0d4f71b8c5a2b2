"""Putting a backup's logs in the place of a database's own, checking them on the way in."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from uuid import UUID

import psycopg
from psycopg import sql

from memory_platform.archive.lines import DamagedError, from_lines
from memory_platform.archive.manifest import Backup, SavedStream
from memory_platform.archive.sealing import as_file
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.chain_check import ChainCheck, OutsideEvidence
from memory_platform.audit.heads import DamagedHeadError, SignedHead
from memory_platform.audit.keys import TrustedKeys
from memory_platform.audit.ledger import Acknowledgement, Ledger
from memory_platform.log import read
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import write_records
from memory_platform.projection import cache_rows, checkpoints, folding
from memory_platform.projection.runtime import Runtime
from memory_platform.services.database import Connection

_NOT_FROM_THE_LOG = ["registry", "worker", "seat", "model_use", "unscrubbed"]
_LOG_TABLES = ("body", "event", "stream")
_AUDIT_FILE = re.compile(rf"({heads.FOLDER}|{keys.FOLDER}|{ledger.FOLDER})/[\w-][\w.-]*", re.ASCII)


@dataclass(frozen=True)
class AuditFiles:
    """A backup's copy of the audit store."""

    contents: dict[str, bytes]

    @classmethod
    def of(cls, backup: Backup) -> "AuditFiles":
        try:
            files = [json.loads(line) for line in as_file(backup.parts.read(backup.manifest.audit_files))]
            return cls(
                {each["name"]: each["content"].encode() for each in files if _AUDIT_FILE.fullmatch(each["name"])}
            )
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
            raise DamagedError("its copy of the audit store cannot be read") from None

    def in_folder(self, folder: str) -> dict[str, bytes]:
        return {name: content for name, content in self.contents.items() if name.startswith(f"{folder}/")}

    def entries(self) -> list[ledger.LedgerEntry]:
        return [ledger.parse_entry(content, name) for name, content in self.in_folder(ledger.FOLDER).items()]

    def head(self, persona: UUID) -> SignedHead | None:
        with suppress(KeyError, DamagedHeadError):
            return heads.parse_head(self.contents[heads.file_name(persona)], persona)
        return None


def check_parts(backup: Backup) -> None:
    for chunk in backup.manifest.chunks():
        for part in chunk.parts:
            backup.parts.check(part)


def lock_for_loading(connection: Connection) -> None:
    """Writers and workers wait. Readers go on seeing the old rows until the commit."""
    connection.execute("LOCK log.stream, projection.checkpoint IN EXCLUSIVE MODE")


def load_logs(
    connection: Connection,
    runtime: Runtime,
    backup: Backup,
    signed: dict[UUID, SignedHead],
    trusted: TrustedKeys,
    known_damage: Collection[Acknowledgement],
    erased: Ledger,
) -> dict[UUID, list[UUID]]:
    """A log that departs from a head in `signed` is refused, since checksums alone can be computed again.

    So is any fault but the `known_damage`, which a log had when it was saved. Returns the events whose bodies were
    taken out of the backup because they have been `erased` since.
    """
    damage_of = {each.persona: each for each in known_damage}
    _empty(connection)
    if SYSTEM not in {saved.id for saved in backup.manifest.streams}:
        raise DamagedError("it lacks the system stream")
    redacted = {}
    for saved in backup.manifest.streams:
        damage = damage_of.get(saved.id)
        try:
            redacted[saved.id] = _load_stream(connection, backup, saved, signed.get(saved.id), trusted, damage, erased)
            _load_caches(connection, runtime, backup, saved)
        except (psycopg.IntegrityError, psycopg.DataError):
            raise DamagedError(f"the log of {saved.id} cannot be stored") from None
    return {persona: uids for persona, uids in redacted.items() if uids}


def project_all(connection: Connection, runtime: Runtime, streams: Iterable[SavedStream]) -> list[str]:
    """Returns a note for each projection that fails."""
    notes = []
    for saved in (each for each in streams if each.name is not None):
        head = read.head(connection, saved.id)
        # Applying the ledger may have rebuilt them already.
        locked = checkpoints.lock(connection, saved.id, *runtime.projectors)
        behind = [each for each, checkpoint in zip(runtime.projectors, locked, strict=True) if checkpoint.seq < head]
        for name, failure in folding.rebuild(connection, saved.id, *behind).items():
            notes.append(f'"{name}" of {saved.id} fails at event {failure.seq} ({failure.error}).')
        for cache in runtime.caches:
            # What a restore itself appends holds nothing to cache.
            if checkpoints.lock(connection, saved.id, cache)[0].seq == saved.head:
                checkpoints.move(connection, saved.id, head, cache)
    return notes


def _empty(connection: Connection) -> None:
    projections = connection.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'projection' AND tablename <> ALL(%s)", [_NOT_FROM_THE_LOG]
    ).fetchall()
    for (table,) in projections:
        connection.execute(sql.SQL("DELETE FROM {}").format(sql.Identifier("projection", table)))
    for table in _LOG_TABLES:
        statement = "ALTER TABLE {0} DISABLE TRIGGER USER; DELETE FROM {0}; ALTER TABLE {0} ENABLE TRIGGER USER"
        connection.execute(sql.SQL(statement).format(sql.Identifier("log", table)))


def _load_stream(
    connection: Connection,
    backup: Backup,
    saved: SavedStream,
    signed: SignedHead | None,
    trusted: TrustedKeys,
    damage: Acknowledgement | None,
    erased: Ledger,
) -> list[UUID]:
    connection.execute(
        """
        INSERT INTO log.stream (persona, name, epoch, secret, template_name, template, template_user)
        VALUES (%(id)s, %(name)s, %(epoch)s, decode(%(secret)s, 'hex'), %(template_name)s, %(template)s,
            %(template_user)s)
        """,
        vars(saved),
    )
    erased_since = erased.erased_in(saved.id)
    if damage and (damage.seq, damage.hash) == (saved.head, saved.hash):
        # Its signature fixes the whole log, as a head's would.
        check = ChainCheck(saved.stream, None, OutsideEvidence(acknowledgements=[damage], erased_since=erased_since))
    else:
        is_comparable = signed is not None and signed.epoch == saved.epoch and signed.is_genuine(trusted)
        check = ChainCheck(saved.stream, signed if is_comparable else None, OutsideEvidence(erased_since=erased_since))
    lines = as_file(chain.from_iterable(backup.parts.read(chunk.parts) for chunk in saved.chunks))
    write_records(connection, saved.id, check.passing(from_lines(lines)))
    if fault := check.first_fault(trusted, may_end_early=True):
        raise DamagedError(f"the log of {saved.id} is wrong at event {fault.seq} ({fault.problem[:-1]})")
    return [UUID(bytes=uid) for uid in check.erasure_check.redacted()]


def _load_caches(connection: Connection, runtime: Runtime, backup: Backup, saved: SavedStream) -> None:
    for cache in runtime.caches:
        if (rows := saved.caches.get(cache.name)) and rows.version == cache.version:
            for chunk in rows.chunks:
                cache_rows.load_rows(connection, cache, backup.parts.read(chunk.parts))
            checkpoints.lock(connection, saved.id, cache)
            checkpoints.move(connection, saved.id, rows.seq if rows.variant == cache.variant else 0, cache)

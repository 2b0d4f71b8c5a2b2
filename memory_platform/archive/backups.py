"""Making backups, from one snapshot while writes go on, and retiring old ones.

Each backup is a folder that is whole by itself. What hasn't changed is linked from the one before.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg

from memory_platform.access.grants import read_logins
from memory_platform.access.tokens import read_tokens
from memory_platform.archive import manifest as formats
from memory_platform.archive.lines import DamagedError, as_lines, copying
from memory_platform.archive.manifest import (
    REPLACED,
    SCHEDULED,
    Backup,
    BackupHeader,
    Chunk,
    Manifest,
    SavedCache,
    SavedStream,
)
from memory_platform.archive.sealing import Encryption, Parts
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.keys import Signer
from memory_platform.audit.ledger import Acknowledgement, fingerprint_of, sign_acknowledgement
from memory_platform.audit.verifying import LogFinding, examining, record_alarms
from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.log.records import Stream, hash_at, read_records, read_secret
from memory_platform.projection import cache_rows, checkpoints
from memory_platform.projection.kinds import Cache
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import BackedUp, BackupSummary
from memory_platform.services.database import Connection, one_row
from memory_platform.services.storage import Store

CHUNK_EVENTS = 2_048

_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
# An unfinished folder of this age is no longer being written.
_ABANDONED_AFTER = timedelta(days=2)


@dataclass(frozen=True)
class Destination:
    store: Store
    passphrase: str | None


def write_backup(
    runtime: Runtime, audit_store: Store, signer: Signer, destination: Destination, *, scheduled: bool
) -> BackedUp:
    writer = BackupWriter(runtime, audit_store, signer, destination, SCHEDULED if scheduled else "")
    with writer.removed_on_failure(), examining(runtime.database, audit_store) as (connection, findings):
        record_alarms(audit_store, findings)
        _require_sound(findings)
        return writer.write(connection, findings)


class BackupWriter:
    """Writes one backup's folder."""

    def __init__(
        self, runtime: Runtime, audit_store: Store, signer: Signer, destination: Destination, suffix: str
    ) -> None:
        self._runtime = runtime
        self._audit_store = audit_store
        self._signer = signer
        self._store, passphrase = destination.store, destination.passphrase
        self._created_at = datetime.now(UTC)
        self._folder = self._created_at.strftime(_TIME_FORMAT) + suffix
        self._earlier = earlier = _reusable(self._store, passphrase)
        self._encryption = earlier.header.encryption if earlier else Encryption() if passphrase else None
        cipher = self._encryption.cipher_for(passphrase) if self._encryption and passphrase else None
        self._parts = Parts(self._store, self._folder, cipher)
        self.address = self._store.address(self._folder)
        self.notes: list[str] = []

    @contextmanager
    def removed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(OSError, ServiceError):
                self._store.remove_folder(self._folder)
            raise

    def write(self, connection: Connection, findings: Collection[LogFinding]) -> BackedUp:
        """The logs must be as the findings saw them. A damaged one is saved as it is, with no signed head."""
        self._signer.publish()
        saver = _Saver(connection, self._runtime.caches, self._parts, self._earlier)
        streams = tuple(saved for finding in findings if (saved := self._save(connection, saver, finding)))
        own_heads = [
            heads.sign_head(self._signer, finding.stream, finding.signed)
            for finding in findings
            if finding.stream.head and not finding.verdict.faults
        ]
        head_files = (_line(heads.file_name(head.persona), head.model_dump_json()) for head in own_heads)
        # The ledger is read after the logs, so that it isn't behind them.
        other_files = (line for folder in (keys.FOLDER, ledger.FOLDER) for line in _files(self._audit_store, folder))
        manifest = Manifest(
            created_at=self._created_at,
            streams=streams,
            logins=tuple(read_logins(connection)),
            tokens=tuple(read_tokens(connection)),
            audit_files=self._parts.write([*head_files, *other_files]),
        )
        manifest_parts = self._parts.write([manifest.model_dump_json().encode()])
        header = BackupHeader(created_at=self._created_at, encryption=self._encryption, manifest=manifest_parts)
        self._store.write(f"{self._folder}/{formats.HEADER}", header.model_dump_json().encode())
        named = [*manifest.audit_files, *(part for chunk in manifest.chunks() for part in chunk.parts)]
        # Another installation that shares the store can't tell an unfinished backup from an abandoned one.
        if not {part.sha256 for part in named} <= set(self._store.children(self._folder)):
            raise ServiceError(f"Parts of {self.address} were removed while it was written. Back up again.")
        personas = sum(stream.name is not None for stream in streams)
        events = sum(stream.head for stream in streams)
        return BackedUp(self.address, personas, events, self._parts.written_bytes, self._parts.reused_bytes)

    def _save(self, connection: Connection, saver: "_Saver", finding: LogFinding) -> SavedStream | None:
        faults, acknowledged = finding.verdict
        damage = None
        if faults or acknowledged:
            damage = sign_acknowledgement(self._signer, finding.stream, [*faults, *acknowledged])
        if not faults:
            return saver.save(finding.stream, damage)
        try:
            with connection.transaction():
                saved = saver.save(finding.stream, damage)
        except (psycopg.DataError, psycopg.InternalError, ValueError):
            self.notes.append(f"The log of {finding.name} could not be read, so {self.address} lacks it.")
            return None
        self.notes.append(f"The log of {finding.name} was damaged. {self.address} has what was left of it.")
        return saved


def list_backups(store: Store) -> list[BackupSummary]:
    summaries = []
    for folder in formats.backup_folders(store):
        with suppress(DamagedError):
            header = formats.read_header(store, folder)
            summary = BackupSummary(
                path=store.address(folder),
                created_at=header.created_at,
                encrypted=header.encryption is not None,
                scheduled=folder.endswith(SCHEDULED),
                replaced=folder.endswith(REPLACED),
            )
            summaries.append(summary)
    return summaries


def retire_backups(store: Store, keep: int, acknowledgements: Iterable[Acknowledgement]) -> None:
    """Only scheduled ones: any other stays until someone removes it. 0 keeps them all.

    So does the last from before damage was acknowledged, since no later one has what was lost.
    """
    finished = formats.backup_folders(store)
    cutoff = (datetime.now(UTC) - _ABANDONED_AFTER).strftime(_TIME_FORMAT)
    abandoned = [
        each
        for each in filter(formats.FOLDER_NAME.fullmatch, store.children())
        if each not in finished and each < cutoff
    ]
    scheduled = [folder for folder in finished if folder.endswith(SCHEDULED)]
    old = set(scheduled[:-keep] if keep else ())
    for acknowledgement in acknowledgements:
        moment = datetime.fromisoformat(acknowledgement.signed_at).strftime(_TIME_FORMAT)
        old.discard(max((folder for folder in scheduled if folder < moment), default=""))
    for folder in [*abandoned, *sorted(old)]:
        store.remove_folder(folder)


class _Saver:
    def __init__(self, connection: Connection, caches: Sequence[Cache], parts: Parts, earlier: Backup | None) -> None:
        self._connection = connection
        self._caches = caches
        self._parts = parts
        self._earlier = earlier
        self._known = {chunk.fingerprint: chunk for chunk in earlier.manifest.chunks()} if earlier else {}

    def save(self, stream: Stream, damage: Acknowledgement | None) -> SavedStream:
        connection = self._connection
        spans = [(after, min(stream.head, after + CHUNK_EVENTS)) for after in range(0, stream.head, CHUNK_EVENTS)]
        # Damage doesn't show in a chunk's hash, and a damaged chunk must never be taken over for a sound one.
        flaw = " " + fingerprint_of("damage", *map(str.encode, damage.fingerprints)) if damage else ""
        fingerprints = {span: self._fingerprint(stream, *span) + flaw for span in spans}
        chunks = []
        for span in spans:
            with copying(read_records(connection, stream.id, *span)) as records:
                chunks.append(self._chunk(fingerprints[span], as_lines(records)))
        reached = checkpoints.read_with_head(connection, stream.id)[1]
        caches = {}
        for cache in self._caches:
            if (checkpoint := reached.get(cache.name)) and checkpoint.version == cache.version:
                cached = [
                    self._chunk(
                        f"{fingerprints[span]} {cache.name} {cache.version} {checkpoint.variant} {count}",
                        cache_rows.dump_rows(connection, cache, stream.id, *span),
                    )
                    for span in spans
                    if (count := cache_rows.count_rows(connection, cache, stream.id, *span))
                ]
                caches[cache.name] = SavedCache(
                    version=cache.version, variant=checkpoint.variant, seq=checkpoint.seq, chunks=tuple(cached)
                )
        secret = read_secret(connection, stream.id)
        fields: dict[str, Any] = stream._asdict() | {
            "hash": stream.hash.hex(),
            "secret": secret.hex() if secret else None,
        }
        return SavedStream(**fields, chunks=tuple(chunks), caches=caches, damage=damage)

    def _fingerprint(self, stream: Stream, after: int, through: int) -> str:
        """The chain's hash fixes the events, and the bodies that are left show any erasure."""
        query = "SELECT count(*), sum(seq) FROM log.body WHERE persona = %s AND seq > %s AND seq <= %s"
        bodies, total = one_row(self._connection, query, [stream.id, after, through])
        return f"{after} {(hash_at(self._connection, stream.id, through) or b'').hex()} {bodies} {total}"

    def _chunk(self, fingerprint: str, content: Iterator[bytes]) -> Chunk:
        """`content` is read only if the backup before lacks it."""
        known = self._known.get(fingerprint)
        if known and self._earlier and self._parts.reuse(self._earlier.parts, known.parts):
            return known
        with copying(content):
            return Chunk(fingerprint=fingerprint, parts=self._parts.write(content))


def _reusable(store: Store, passphrase: str | None) -> Backup | None:
    """The latest backup, if it is sound and is sealed as this one will be."""
    for folder in formats.backup_folders(store)[-1:]:
        with suppress(InvalidInputError):
            latest = formats.open_backup(store, folder, passphrase)
            if bool(latest.header.encryption) == bool(passphrase):
                return latest
    return None


def _require_sound(findings: Iterable[LogFinding]) -> None:
    """A backup of a damaged log would only push good ones out."""
    for finding in findings:
        if problem := finding.problem():
            raise ServiceError(
                f"The log of {finding.stream.id} is wrong at event {problem.seq}, so no backup was made. "
                "See: memory-platform verify"
            )


def _files(store: Store, folder: str) -> Iterator[bytes]:
    for name in (f"{folder}/{each}" for each in store.children(folder)):
        yield _line(name, (store.read(name, ledger.MAX_FILE_BYTES) or b"").decode(errors="replace"))


def _line(name: str, content: str) -> bytes:
    return json.dumps({"name": name, "content": content}).encode() + b"\n"

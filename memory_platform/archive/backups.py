"""Making backups, from one snapshot while writes go on, and retiring old ones.

Each backup is a folder that is whole by itself. What hasn't changed is linked from the one before.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from memory_platform.access.grants import read_logins
from memory_platform.access.tokens import read_tokens
from memory_platform.archive import manifest as formats
from memory_platform.archive.lines import DamagedError, as_lines
from memory_platform.archive.manifest import Backup, Chunk, Header, Manifest, SavedCache, SavedStream
from memory_platform.archive.sealing import Encryption, Parts
from memory_platform.audit import heads, keys, ledger
from memory_platform.audit.chain_check import ChainCheck, Fault
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.log.records import Stream, hash_at, read_every_record, read_records, read_secret, read_streams
from memory_platform.projection import cache_rows, checkpoints
from memory_platform.projection.kinds import Cache
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import BackedUp, BackupSummary
from memory_platform.services.database import Connection, one_row
from memory_platform.services.storage import Store

CHUNK_EVENTS = 2_048

_SCHEDULED = "-scheduled"
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
# An unfinished folder of this age is no longer being written.
_ABANDONED_AFTER = timedelta(days=2)


def write_backup(
    runtime: Runtime, audit_store: Store, signer: Signer, store: Store, passphrase: str | None, *, scheduled: bool
) -> BackedUp:
    created_at = datetime.now(UTC)
    folder = created_at.strftime(_TIME_FORMAT) + _SCHEDULED * scheduled
    earlier = _reusable(store, passphrase)
    encryption = earlier.header.encryption if earlier else Encryption() if passphrase else None
    parts = Parts(store, folder, encryption.cipher_for(passphrase) if encryption and passphrase else None)
    try:
        # Heads are read before the snapshot and the ledger after it: none may be ahead of it, and none behind.
        signed, damaged = heads.read_heads(audit_store, heads.signed_personas(audit_store))
        signer.publish()
        trusted = TrustedKeys.published_in(audit_store)
        with runtime.database.snapshot() as connection:
            live = read_streams(connection)
            for stream in live:
                check = ChainCheck(stream, signed.get(stream.id)).run(read_every_record(connection, stream.id))
                _require_sound(stream, (stream.head, "") if stream.id in damaged else check.first_fault(trusted))
            own_heads = [heads.sign_head(signer, stream, signed.get(stream.id)) for stream in live if stream.head]
            saver = _Saver(connection, runtime.caches, parts, earlier)
            streams = tuple(saver.save(stream) for stream in live)
            logins, tokens = tuple(read_logins(connection)), tuple(read_tokens(connection))
        audit_files = (_line(heads.file_name(head.persona), head.model_dump_json()) for head in own_heads)
        saved_files = parts.write(
            [*audit_files, *_files(audit_store, keys.FOLDER), *_files(audit_store, ledger.FOLDER)]
        )
        manifest = Manifest(
            created_at=created_at, streams=streams, logins=logins, tokens=tokens, audit_files=saved_files
        )
        header = Header(
            created_at=created_at, encryption=encryption, manifest=parts.write([manifest.model_dump_json().encode()])
        )
        store.write(f"{folder}/{formats.HEADER}", header.model_dump_json().encode())
    except BaseException:
        with suppress(OSError, ServiceError):
            store.remove_folder(folder)
        raise
    personas = sum(stream.name is not None for stream in streams)
    events = sum(stream.head for stream in streams)
    return BackedUp(store.address(folder), personas, events, parts.written_bytes, parts.reused_bytes)


def list_backups(store: Store) -> list[BackupSummary]:
    summaries = []
    for folder in formats.backup_folders(store):
        with suppress(DamagedError):
            header = formats.read_header(store, folder)
            is_encrypted = header.encryption is not None
            summaries.append(
                BackupSummary(store.address(folder), header.created_at, is_encrypted, _SCHEDULED in folder)
            )
    return summaries


def retire_backups(store: Store, keep: int) -> None:
    """Only scheduled ones: a backup made by hand stays until someone removes it. 0 keeps them all."""
    finished = formats.backup_folders(store)
    cutoff = (datetime.now(UTC) - _ABANDONED_AFTER).strftime(_TIME_FORMAT)
    abandoned = [
        each
        for each in filter(formats.FOLDER_NAME.fullmatch, store.children())
        if each not in finished and each < cutoff
    ]
    scheduled = [folder for folder in finished if folder.endswith(_SCHEDULED)]
    for folder in [*abandoned, *(scheduled[:-keep] if keep else ())]:
        store.remove_folder(folder)


class _Saver:
    def __init__(self, connection: Connection, caches: Sequence[Cache], parts: Parts, earlier: Backup | None) -> None:
        self._connection = connection
        self._caches = caches
        self._parts = parts
        self._earlier = earlier
        self._known = {chunk.fingerprint: chunk for chunk in earlier.manifest.chunks()} if earlier else {}

    def save(self, stream: Stream) -> SavedStream:
        connection = self._connection
        spans = [(after, min(stream.head, after + CHUNK_EVENTS)) for after in range(0, stream.head, CHUNK_EVENTS)]
        fingerprints = {span: self._fingerprint(stream, *span) for span in spans}
        chunks = [
            self._chunk(fingerprints[span], partial(as_lines, read_records(connection, stream.id, *span)))
            for span in spans
        ]
        reached = checkpoints.read_with_head(connection, stream.id)[1]
        caches = {}
        for cache in self._caches:
            if (checkpoint := reached.get(cache.name)) and checkpoint.version == cache.version:
                cached = [
                    self._chunk(
                        f"{fingerprints[span]} {cache.name} {cache.version} {checkpoint.variant} {count}",
                        partial(cache_rows.dump_rows, connection, cache, stream.id, *span),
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
        return SavedStream(**fields, chunks=tuple(chunks), caches=caches)

    def _fingerprint(self, stream: Stream, after: int, through: int) -> str:
        """The chain's hash fixes the events, and the bodies that are left show any erasure."""
        query = "SELECT count(*), sum(seq) FROM log.body WHERE persona = %s AND seq > %s AND seq <= %s"
        bodies, total = one_row(self._connection, query, [stream.id, after, through])
        return f"{after} {(hash_at(self._connection, stream.id, through) or b'').hex()} {bodies} {total}"

    def _chunk(self, fingerprint: str, content: Callable[[], Iterable[bytes]]) -> Chunk:
        known = self._known.get(fingerprint)
        if known and self._earlier and self._parts.reuse(self._earlier.parts, known.parts):
            return known
        return Chunk(fingerprint=fingerprint, parts=self._parts.write(content()))


def _reusable(store: Store, passphrase: str | None) -> Backup | None:
    """The latest backup, if it is sound and is sealed as this one will be."""
    for folder in formats.backup_folders(store)[-1:]:
        with suppress(InvalidInputError):
            latest = formats.open_backup(store, folder, passphrase)
            if bool(latest.header.encryption) == bool(passphrase):
                return latest
    return None


def _require_sound(stream: Stream, fault: Fault | None) -> None:
    """A backup that could never be restored would only push good ones out."""
    if fault:
        raise ServiceError(
            f"The log of {stream.id} is wrong at event {fault[0]}, so no backup was made. See: memory-platform verify"
        )


def _files(store: Store, folder: str) -> Iterator[bytes]:
    for name in (f"{folder}/{each}" for each in store.children(folder)):
        yield _line(name, (store.read(name, ledger.MAX_FILE_BYTES) or b"").decode(errors="replace"))


def _line(name: str, content: str) -> bytes:
    return json.dumps({"name": name, "content": content}).encode() + b"\n"

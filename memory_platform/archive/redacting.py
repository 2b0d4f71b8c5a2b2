"""Rewriting one backup without the bodies, vectors and personas that have been erased since it was made.

The envelopes stay, so its hashes and signatures still hold, and the ledger accounts for what is missing. New parts are
written first, then the header that names them, and only then do the old ones go. So it is whole at every moment.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass, field
from uuid import UUID

from memory_platform.archive import manifest as formats
from memory_platform.archive.lines import as_lines, from_lines
from memory_platform.archive.manifest import Backup, Chunk, SavedCache, SavedStream
from memory_platform.archive.sealing import Parts, StoredPart, as_file
from memory_platform.audit.ledger import LedgerEntry, database_mark
from memory_platform.erasure.echoes import Phrase, distinctive_phrases, repeats
from memory_platform.erasure.reach import text_of
from memory_platform.log.chain import EventRecord, split_uids
from memory_platform.log.event import Event
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import hash_at, moment_of
from memory_platform.log.users import COPY
from memory_platform.projection import cache_rows
from memory_platform.projection.kinds import Cache
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import PersonaForked
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store

_PART_OR_DRAFT = re.compile(r"[0-9a-f]{64}|\..*\.partial")

# What one backup's parts became, so that the others which share them needn't be read, and go on sharing.
Rewritten = dict[tuple[tuple[StoredPart, ...], frozenset[int]], tuple[Parts, tuple[StoredPart, ...]]]


@dataclass
class Redaction:
    """What is to go from one backup."""

    dropped: set[UUID] = field(default_factory=set)
    # The seqs, for each log and each of its chunks' places.
    blanked: dict[UUID, dict[int, set[int]]] = field(default_factory=dict)
    # What was made from erased events on a branch that a restore has left. The ledger doesn't know these yet.
    unlisted: dict[UUID, set[UUID]] = field(default_factory=dict)


def plan(connection: Connection, backup: Backup, entries: Sequence[LedgerEntry], *, is_ours: bool) -> Redaction:
    """Where a backup has the same history as the database, it reads only the chunks with erased events."""
    streams = [saved for saved in backup.manifest.streams if saved.secret]
    redaction = Redaction(dropped=_deleted(streams, entries) if is_ours else set())
    positions = _positions(connection, {uid for entry in entries for uid in entry.uids})
    departed = _departed(connection, streams)
    # Parents come before their users, who have copies of what they hold.
    for saved in sorted(streams, key=lambda saved: saved.template_user is not None):
        own = [entry for entry in entries if entry.uids and entry.erases_in(saved.id)]
        inherited = set()
        if is_ours and saved.id in departed and saved.id not in redaction.dropped and saved.id not in positions:
            inherited = _inherited(backup, saved, entries)
            own += [LedgerEntry(uids=tuple(inherited), chosen=tuple(inherited))] if inherited else []
        if saved.id in redaction.dropped or not own or not (saved.id in departed or saved.id in positions):
            continue
        search = _Search(connection, own, {uid for uids in redaction.unlisted.values() for uid in uids})
        for place, (chunk, after, through) in enumerate(_spans(saved)):
            is_shared = saved.id not in departed or (not inherited and _is_shared(connection, saved, chunk, through))
            if is_shared and not any(after < seq <= through for seq in positions.get(saved.id, ())):
                continue
            if seqs := search.among(list(from_lines(as_file(backup.parts.read(chunk.parts)))), is_shared=is_shared):
                redaction.blanked.setdefault(saved.id, {})[place] = seqs
        if search.unlisted or inherited:
            redaction.unlisted[saved.id] = search.unlisted | inherited
    return redaction


def mark_of(backup: Backup) -> str:
    """That of the database which it was made from."""
    secrets = (saved.secret for saved in backup.manifest.streams if saved.id == SYSTEM)
    return database_mark(bytes.fromhex(next(secrets, None) or ""))


def _deleted(streams: Sequence[SavedStream], entries: Sequence[LedgerEntry]) -> set[UUID]:
    """A persona's users go with it, also those that only this backup knows. A template's personas outlive it."""
    deleted = {persona for entry in entries for persona in entry.deleted_personas}
    parents = {saved.id for saved in streams if saved.id in deleted and saved.name}
    return {saved.id for saved in streams if saved.id in deleted or (saved.template in parents and saved.template_user)}


def _inherited(backup: Backup, saved: SavedStream, entries: Sequence[LedgerEntry]) -> set[UUID]:
    """What a fork that a restore has lost copied from a persona that was then deleted along with its copies."""
    origins = {persona for entry in entries if entry.with_forks for persona in entry.deleted_personas}
    inherited: set[UUID] = set()
    since_last_fork: list[UUID] = []
    for chunk in saved.chunks if origins else ():
        for record in from_lines(as_file(backup.parts.read(chunk.parts))):
            kind = body_class(record.type.decode())
            if record.body and kind is PersonaForked:
                if PersonaForked.model_validate_json(record.body).origin in origins:
                    inherited.update(since_last_fork)
                since_last_fork = []
            if record.body and not kind.IS_BOOKKEEPING:
                since_last_fork.append(UUID(bytes=record.uid))
    return inherited


def _positions(connection: Connection, uids: Collection[UUID]) -> dict[UUID, list[int]]:
    query = """
        SELECT e.persona, array_agg(e.seq)
        FROM unnest(%s::uuid[]) wanted, LATERAL (SELECT persona, seq FROM log.event WHERE uid = wanted OFFSET 0) e
        GROUP BY e.persona
    """
    return dict(connection.execute(query, [list(uids)]).fetchall())


def _departed(connection: Connection, streams: Sequence[SavedStream]) -> set[UUID]:
    """The logs that end on an event which the database doesn't have there."""
    rows = connection.execute(
        """
        SELECT s.persona FROM unnest(%s::uuid[], %s::bigint[], %s::text[]) s (persona, head, hash)
        WHERE s.hash IS DISTINCT FROM (
            SELECT encode(e.hash, 'hex') FROM log.event e WHERE (e.persona, e.seq) = (s.persona, s.head)
        )
        """,
        [[saved.id for saved in streams], [saved.head for saved in streams], [saved.hash for saved in streams]],
    )
    return {persona for (persona,) in rows} | {saved.id for saved in streams if saved.damage}


def _spans(saved: SavedStream) -> Iterator[tuple[Chunk, int, int]]:
    starts = [chunk.after for chunk in saved.chunks]
    return zip(saved.chunks, starts, [*starts[1:], saved.head], strict=False)


def _is_shared(connection: Connection, saved: SavedStream, chunk: Chunk, through: int) -> bool:
    live = hash_at(connection, saved.id, through)
    return saved.damage is None and live is not None and live.hex() == chunk.last_hash


class _Search:
    """Goes through one log in order. An event that the database has was judged there; any other is judged here."""

    def __init__(self, connection: Connection, entries: Sequence[LedgerEntry], gone_elsewhere: Set[UUID]) -> None:
        self.unlisted: set[UUID] = set()
        self._connection = connection
        self._listed = {uid.bytes for entry in entries for uid in entry.uids}
        self._gone = self._listed | {uid.bytes for uid in gone_elsewhere}
        self._chosen = {uid.bytes for entry in entries for uid in entry.chosen}
        self._spared = {uid.bytes for entry in entries for uid in entry.spared}
        self._phrases: set[Phrase] = set()

    def among(self, records: Sequence[EventRecord], *, is_shared: bool) -> set[int]:
        """The seqs of the bodies that go."""
        judged = None if is_shared else self._in_the_database(records)
        seqs = set()
        for record in (each for each in records if each.body is not None):
            if record.uid in self._chosen:
                self._phrases |= distinctive_phrases([_text_of(record)], ())
            if record.uid in self._listed:
                seqs.add(record.seq)
            elif judged is not None and record.uid not in judged and self._follows(record):
                seqs.add(record.seq)
                self._gone.add(record.uid)
                self.unlisted.add(UUID(bytes=record.uid))
        return seqs

    def _follows(self, record: EventRecord) -> bool:
        if not self._gone.isdisjoint(split_uids(record.sources)):
            return True
        if self._gone.isdisjoint(split_uids(record.saw)) or record.uid in self._spared:
            return False
        return record.actor == COPY.encode() or repeats(_text_of(record), self._phrases)

    def _in_the_database(self, records: Sequence[EventRecord]) -> set[bytes]:
        query = """
            SELECT wanted FROM unnest(%s::uuid[]) wanted
            WHERE EXISTS (SELECT FROM log.event WHERE uid = wanted OFFSET 0)
        """
        linking = [UUID(bytes=record.uid) for record in records if record.sources or record.saw]
        return {uid.bytes for (uid,) in self._connection.execute(query, [linking])}


def _text_of(record: EventRecord) -> str:
    at, body = moment_of(record.at_us), (record.body or b"").decode()
    try:
        return text_of(Event(record.seq, UUID(bytes=record.uid), record.type.decode(), at, at, "", [], [], None, body))
    except (json.JSONDecodeError, AttributeError):
        # A damaged log is saved as it is.
        return body


@dataclass
class Redactor:
    """Carries out redactions, for the backups of one store."""

    connection: Connection
    caches: Sequence[Cache]
    store: Store
    _rewritten: Rewritten = field(default_factory=dict)

    def redact(self, folder: str, backup: Backup, redaction: Redaction) -> None:
        manifest, header = backup.manifest, backup.header
        if redaction.dropped or redaction.blanked:
            streams = tuple(
                self._without(backup.parts, saved, redaction.blanked[saved.id])
                if saved.id in redaction.blanked
                else saved
                for saved in manifest.streams
                if saved.id not in redaction.dropped
            )
            manifest = manifest.model_copy(update={"streams": streams})
            header = header.model_copy(update={"manifest": backup.parts.write([manifest.model_dump_json().encode()])})
            self.store.write(f"{folder}/{formats.HEADER}", header.model_dump_json().encode())
        # Also if nothing was left to do, since a crash may have come just before this.
        parts = [
            *header.manifest,
            *manifest.audit_files,
            *(part for chunk in manifest.chunks() for part in chunk.parts),
        ]
        named = {part.sha256 for part in parts}
        self.store.remove_files(folder, lambda name: bool(_PART_OR_DRAFT.fullmatch(name)) and name not in named)

    def _without(self, parts: Parts, saved: SavedStream, blanked: dict[int, set[int]]) -> SavedStream:
        chunks = list(saved.chunks)
        for place, seqs in blanked.items():
            chunks[place] = self._rewrite(parts, chunks[place], seqs, _blanked(parts, chunks[place], seqs))
        by_start = defaultdict(set, {saved.chunks[place].after: seqs for place, seqs in blanked.items()})
        caches = {}
        # Those of another version can't be read, and a restore would leave them out too.
        for cache in self.caches:
            if (rows := saved.caches.get(cache.name)) and rows.version == cache.version:
                caches[cache.name] = self._rows_without(parts, cache, rows, by_start)
        return saved.model_copy(update={"chunks": tuple(chunks), "caches": caches})

    def _rows_without(self, parts: Parts, cache: Cache, rows: SavedCache, by_start: dict[int, set[int]]) -> SavedCache:
        chunks = []
        for chunk in rows.chunks:
            seqs = by_start[chunk.after]
            content = cache_rows.dump_without(self.connection, cache, as_file(parts.read(chunk.parts)), seqs)
            chunks.append(self._rewrite(parts, chunk, seqs, content) if seqs else chunk)
        return rows.model_copy(update={"chunks": tuple(chunks)})

    def _rewrite(self, parts: Parts, chunk: Chunk, seqs: set[int], content: Iterator[bytes]) -> Chunk:
        """`content` is read only if no other backup has had the same done."""
        key = chunk.parts, frozenset(seqs)
        if key not in self._rewritten or not parts.reuse(*self._rewritten[key]):
            self._rewritten[key] = parts, parts.write(content)
        # No later backup finds this fingerprint, so none takes the chunk over.
        return Chunk(fingerprint=f"{chunk.after} {chunk.last_hash} redacted", parts=self._rewritten[key][1])


def _blanked(parts: Parts, chunk: Chunk, seqs: Set[int]) -> Iterator[bytes]:
    for line in as_file(parts.read(chunk.parts)):
        # Each line starts with its seq, and the rest needn't be parsed unless it changes.
        if int(line[len(b'{"seq":') : line.index(b",")]) in seqs:
            yield from as_lines(record._replace(salt=None, body=None) for record in from_lines(io.BytesIO(line)))
        else:
            yield line

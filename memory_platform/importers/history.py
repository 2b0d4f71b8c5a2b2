"""Which events each import logged, so that it can be listed and taken back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append_one
from memory_platform.log.users import COPY
from memory_platform.schemas.events import MessagePerceived, SettingChanged
from memory_platform.schemas.identity import AnchorSet
from memory_platform.schemas.imports import Import, ImportLogged
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.services.database import Connection, one_row

Span = tuple[int, int]

_IMPORTED_TYPES = [MessagePerceived.TYPE, AnchorSet.TYPE, KnowledgeNoted.TYPE]
_CONVERSATIONS_NAMED = 3
# Version 0.1.0 logged this many messages at a time, and its batches followed each other within seconds.
_FULL_BATCH = 1_000
_BETWEEN_BATCHES = timedelta(seconds=30)
_IN_SPANS = """
    unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) span (first, last)
    JOIN log.event e ON e.persona = %(persona)s AND e.seq BETWEEN span.first AND span.last
    JOIN log.body b ON (b.persona, b.seq) = (e.persona, e.seq)
"""


class Recorder:
    """Logs what one import adds. A run that completes an interrupted import goes on under its id."""

    def __init__(self, connection: Connection, persona: UUID, staged: int) -> None:
        self.id: int | None = None
        self._connection = connection
        self._persona = persona
        self._staged = staged
        self._remaining = staged
        latest = {each.id: each for each in _records(connection, persona)}
        self._unfinished = {each.last: id for id, each in latest.items() if each.staged == staged and each.remaining}
        self._latest_passed = 0

    def record_batch(self, results: Sequence[Appended], format: str) -> None:
        self._latest_passed = max([self._latest_passed, *(each.seq for each in results if not each.added)])
        self._remaining -= len(results)
        if added := [each.seq for each in results if each.added]:
            self.record(added[0], added[-1], format)

    def record(self, first: int, last: int, format: str) -> None:
        """Call it in the transaction that logged them."""
        self.id = self.id or self._unfinished.get(self._latest_passed, first)
        body = ImportLogged(
            id=self.id, first=first, last=last, format=format, staged=self._staged, remaining=self._remaining
        )
        append_one(self._connection, self._persona, NewEvent(body))


@dataclass
class _Logged:
    spans: list[Span] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)


def list_imports(connection: Connection, persona: UUID) -> list[Import]:
    """Oldest first. One that has been taken back, or erased whole, is not among them."""
    imports = []
    for id, logged in sorted(_imports(connection, persona).items()):
        logged_at, messages, statements, first_at, last_at, conversations = one_row(
            connection,
            f"""
            WITH named AS (
                SELECT b.body::json ->> 'conversation' AS name, e.type = 'message.perceived' AS is_message, count(*),
                    min(e.seq) AS seq, min(e.recorded_at) AS logged_at, min(e.at) AS first_at, max(e.at) AS last_at
                FROM {_IN_SPANS} WHERE e.type = ANY(%(types)s) GROUP BY 1, 2
            )
            SELECT min(logged_at),
                coalesce(sum(count) FILTER (WHERE is_message), 0)::bigint,
                coalesce(sum(count) FILTER (WHERE NOT is_message), 0)::bigint,
                min(first_at) FILTER (WHERE is_message), max(last_at) FILTER (WHERE is_message),
                (array_agg(name ORDER BY seq) FILTER (WHERE is_message))[:{_CONVERSATIONS_NAMED}]
            FROM named
            """,
            _parameters(persona, logged.spans) | {"types": _IMPORTED_TYPES},
        )
        if logged_at:
            imports.append(
                Import(id, logged_at, logged.formats, messages, statements, first_at, last_at, conversations or [])
            )
    return imports


def events_of(connection: Connection, persona: UUID, ids: Iterable[int]) -> dict[int, UUID]:
    """The uids, by seq, of what these imports logged and nobody has erased."""
    imports = _imports(connection, persona)
    events: dict[int, UUID] = {}
    for id in ids:
        parameters = _parameters(persona, imports.get(id, _Logged()).spans) | {"types": _IMPORTED_TYPES}
        rows = connection.execute(f"SELECT e.seq, e.uid FROM {_IN_SPANS} WHERE e.type = ANY(%(types)s)", parameters)
        own: dict[int, UUID] = dict(rows.fetchall())
        if not own:
            raise NotFoundError(
                f"There is no import {id}, or it has been taken back. List them with: memory-platform imports list"
            )
        events |= own
    # The identity setting that was copied from a card.
    uids = set(events.values())
    for change in read.of_types(connection, persona, [SettingChanged.TYPE]):
        if change.json and not uids.isdisjoint(change.sources):
            events[change.seq] = change.uid
    return events


def _parameters(persona: UUID, spans: Sequence[Span]) -> dict[str, object]:
    return {"persona": persona, "firsts": [first for first, _ in spans], "lasts": [last for _, last in spans]}


def _records(connection: Connection, persona: UUID) -> list[ImportLogged]:
    events = read.of_types(connection, persona, [ImportLogged.TYPE])
    return [record for event in events if (record := event.body(ImportLogged))]


def _imports(connection: Connection, persona: UUID) -> dict[int, _Logged]:
    imports: dict[int, _Logged] = {}
    unrecorded: list[Span] = []
    position = 0
    for record in _records(connection, persona):
        logged = imports.setdefault(record.id, _Logged())
        logged.spans.append((record.first, record.last))
        if record.format not in logged.formats:
            logged.formats.append(record.format)
        unrecorded.append((position + 1, record.first - 1))
        position = record.last
    unrecorded.append((position + 1, read.LAST_SEQ))
    return imports | _unrecorded_imports(connection, persona, unrecorded)


def _unrecorded_imports(connection: Connection, persona: UUID, spans: Sequence[Span]) -> dict[int, _Logged]:
    """History that one login wrote without a pause. In doubt it is cut in two, so that undoing takes no more."""
    batches = connection.execute(
        f"""
        SELECT min(seq), max(seq), actor, recorded_at FROM (
            SELECT e.seq, e.actor, e.recorded_at, e.seq - row_number() OVER (ORDER BY e.seq) AS run
            FROM {_IN_SPANS}
            WHERE e.type = ANY(%(types)s) AND e.key IS NOT NULL AND e.sources = '{{}}' AND e.actor <> %(copy)s
                AND CASE WHEN e.type = 'message.perceived'
                    THEN b.body::jsonb @> '{{"live": false}}' AND NOT b.body::jsonb ? 'relayed'
                    ELSE b.body::jsonb ->> 'origin' ~ '^(card|letta block):' END
        ) history
        GROUP BY run, actor, recorded_at ORDER BY 1
        """,
        _parameters(persona, spans) | {"types": _IMPORTED_TYPES, "copy": COPY},
    )
    imports: dict[int, _Logged] = {}
    logged = _Logged()
    # Of the batch before. An erased message leaves a gap in one.
    actor_before, time_before, start, end = "", None, 0, 0
    for first, last, actor, recorded_at in batches:
        if recorded_at != time_before:
            is_soon = time_before is not None and recorded_at - time_before < _BETWEEN_BATCHES
            # A worker may write between two batches, but after a short one it is likelier that the import was over.
            is_unbroken = first == end + 1 or end - start + 1 >= _FULL_BATCH
            if not (actor == actor_before and is_soon and is_unbroken):
                logged = imports[first] = _Logged()
            start = first
        logged.spans.append((first, last))
        actor_before, time_before, end = actor, recorded_at, last
    return imports

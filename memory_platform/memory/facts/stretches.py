"""Cutting the messages that wait into stretches of talk, each of which takes one call to the model."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.messages import is_live
from memory_platform.memory.text.passages import sentence_spans
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.schemas.facts import ExtractionRequested, FactAdded
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

# Sizes are UTF-8 bytes, by which English and Chinese of the same content are about equally long.
STRETCH_BYTES = 8_000
# For a line's number and speaker, and so that very short lines don't come by the hundred.
_LINE_BYTES = 100
# A stretch with fewer lines runs on into the next scene of the same day, and one with very few into any. Shown
# weeks at once, a model passes over what is no longer true, and then those lines can't be marked.
_FEW_LINES = 20
_VERY_FEW_LINES = 4
_NIGHT = timedelta(hours=8)
# Of a longer message, the middle isn't examined.
MOST_PARTS = 8


class Waiting(NamedTuple):
    conversation: str
    at: datetime
    seq: int
    # Of a long message, counted from 1. Otherwise 0.
    part: int
    live: bool
    bytes: int

    @property
    def subject(self) -> Subject:
        return Subject(self.seq, self.part)


Stretch = Sequence[Waiting]


def parts_of(text: str) -> dict[int, str]:
    """The text to examine, by part. A long paste first loses its repeated lines, as a log has many."""
    if len(text.encode()) > STRETCH_BYTES // 4:
        text = "\n".join(dict.fromkeys(text.splitlines()))
    if len(text.encode()) <= STRETCH_BYTES:
        return {0: text}
    spans: list[tuple[int, int]] = []
    size = STRETCH_BYTES
    for start, end in sentence_spans(text):
        added = len(text[start:end].encode()) + 1
        if size + added > STRETCH_BYTES:
            spans.append((start, end))
            size = 0
        spans[-1], size = (spans[-1][0], end), size + added
    if len(spans) > MOST_PARTS:
        spans = spans[: MOST_PARTS // 2] + spans[-MOST_PARTS // 2 :]
    return {part: text[start:end] for part, (start, end) in enumerate(spans, start=1)}


def waiting_among(events: Iterable[Event], *, live: bool) -> Iterator[Waiting]:
    """Never the persona's own words, nor an imported assistant's: they would echo memories back as new facts.

    Nor hearsay, which is a message with a source.
    """
    for event in events:
        message = event.body(MessagePerceived)
        if message and message.role == "user" and not event.sources:
            for part, text in parts_of(message.text).items():
                size = len(text.encode())
                yield Waiting(message.conversation, message.at, event.seq, part, live, size)


def requested(connection: Connection, persona: UUID, through: int, *, again: bool) -> Iterator[list[Waiting]]:
    """What a request at that position adds, in batches. All of it counts as history, and so waits behind live talk."""
    types = [ExtractionRequested.TYPE, EventRetracted.TYPE, *([FactAdded.TYPE] if again else [])]
    earlier = read.of_types(connection, persona, types, through - 1)
    retracted = {body.seq for event in earlier if (body := event.body(EventRetracted))}
    after = 0 if again else max((event.seq for event in earlier if event.type == ExtractionRequested.TYPE), default=0)
    # What has been forgotten, retracted or corrected must not be learned again.
    fallen = [each for each in earlier if each.type == FactAdded.TYPE and (each.json is None or each.seq in retracted)]
    spared = {uid for event in fallen for uid in event.sources}
    while after < through:
        events, after = read.read_batch(connection, persona, after, through, [MessagePerceived.TYPE])
        standing = (event for event in events if event.seq not in retracted and event.uid not in spared)
        yield list(waiting_among((event for event in standing if again or not is_live(event)), live=False))


def cut_stretches(waiting: Iterable[Waiting], quiet: timedelta) -> list[Stretch]:
    """Each lies in one conversation. They come in the order in which they ended, with live ones last."""
    in_order = sorted(waiting, key=lambda each: (each.live, each))
    runs = groupby(in_order, lambda each: (each.live, each.conversation))
    stretches = [stretch for _, run in runs for stretch in _cut_run(run, quiet)]
    return sorted(stretches, key=lambda stretch: (stretch[-1].live, stretch[-1][1:]))


def _cut_run(run: Iterable[Waiting], quiet: timedelta) -> Iterator[Stretch]:
    stretch: list[Waiting] = []
    size = 0
    for line in run:
        if stretch:
            pause = line.at - stretch[-1].at
            is_new_scene = pause >= quiet and len(stretch) >= (_VERY_FEW_LINES if pause >= _NIGHT else _FEW_LINES)
            if is_new_scene or line.part or stretch[-1].part or size + line.bytes > STRETCH_BYTES:
                yield stretch
                stretch, size = [], 0
        stretch.append(line)
        size += line.bytes + _LINE_BYTES
    yield stretch


def read_stretches(
    connection: Connection,
    persona: UUID,
    settings: Settings,
    *,
    live: bool | None = None,
    among: Collection[Subject] | None = None,
) -> list[Stretch]:
    rows = connection.execute(
        """
        SELECT conversation, at, subject, generation, live, bytes FROM projection.unexamined
        WHERE persona = %s AND live = coalesce(%s, live) AND coalesce(subject = ANY(%s::bigint[]), true)
        """,
        [persona, live, None if among is None else [subject.seq for subject in among]],
    )
    waiting = [each for each in map(Waiting._make, rows) if among is None or each.subject in among]
    return cut_stretches(waiting, timedelta(minutes=settings.scene_quiet_minutes))


def stretches_after(
    connection: Connection, persona: UUID, settings: Settings, request: ExtractionRequested | None
) -> list[Stretch]:
    """What would wait if the request were logged."""
    stretches = [] if request and request.again else read_stretches(connection, persona, settings)
    waiting = [line for stretch in stretches for line in stretch]
    if request:
        for batch in requested(connection, persona, read.head(connection, persona) + 1, again=request.again):
            waiting += batch
    return cut_stretches(waiting, timedelta(minutes=settings.scene_quiet_minutes))


def closed_stretches(stretches: Sequence[Stretch], settings: Settings) -> list[Stretch]:
    """Without the last of each live conversation that may still go on."""
    quiet_since = settings.now() - timedelta(minutes=settings.scene_quiet_minutes)
    last = {stretch[-1].conversation: stretch for stretch in stretches if stretch[-1].live}
    still_open = [stretch for stretch in last.values() if stretch[-1].at > quiet_since]
    return [stretch for stretch in stretches if stretch not in still_open]


def closing_in_s(connection: Connection, persona: UUID, settings: Settings) -> float:
    """The seconds until some stretch is closed, if nothing more is said."""
    if connection.execute(
        "SELECT FROM projection.unexamined WHERE persona = %s AND NOT live LIMIT 1", [persona]
    ).rowcount:
        return 0
    stretches = read_stretches(connection, persona, settings, live=True)
    if not stretches or closed_stretches(stretches, settings):
        return 0
    silence = settings.now() - min(stretch[-1].at for stretch in stretches)
    return max(0, 60 * settings.scene_quiet_minutes - silence.total_seconds())

"""The long view that a context and a waking share: axioms, the ring page, the newest chapter and the current scene."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from uuid import UUID

from memory_platform.memory.axioms import AXIOMS, approved_seqs
from memory_platform.memory.rings.page import HeldWords, PageRow
from memory_platform.memory.rings.projector import LAYER_TYPES, RINGS
from memory_platform.memory.rings.queries import latest_summary_seq, newest_chapter_seq, read_page
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.projection.view import LastingRead, View
from memory_platform.schemas.rings import ChapterEntry, ChapterWritten, ScenesCut, SceneSummarised
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection
from memory_platform.turn.budget import Priority
from memory_platform.turn.phrases import Phrases
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.segments import Candidates, SegmentItem

# Of a chapter's lines, a prompt shows so many on what happened, and so many on what is open.
_HAPPENED_LINES, _OPEN_LINES = 5, 3
# A line counts for this much of what the next one after it would.
_FADING = 0.9
_AXIOMS = LastingRead("axioms", [AXIOMS], AXIOMS.types)
_RINGS = LastingRead("rings", [RINGS], LAYER_TYPES)


@dataclass(frozen=True)
class LongView:
    axioms: list[int]
    page: list[PageRow] = field(default_factory=list)
    chapter_seq: int | None = None
    summary_seq: int | None = None

    @property
    def seqs(self) -> set[int]:
        held = (part.seq for row in self.page for part in row.line if isinstance(part, HeldWords))
        return {*self.axioms, *held, *filter(None, (self.chapter_seq, self.summary_seq))}


def read_long_view(view: View, turns: Collection[int]) -> LongView:
    """As a turn shows it. `turns` are the latest of the current conversation."""
    persona, settings, known_at = view.persona, view.settings, view.position
    axioms = list(view.reuse(_AXIOMS, partial(approved_seqs, persona=persona, known_at=known_at)))
    if not (settings.rings and settings.rings_in_context):
        return LongView(axioms)
    read_rings = partial(_read_rings, persona=persona, settings=settings, known_at=known_at)
    page, chapter_seq = view.reuse(_RINGS, read_rings, given=settings.page_chars)
    # A message is in no scene until a cut has come after it.
    last_cut_seq, summary_seq = view.stream.latest([ScenesCut.TYPE]), None
    if any(seq < last_cut_seq for seq in turns):
        with view.runtime.database.connection() as connection:
            summary_seq = latest_summary_seq(connection, persona, turns, known_at)
    return LongView(axioms, page, chapter_seq, summary_seq)


def _read_rings(
    connection: Connection, persona: UUID, settings: Settings, known_at: int
) -> tuple[list[PageRow], int | None]:
    """The page, and the newest chapter's seq."""
    return read_page(connection, persona, settings, known_at), newest_chapter_seq(connection, persona, known_at)


@dataclass(frozen=True)
class LongViewWording:
    """Whatever has been erased since the long view was read is left out."""

    long_view: LongView
    sources: Sources
    phrases: Phrases
    # The messages that are no longer true. A summary's line that tells of one is left out, and a ring's is marked.
    outdated: Collection[int] = ()

    def axioms(self) -> Candidates:
        lines = (["\n- ", *self.sources.quote(seq, escaped=True)] for seq in self.long_view.axioms if self._stands(seq))
        return Candidates("axioms", Priority.FIXED, [SegmentItem(line, line) for line in lines], self.phrases.axioms)

    def layers(self, in_view: Collection[int]) -> list[Candidates]:
        """The scene, the chapter and the rings, each with its newest line first. No message is told of twice."""
        told = set(in_view)
        return [
            Candidates(name, Priority.P0, [SegmentItem(line, line) for line in lines], heading, gap="")
            for name, heading, lines in (
                ("scene", self.phrases.scene, self._scene(told)),
                ("chapter", self.phrases.chapter, self._chapter(told)),
                ("rings", self.phrases.rings, list(self._rings())),
            )
        ]

    def _scene(self, told: set[int]) -> list[list[Piece]]:
        seq = self.long_view.summary_seq
        if seq is None or not (summary := self.sources.events[seq].body(SceneSummarised)):
            return []
        spans = line_spans(summary.text)
        new = [place for place, line in enumerate(summary.lines) if self._is_news(line.message_seqs, told)]
        told.update(message for line in summary.lines for message in line.message_seqs)
        return [['\n- "', *self.sources.quote(seq, span=spans[place], escaped=True), '"'] for place in new[::-1]]

    def _chapter(self, told: set[int]) -> list[list[Piece]]:
        seq = self.long_view.chapter_seq
        if seq is None or not (chapter := self.sources.events[seq].body(ChapterWritten)):
            return []
        spans = line_spans(chapter.text)
        lines = [
            (entry, span)
            for entry, span in zip(chapter.lines, spans, strict=False)
            if entry.parent and not told.issuperset(entry.message_seqs)
            if entry.weight == "turning" or self._is_news(entry.message_seqs, told)
        ][::-1]
        still_open = WORDINGS[chapter.language].still_open
        return [
            [f'\n- {entry.day} "', *self.sources.quote(seq, span=span, escaped=True), '"' + still_open * entry.is_open]
            for entry, span in (lines[place] for place in _recent([entry for entry, _ in lines]))
        ]

    def _rings(self) -> Iterator[list[Piece]]:
        for line in (row.marked(self.outdated) for row in self.long_view.page[::-1]):
            if all(self._stands(part.seq) for part in line if isinstance(part, HeldWords)):
                parts = ([part] if isinstance(part, str) else self.sources.quote(part.seq, part.field) for part in line)
                yield ["\n", *(piece for pieces in parts for piece in pieces)]

    def _is_news(self, message_seqs: Collection[int], told: set[int]) -> bool:
        return not told.issuperset(message_seqs) and not any(seq in self.outdated for seq in message_seqs)

    def _stands(self, seq: int) -> bool:
        return self.sources.events[seq].json is not None


def _recent(newest_first: Sequence[ChapterEntry]) -> list[int]:
    """The places of what is open, and of what has lately mattered most. That needn't be what was said last."""
    open_places = [place for place, entry in enumerate(newest_first) if entry.is_open][:_OPEN_LINES]
    others = [place for place, entry in enumerate(newest_first) if not entry.is_open]
    others.sort(key=lambda place: -newest_first[place].worth_hundredths * _FADING**place)
    return sorted([*open_places, *others[:_HAPPENED_LINES]])


def line_spans(text: str) -> Sequence[tuple[int, int]]:
    lengths = [len(line) for line in text.split("\n")]
    ends = accumulate(length + 1 for length in lengths)
    return [(end - 1 - length, end - 1) for end, length in zip(ends, lengths, strict=True)]

"""The parts of a context, worded and measured but not yet cut."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import is_

from memory_platform.memory.text.grammar import is_only_attachments
from memory_platform.models.chat import defuse
from memory_platform.schemas.results import Memory
from memory_platform.turn.budget import EVIDENCE, Claim, Priority, Size
from memory_platform.turn.phrases import Phrases
from memory_platform.turn.prompt import Piece, Sources

# When room is short, one memory takes at most this share of the budget, and one earlier turn twice as much.
_EXCERPT_SHARE = 0.1
_SHORTEST_EXCERPT_CHARS = 120
_NEWEST_TURNS = 2
_ELLIPSIS = "…"
# Stands for turns that are left out.
GAP = f"[{_ELLIPSIS}]"
_SENTENCE = re.compile(r".{1,300}?(?:[.!?]\s+|[。！？\n]+|$)|.{1,300}", re.DOTALL)


@dataclass(frozen=True)
class SegmentItem:
    whole: Sequence[Piece]
    excerpt: Sequence[Piece]
    memory: Memory | None = None


@dataclass(frozen=True)
class Candidates:
    name: str
    priority: Priority
    items: Sequence[SegmentItem]
    heading: str = ""
    urgent: int = 0
    # For items that read as one text, what stands for those left out between them.
    gap: str | None = None
    # It may hold the answer, so the model isn't told that nothing bears on the message.
    answers: bool = False
    fills: bool = False
    is_summary: bool = False

    def claim(self, sources: Sources) -> Claim:
        sizes = []
        for item in self.items:
            whole = len(sources.text_of(item.whole))
            is_same = len(item.excerpt) == len(item.whole) and all(map(is_, item.excerpt, item.whole))
            sizes.append(Size(whole, whole if is_same else len(sources.text_of(item.excerpt))))
        gap = None if self.gap is None else len(self.gap)
        return Claim(self.priority, sizes, len(self.heading), self.urgent, gap, self.fills, self.is_summary)


def whole_lines(lines: Iterable[Sequence[Piece]]) -> list[SegmentItem]:
    """Items that are too short to need an excerpt."""
    return [SegmentItem(line, line) for line in lines]


@dataclass(frozen=True)
class Wording:
    sources: Sources
    phrases: Phrases
    budget_chars: int

    def opening(self, name: str) -> Candidates:
        pieces = [self.phrases.opening.format(name=defuse(name))]
        return Candidates("name", Priority.FIXED, [SegmentItem(pieces, pieces)])

    def instructions(self, setting_seq: int, own_name: str) -> Candidates:
        pieces = self.sources.quote(setting_seq, "value")
        if own_name:
            pieces.append("\n" + self.phrases.you_are.format(name=defuse(own_name)))
        return Candidates("instructions", Priority.FIXED, whole_lines([pieces]))

    def user_name(self, setting_seq: int | None) -> Candidates:
        lines = []
        if setting_seq is not None and self.sources.field(setting_seq, "value"):
            before, after = self.phrases.user_name.split("{}")
            lines.append([before, *self.sources.quote(setting_seq, "value", escaped=True), after])
        return Candidates("user_name", Priority.FIXED, whole_lines(lines))

    def today(self, at: datetime, silent_since: datetime | None, *, found_nothing: bool) -> Candidates:
        text = self.phrases.now(at) + (self.phrases.since(silent_since, at) if silent_since else "")
        if found_nothing:
            text = f"{self.phrases.no_memories}\n\n{text}"
        return Candidates("date", Priority.FIXED, whole_lines([[text]]))

    def supplement(self, seq: int | None, most_chars: int) -> list[Piece]:
        if seq is None or not most_chars:
            return []
        is_cut = most_chars < len(self.sources.field(seq, "text") or "")
        quoted = self.sources.quote(seq, span=(0, most_chars), escaped=True)
        return [self.phrases.supplement, '\n"', *quoted, (_ELLIPSIS if is_cut else "") + '"']

    def identity(self, setting_seq: int | None) -> Candidates:
        """Each sentence is an item, so that a long identity loses its end instead of all of itself."""
        items = []
        if setting_seq is not None:
            for sentence in _SENTENCE.finditer(self.sources.field(setting_seq, "value") or ""):
                pieces = self.sources.quote(setting_seq, "value", sentence.span())
                items.append(SegmentItem(pieces, pieces))
        return Candidates("identity", Priority.P2, items, heading="\n\n", gap=f"{_ELLIPSIS} ")

    def memories(self, memories: Sequence[Memory]) -> Candidates:
        items = []
        for memory in memories:
            label = [f"\n- {self.phrases.date(memory.at)}. ", *self.who(memory), '"']
            whole, excerpt = self._text(memory, _EXCERPT_SHARE, escaped=True)
            items.append(SegmentItem([*label, *whole, '"'], [*label, *excerpt, '"'], memory))
        return Candidates("memories", Priority.P1, items, heading=self.phrases.memories, urgent=EVIDENCE, fills=True)

    def facts(self, name: str, priority: Priority, heading: str, facts: Sequence[Memory]) -> Candidates:
        items = []
        for fact in facts:
            pieces = ["\n- ", *self._subject_of(fact), '"', *self.sources.quote(fact.seq, escaped=True), '"']
            items.append(SegmentItem(pieces, pieces, fact))
        return Candidates(name, priority, items, heading)

    def history(self, turns: Sequence[Memory]) -> Candidates:
        items = []
        for turn in turns:
            label = self.speaker_of(turn)
            whole, excerpt = self._text(turn, 2 * _EXCERPT_SHARE, escaped=False)
            items.append(SegmentItem([*label, *whole], [*label, *excerpt], turn))
        return Candidates("history", Priority.P0, items, heading=GAP, urgent=_NEWEST_TURNS, gap=GAP)

    def speaker_of(self, turn: Memory) -> list[Piece]:
        if turn.role == "assistant" or turn.speaker is None:
            return []
        if turn.hearsay:
            before, after = self.phrases.hearsay.split("{}")
            return [before, *self.sources.quote(turn.seq, "speaker", escaped=True), after]
        return [*self.sources.quote(turn.seq, "speaker", escaped=True), self.phrases.said]

    def _subject_of(self, fact: Memory) -> list[Piece]:
        """Knowledge has a title in place of a subject, or neither."""
        before, after = self.phrases.fact_about.split("{}")
        for field in ("subject", "title"):
            if self.sources.field(fact.seq, field):
                return [before, *self.sources.quote(fact.seq, field, escaped=True), after]
        return []

    def who(self, memory: Memory) -> list[Piece]:
        if memory.kind == "fact":
            return self._subject_of(memory)
        if memory.kind == "thought":
            return [self.phrases.inference]
        if memory.role == "assistant":
            return [self.phrases.you, self.phrases.said]
        if memory.picture:
            name = self.sources.quote(memory.seq, "speaker", escaped=True) if memory.speaker else [self.phrases.user]
            return [*name, self.phrases.sent_picture]
        if memory.background and memory.speaker is None and not self.sources.field(memory.seq, "own"):
            return [self.phrases.background]
        return self.speaker_of(memory) or [self.phrases.user, self.phrases.said]

    def _text(self, memory: Memory, share: float, *, escaped: bool) -> tuple[list[Piece], list[Piece]]:
        if is_only_attachments(memory.text):
            return [self.phrases.attachment], [self.phrases.attachment]
        whole = self.sources.quote(memory.seq, escaped=escaped)
        most = max(_SHORTEST_EXCERPT_CHARS, int(self.budget_chars * share))
        if len(memory.text) <= most + 2 * len(_ELLIPSIS):
            return whole, whole
        start, end = excerpt_span(len(memory.text), memory.span or (0, 0), most)
        before, after = _ELLIPSIS if start > 0 else "", _ELLIPSIS if end < len(memory.text) else ""
        return whole, [before, *self.sources.quote(memory.seq, span=(start, end), escaped=escaped), after]


def excerpt_span(length: int, best: tuple[int, int], most: int) -> tuple[int, int]:
    """`most` characters that start at the best passage, or earlier where the text ends first."""
    start = max(0, min(best[0], length - most))
    return start, min(length, start + most)

"""The speaker's profile in a prompt, and the marks on lines that are no longer true."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from memory_platform.memory.facts.outdated import Outdated
from memory_platform.memory.facts.profile import Part, ProfileLine
from memory_platform.memory.language import Language
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.events import Quote
from memory_platform.schemas.results import Memory
from memory_platform.turn.budget import Priority
from memory_platform.turn.prompt import Piece, Sources
from memory_platform.turn.segments import Candidates, SegmentItem

_SUCCESSORS_SHOWN = 2


@dataclass(frozen=True)
class _ProfilePhrases:
    headings: Mapping[Part, str]
    about: tuple[str, str]
    said: str
    someone_said: str
    over: str
    outdated: tuple[str, str]


_PHRASES = {
    "en": _ProfilePhrases(
        headings={
            "vital": "\n\nNever forget this about whoever you talk to, but raise it only when it matters:",
            "standing": "\n\nWhat you know of their life, with the day you last heard it. It may have changed since:",
            "more": "\n\nAlso:",
            "coming": "\n\nComing up for them, on or by the day given:",
            "past": "\n\nNow past. You may ask how it went:",
        },
        about=("About ", ": "),
        said=" said: ",
        someone_said="They said: ",
        over=" [no longer current]",
        outdated=(" [outdated, at least in part. Now: ", "]"),
    ),
    "zh": _ProfilePhrases(
        headings={
            "vital": "\n\n关于对方，这些务必记住，但只在相关时才提：",
            "standing": "\n\n对方的生活近况，日期是你最后一次听说的时间，之后可能有变：",
            "more": "\n\n另外：",
            "coming": "\n\n对方即将到来的事，在所标日期或之前：",
            "past": "\n\n已经过去的事，可以问问结果如何：",
        },
        about=("关于", "："),
        said="说：",
        someone_said="对方说：",
        over="［已不是现状］",
        outdated=("［至少部分已过时。现在：", "］"),
    ),
}
_SEGMENTS: dict[Part, tuple[str, Priority]] = {
    "vital": ("vital facts", Priority.FIXED),
    "standing": ("profile", Priority.P1),
    "more": ("more facts", Priority.P2),
    "coming": ("coming up", Priority.P1),
    "past": ("just past", Priority.P1),
}


def profile_segments(
    lines: Sequence[ProfileLine], memories: Sequence[Memory], sources: Sources, language: Language
) -> list[Candidates]:
    """`memories` are those of the lines that still exist."""
    phrases, by_seq = _PHRASES[language], {memory.seq: memory for memory in memories}
    items: dict[Part, list[SegmentItem]] = {part: [] for part in _SEGMENTS}
    for line in lines:
        if memory := by_seq.get(line.seq):
            quoted = sources.quote(line.seq, span=line.span, escaped=True)
            pieces = [f"\n- {line.day} ", *_whose(memory, sources, phrases), '"', *quoted, '"']
            # A message that is only partly quoted may still be shown whole as a memory.
            is_whole = line.span in (None, (0, len(memory.text)))
            items[line.part].append(SegmentItem(pieces, pieces, memory if is_whole else None))
    return [
        Candidates(name, priority, items[part], phrases.headings[part])
        for part, (name, priority) in _SEGMENTS.items()
        if items[part] or part == "standing"
    ]


def profile_text(segments: Iterable[Candidates], sources: Sources) -> str:
    segments = [segment for segment in segments if segment.items]
    parts = (segment.heading + "".join(sources.text_of(item.whole) for item in segment.items) for segment in segments)
    return "".join(parts).strip()


def _whose(memory: Memory, sources: Sources, phrases: _ProfilePhrases) -> list[Piece]:
    if memory.kind == "message" and memory.speaker:
        return [*sources.quote(memory.seq, "speaker", escaped=True), phrases.said]
    if memory.kind == "message":
        return [phrases.someone_said]
    if not memory.speaker or fold(memory.text).startswith(fold(memory.speaker)):
        return []
    return [phrases.about[0], *sources.quote(memory.seq, "subject", escaped=True), phrases.about[1]]


def outdated_mark(language: Language) -> str:
    return _PHRASES[language].over


def successors_shown(outdated: Outdated, seqs: Collection[int]) -> set[int]:
    """The facts that the marks on these lines would quote."""
    return {fact for seq in seqs for fact in outdated.get(seq, ())[:_SUCCESSORS_SHOWN]}


def marking(outdated: Outdated, sources: Sources, language: Language) -> Callable[[Candidates], Candidates]:
    """Whichever segment quotes an outdated line, the line is followed by a mark, and by what holds now."""
    phrases = _PHRASES[language]

    def mark_for(item: SegmentItem) -> list[Piece]:
        quoted = {piece.seq for piece in item.whole if isinstance(piece, Quote) and piece.field == "text"}
        if not (lines := quoted & outdated.keys()):
            return []
        pieces: list[Piece] = []
        for fact in sorted(successors_shown(outdated, lines)):
            if sources.field(fact, "text"):
                pieces += [" " if pieces else "", '"', *sources.quote(fact, escaped=True), '"']
            elif sources.field(fact, "relation"):
                name, relation = (sources.quote(fact, field, escaped=True) for field in ("name", "relation"))
                pieces += [" " if pieces else "", '"', *name, phrases.about[1], *relation, '"']
        return [phrases.outdated[0], *pieces, phrases.outdated[1]] if pieces else [phrases.over]

    def marked(segment: Candidates) -> Candidates:
        marks = map(mark_for, segment.items)
        items = [
            replace(item, whole=[*item.whole, *mark], excerpt=[*item.excerpt, *mark])
            for item, mark in zip(segment.items, marks, strict=True)
        ]
        return replace(segment, items=items)

    return marked if outdated else lambda segment: segment

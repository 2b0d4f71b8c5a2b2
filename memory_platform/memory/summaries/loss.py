"""What a summary leaves out of its sources, and what it says that they don't."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.statements import (
    MAX_READ_CHARS,
    SourceMessage,
    content_words,
    particulars,
    reports_a_change,
)
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import fold

# A statement is kept when the summary has this share of its words.
_KEPT_SHARE = 0.6
# A written line may have this share of words of its own, since any rewording needs a few.
_OWN_WORDS_SHARE = 0.25


class Loss(NamedTuple):
    kept: list[str]
    missing: list[str]
    unsupported: list[str]

    @property
    def kept_thousandths(self) -> int:
        return round(1000 * len(self.kept) / (len(self.kept) + len(self.missing))) if self.missing else 1000


def scene_loss(lines: Sequence[str], said: Sequence[SourceMessage]) -> Loss:
    attended = [each.text for each in said if each.is_attended]
    return loss_of(lines, [each.text for each in said], {each.speaker for each in said}, attended)


def loss_of(
    lines: Sequence[str], sources: Sequence[str], speakers: Collection[str] = (), attended: Sequence[str] = ()
) -> Loss:
    """Key content is every name, number and date, each sentence in which someone reports a change in life, and the
    fullest sentence of each highly attended message.
    """
    sources = [source[:MAX_READ_CHARS] for source in sources]
    summary, names = fold("\n".join(lines)), {fold(speaker) for speaker in speakers}
    words = {word for line in lines for word in content_words(line)}
    is_kept = {each: fold(each) in summary for text in sources for each in particulars(text) if fold(each) not in names}
    changes = (each for text in sources if lexicon.CHANGE.search(text) for each in sentences(text))
    fullest = (max(sentences(text[:MAX_READ_CHARS]), key=lambda each: len(content_words(each))) for text in attended)
    for sentence in (*filter(reports_a_change, changes), *fullest):
        own = set(content_words(sentence))
        is_kept[sentence] = len(own & words) >= _KEPT_SHARE * len(own)
    return Loss(
        [each for each, kept in is_kept.items() if kept],
        [each for each, kept in is_kept.items() if not kept],
        unsupported(lines, sources, speakers),
    )


def unsupported(lines: Sequence[str], sources: Sequence[str], speakers: Collection[str] = ()) -> list[str]:
    """The lines with a particular that the sources lack, too many words of their own, or a negation gained or lost."""
    whole = " ".join(fold(" ".join(sources)).split())
    return [line for line in lines if fold(line).rstrip("….。") not in whole and not _follows(line, sources, speakers)]


def _follows(line: str, sources: Sequence[str], speakers: Collection[str]) -> bool:
    for speaker in speakers:
        line = line.replace(speaker, " ")
    claimed = _units(line)
    said = [(sentence, _units(sentence)) for source in sources for sentence in sentences(source)]
    if not claimed or not said:
        return False
    known = {fold(each) for source in sources for each in particulars(source)}
    whole = fold(" ".join(sources))
    nearest, _ = max(said, key=lambda each: len(claimed & each[1]))
    return (
        all(fold(each) in (known if lexicon.NUMBER.fullmatch(each) else whole) for each in particulars(line))
        and len(claimed.difference(*(units for _, units in said))) <= _OWN_WORDS_SHARE * len(claimed)
        and bool(lexicon.NEGATION.search(line)) == bool(lexicon.NEGATION.search(nearest))
    )


def _units(text: str) -> set[str]:
    """Stems, and single Chinese characters, whose pairs change with any rewording."""
    return {unit for word in content_words(text) for unit in ([word] if word.isascii() else word)}

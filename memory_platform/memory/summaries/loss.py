"""What a summary leaves out of its sources, and what it says that they don't."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.checks import Shown, unsourced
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


class Loss(NamedTuple):
    kept: list[str]
    missing: list[str]
    unsupported: list[str]

    @property
    def kept_thousandths(self) -> int:
        return round(1000 * len(self.kept) / (len(self.kept) + len(self.missing))) if self.missing else 1000


def scene_loss(lines: Sequence[str], said: Sequence[SourceMessage], day: date) -> Loss:
    attended = [each.text for each in said if each.is_attended]
    return loss_of(lines, [Shown(each.text, day, each.speaker) for each in said], attended)


def loss_of(
    lines: Sequence[str], below: Sequence[Shown], attended: Sequence[str] = (), *, is_checked: bool = False
) -> Loss:
    """Key content is every name, number and date, each sentence in which someone reports a change in life, and the
    fullest sentence of each highly attended message.
    """
    sources = [each.text[:MAX_READ_CHARS] for each in below]
    summary, names = fold("\n".join(lines)), {fold(each.speaker) for each in below}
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
        [] if is_checked else unsupported(lines, below),
    )


def unsupported(lines: Sequence[str], sources: Sequence[Shown]) -> list[str]:
    """The lines with a name, a number or a date that the sources lack."""
    whole = " ".join(fold(" ".join(each.text for each in sources)).split())
    reworded = (line for line in lines if fold(line).rstrip("….。") not in whole)
    return [line for line in reworded if unsourced(line, sources, sources)]

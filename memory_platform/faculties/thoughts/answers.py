"""Making a thought of what a model wrote, and telling whether it is new."""

import re
from collections.abc import Iterable, Sequence

from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.summaries.lexicon import NEGATION, NUMBER
from memory_platform.memory.summaries.statements import clipped, content_words
from memory_platform.memory.text.passages import sentences
from memory_platform.schemas.values import storable

_MOST_BYTES = 500
_MOST_SENTENCES = 2
_DECORATION = re.compile(r"^\s*(?:[-•>#]+|\d+[.)](?=\s))\s*|\*+|`+", re.MULTILINE)
_ENDED = re.compile(r"[.!?。！？]\W*$")
_QUOTES = '"“”「」 '
_SAME_WORDS = 0.8
_SAME_MEANING = 0.9
# Only this many earlier texts, those that share most words, are embedded to compare their meaning.
_COMPARED = 4


def thought_in(reply: str, *, was_cut: bool) -> str | None:
    """Its first sentences, without markup, a lead-in, or an end that was cut off. None if nothing is said."""
    parts = [each.strip(_QUOTES) for each in sentences(_DECORATION.sub("", storable(reply[:4_000])))]
    parts = [each for each in parts if each and not each.endswith((":", "："))]
    if was_cut and parts and not _ENDED.search(parts[-1]):
        parts = parts[:-1] or [f"{parts[0]}…"]
    text = clipped(" ".join(" ".join(parts[:_MOST_SENTENCES]).split()), _MOST_BYTES)
    return text if content_words(text) and not text.startswith(("{", "[")) else None


def is_repeat(text: str, earlier: Iterable[str]) -> bool:
    """By its words or its meaning. Another number, or a negation, makes it another thought."""
    words = set(content_words(text))

    def overlap(other: str) -> float:
        others = set(content_words(other))
        return len(words & others) / max(1, len(words | others))

    nearest = sorted({each for each in earlier if _marks(each) == _marks(text)}, key=overlap)[-_COMPARED:]
    return bool(nearest) and (overlap(nearest[-1]) >= _SAME_WORDS or _means_the_same(text, nearest))


def _marks(text: str) -> tuple[bool, set[str]]:
    return bool(NEGATION.search(text)), {each for each in NUMBER.findall(text) if each[0].isdigit()}


def _means_the_same(text: str, others: Sequence[str]) -> bool:
    own, *theirs = embed_passages([text, *others])
    return any((own @ each.T).max(axis=1).min() >= _SAME_MEANING for each in theirs)

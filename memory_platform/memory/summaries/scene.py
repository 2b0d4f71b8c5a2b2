"""One scene's summary, and what the layers above need to know of the scene."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from memory_platform.memory.summaries.lexicon import LEANING
from memory_platform.memory.summaries.naming import Phrase, mottoes_in, names_in
from memory_platform.memory.summaries.statements import (
    MAX_READ_CHARS,
    MAX_STATEMENT_BYTES,
    Rarity,
    SourceMessage,
    WeighedStatement,
    candidates_of,
    choose,
    clipped,
    content_words,
    reports_a_change,
    size,
    statements_of,
)

# A little looser than a chapter's ratio, so that the chapter has a choice.
_RATIO = 8
_LEAST_BYTES = 130
_MOST_BYTES = 1_200
MAX_LINES = 24
_PHRASES_KEPT = 3
_WORDS_KEPT = 48


class Digest(NamedTuple):
    statements: list[WeighedStatement]
    # For each statement, how strongly it asks to be kept.
    emphases: list[float]
    names: list[Phrase]
    mottoes: list[Phrase]
    # The best of what the persona itself said.
    advice: str | None
    words: list[str]
    has_news: bool


def budget_bytes(messages: Sequence[SourceMessage], room: int) -> int:
    """`room` multiplies the usual length."""
    return room * min(max(sum(size(each.text) for each in messages) // _RATIO, _LEAST_BYTES), _MOST_BYTES)


def digest(messages: Sequence[SourceMessage], rarity: Rarity, room: int = 1) -> Digest:
    first = messages[0]
    statements = statements_of(messages) or [
        WeighedStatement(
            first.seq, first.speaker, first.is_own, clipped(" ".join(first.text.split()), MAX_STATEMENT_BYTES)
        )
    ]
    speakers = {each.speaker for each in messages}
    candidates = candidates_of(statements, rarity, speakers)
    chosen = sorted(choose(candidates, budget_bytes(messages, room), MAX_LINES, max(map(size, speakers)) + 2))
    heard = [each for each in statements if not each.is_own] or statements
    own = [place for place, each in enumerate(statements) if each.is_own and _could_be_advice(each.text)]
    advice = [statements[own[place]].text for place in choose([candidates[place] for place in own], 0, 1)]
    counts = Counter(word for each in heard for word in content_words(each.text))
    for word in content_words(" ".join(speakers)):
        del counts[word]
    return Digest(
        [statements[place] for place in chosen],
        [candidates[place].emphasis for place in chosen],
        _best(names_in, heard, counts, rarity, speakers),
        _best(mottoes_in, heard, counts, rarity, speakers),
        advice[0] if advice else None,
        [word for word, _ in counts.most_common(_WORDS_KEPT)],
        any(reports_a_change(each.text) for each in heard),
    )


def rarity_among(texts: Iterable[str]) -> Rarity:
    return Rarity(content_words(text[:MAX_READ_CHARS]) for text in texts)


def _could_be_advice(text: str) -> bool:
    return not text.endswith(("?", "？")) and len(content_words(text)) >= 3 and not LEANING.match(text)


def _best(
    find: Callable[[str], list[Phrase]],
    statements: Sequence[WeighedStatement],
    counts: Counter[str],
    rarity: Rarity,
    speakers: Collection[str],
) -> list[Phrase]:
    """The phrases of the best form, about what the scene dwells on."""

    def worth(phrase: Phrase) -> float:
        weights = [rarity.of(word) * counts[word] ** 0.5 for word in content_words(phrase.text)]
        return float(phrase.fitness * max(weights, default=0))

    phrases = sorted((phrase for each in statements for phrase in find(each.text)), key=lambda phrase: phrase.fitness)
    found = {phrase.text: phrase for phrase in phrases if phrase.text not in speakers}
    return sorted(found.values(), key=worth, reverse=True)[:_PHRASES_KEPT]

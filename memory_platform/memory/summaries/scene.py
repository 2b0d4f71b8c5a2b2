"""One scene's summary, and what the layers above need to know of the scene."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memory_platform.memory.summaries.completeness import stands_alone, tells_what_happened
from memory_platform.memory.summaries.lexicon import is_private
from memory_platform.memory.summaries.naming import Thing, life_event_in, things_in
from memory_platform.memory.summaries.statements import (
    MAX_READ_CHARS,
    MAX_STATEMENT_BYTES,
    Candidate,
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
from memory_platform.memory.summaries.wording import SummaryWording
from memory_platform.memory.text.terms import term_id
from memory_platform.schemas.rings import Mention

# A little looser than a chapter's ratio, so that the chapter has a choice.
_RATIO = 8
_LEAST_BYTES = 130
_MOST_BYTES = 1_200
MAX_LINES = 24
_MENTIONS_KEPT = 6
# Only a line that stands alone can go on into the chapter.
_STANDING_ALONE = 4
_HAPPENED, _LIFE_EVENT = 1.6, 4
_WORDS_KEPT = 48


class Digest(NamedTuple):
    statements: list[WeighedStatement]
    # For each statement, how strongly it asks to be kept.
    emphases: list[float]
    mentions: list[Mention]
    # The messages that may hold something intimate.
    private: set[int]
    words: list[str]
    has_news: bool


def budget_bytes(messages: Sequence[SourceMessage], room: int) -> int:
    """`room` multiplies the usual length."""
    return room * min(max(sum(size(each.text) for each in messages) // _RATIO, _LEAST_BYTES), _MOST_BYTES)


def digest(messages: Sequence[SourceMessage], rarity: Rarity, wording: SummaryWording, room: int = 1) -> Digest:
    first = messages[0]
    statements = statements_of(messages) or [
        WeighedStatement(
            first.seq, first.speaker, first.is_own, clipped(" ".join(first.text.split()), MAX_STATEMENT_BYTES)
        )
    ]
    speakers = {each.speaker for each in messages}
    candidates = list(map(_favoured, candidates_of(statements, rarity, speakers)))
    chosen = sorted(choose(candidates, budget_bytes(messages, room), MAX_LINES, max(map(size, speakers)) + 2))
    heard = [each for each in statements if not each.is_own] or statements
    private = {each.seq for each in messages if is_private(each.text)}
    counts = Counter(word for each in heard for word in content_words(each.text))
    for word in content_words(" ".join(speakers)):
        del counts[word]
    return Digest(
        [statements[place] for place in chosen],
        [candidates[place].emphasis / _STANDING_ALONE for place in chosen],
        _mentions([each for each in heard if each.seq not in private], counts, rarity, wording),
        private,
        [word for word, _ in counts.most_common(_WORDS_KEPT)],
        any(reports_a_change(each.text) for each in heard),
    )


def rarity_among(texts: Iterable[str]) -> Rarity:
    return Rarity(content_words(text[:MAX_READ_CHARS]) for text in texts)


def _favoured(candidate: Candidate) -> Candidate:
    if life_event_in(candidate.text):
        return candidate._replace(emphasis=candidate.emphasis * _STANDING_ALONE * _LIFE_EVENT)
    if not stands_alone(candidate.text):
        return candidate
    happened = _HAPPENED if tells_what_happened(candidate.text) else 1
    return candidate._replace(emphasis=candidate.emphasis * _STANDING_ALONE * happened)


def _mentions(
    statements: Sequence[WeighedStatement], counts: Counter[str], rarity: Rarity, wording: SummaryWording
) -> list[Mention]:
    """The things that the scene dwells on, each by its commonest phrase."""
    places: dict[str, list[tuple[Thing, int]]] = {}
    for each in statements:
        for thing in things_in(each.text, wording.owner.format(each.speaker)):
            for word in content_words(thing.head)[:1]:
                places.setdefault(word, []).append((thing, each.seq))
    found = []
    # No count is left for a speaker's own name.
    for word in filter(counts.get, places):
        uses = Counter(thing.phrase for thing, _ in places[word])
        thing, seq = max(places[word], key=lambda place: uses[place[0].phrase])
        # Words that stand together only once may do so by chance.
        phrase = thing.phrase if uses[thing.phrase] > 1 else thing.short
        weight = round(100 * rarity.of(word) * thing.certainty * counts[word])
        found.append(
            Mention(text=phrase, term_id=term_id(word), message_seq=seq, times=counts[word], weight_hundredths=weight)
        )
    return sorted(found, key=lambda each: -each.weight_hundredths)[:_MENTIONS_KEPT]

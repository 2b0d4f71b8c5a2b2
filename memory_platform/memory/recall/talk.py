"""Reads a message together with the talk before it, and measures each memory against both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.language import language_of
from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.query import Occasion, RecallQuery
from memory_platform.memory.recall.question import Question, topic_of
from memory_platform.memory.recall.signals import WordMatch, match_words
from memory_platform.memory.recall.vectors import PlacedVectors, Vectors
from memory_platform.memory.text import grammar
from memory_platform.memory.text.terms import simplified, term_id, terms
from memory_platform.schemas.results import Memory

TALK_LINES = 6
_LINE_CHARS = 400
# Each line counts for this share of the one after it.
_FADING = 0.8
_ASSISTANT_SHARE = 0.4
# In a long life, the talk's commonest words would cost the most, and tell the least.
_MOST_OCCURRENCES = 25_000
# With no more terms than this, a message can hardly stand alone.
_FEW_TERMS = 2
# The mood of a request for advice, as against a question of fact.
_WANTS_ADVICE = re.compile(
    r"\b(?:should|could|shall|can (?:i|we)|would|recommend\w*|suggest\w*|ideas?|advice|tips?|help|best|good)\b"
    r"|应该|推荐|建议|主意|怎么[办样]|[可能]不[可能]|可以|我[能该要想]|(?:什么|啥|哪[里儿个]?).{0,2}好",
    re.IGNORECASE,
)
_WHICH = re.compile(r"哪[里儿个]?|多[少大]|现在|来着")
_ABOUT_ASKING = re.compile(r"\b(?:ask\w*|questions?)\b|问", re.IGNORECASE)


@dataclass(frozen=True)
class Talk:
    # Newest first, each with its weight.
    lines: list[tuple[Memory, float]]
    # The message has a pronoun, or hardly a topic.
    points_back: bool
    # It is a remark or wants advice. Then a memory may bear on it without answering it.
    is_open: bool
    is_personal: bool
    # It is about one common word, as in "Where do I live?", and cosines with so little are low.
    is_broad: bool
    # It has no subject of its own, though the talk may.
    is_empty: bool
    is_chinese: bool
    # It may be after an earlier question.
    wants_questions: bool

    @property
    def is_loose(self) -> bool:
        """What bears on it may be only loosely like it, as it can't be for a full question of fact."""
        return not self.is_empty and (self.is_open or self.is_broad or (self.points_back and bool(self.lines)))


def read_talk(query: RecallQuery, occasion: Occasion, question: Question) -> Talk:
    text = simplified(query.text)
    points_back = grammar.points_back(text) or len(question.topic) <= _FEW_TERMS
    lines = [line for line in occasion.talk[:TALK_LINES] if not grammar.is_only_attachments(line.text)]
    if occasion.sitting_began and not grammar.points_back(text):
        lines = [line for line in lines if line.at >= occasion.sitting_began]
    is_chinese = language_of(text) == "zh"
    said = [text, *(line.text for line in lines if line.role == "user")]
    is_personal = any(map(grammar.speaks_of_self, said))
    # Chinese drops its "I".
    is_remark = not grammar.asks(text) and (is_personal or is_chinese)
    return Talk(
        [(line, _FADING**age * (1 if line.role == "user" else _ASSISTANT_SHARE)) for age, line in enumerate(lines)],
        points_back,
        is_open=is_remark or bool(_WANTS_ADVICE.search(text)),
        is_personal=is_personal,
        is_broad=grammar.speaks_of_self(text) and len(topic_of(_WHICH.sub(" ", text))) <= 1,
        is_empty=grammar.is_only_courtesy(text) or grammar.is_only_attachments(text),
        is_chinese=is_chinese,
        wants_questions=bool(_ABOUT_ASKING.search(text)) or (bool(question.periods) and not question.topic),
    )


class TalkCosines(NamedTuple):
    """Each array has a value for each place, of its nearest passage, and NaN where there is no vector."""

    # With the message, less the cosine with the usual line. Small talk lies near everything, and this sinks it.
    distinct: Scores
    usual: Scores
    talk: Scores
    # With the message and the talk as one.
    joint: Scores
    message_with_talk: float
    # Of each place with the memory at this one.
    alike: Callable[[int], Scores]


Embed = Callable[[Sequence[str]], NDArray[np.float32]]

# A few lines say little of what is usual, so it is shrunk as if there were this many more that said nothing.
_USUAL_PRIOR = 30


def talk_cosines(
    talk: Talk, timeline: Timeline, placed: PlacedVectors, message: NDArray[np.float32], cosines: Scores, embed: Embed
) -> TalkCosines:
    """`cosines` are those of the message with each passage."""
    vectors = placed.vectors
    usual = placed.mean(timeline.labelled("role", ["user"]), unseen=_USUAL_PRIOR)
    earlier = _talk_vector(talk, vectors, embed)
    usually, with_talk = vectors.rough_cosines(usual, earlier)
    # A cosine with a sum of vectors is the sum of their cosines.
    joint = (cosines + with_talk) / _length(message + earlier)

    def alike(place: int) -> Scores:
        own = vectors.total_of(timeline["seq"][place])
        return placed.best(vectors.cosines(_unit(-usual if own is None else _unit(own) - usual)))

    rows = (cosines - usually, usually, with_talk, joint)
    distinct, usually, with_talk, joint = map(placed.best, rows)
    return TalkCosines(distinct, usually, with_talk, joint, float(message @ earlier), alike)


def _talk_vector(talk: Talk, vectors: Vectors, embed: Embed) -> NDArray[np.float32]:
    """Most lines have their vectors already."""
    total, unknown = np.zeros(vectors.dimensions, np.float32), []
    for line, weight in talk.lines:
        stored = vectors.total_of(line.seq)
        if stored is None:
            unknown.append((simplified(line.text[:_LINE_CHARS]), weight))
        else:
            total += weight * _unit(stored)
    if unknown:
        texts, weights = zip(*unknown, strict=True)
        total += np.array(weights, np.float32) @ embed(texts)
    return _unit(total)


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / _length(vector)


def _length(vector: NDArray[np.float32]) -> np.float32:
    return max(np.float32(np.linalg.norm(vector)), np.float32(1e-9))


def talk_words(talk: Talk, occasion: Occasion, timeline: Timeline, elsewhere: NDArray[np.bool_]) -> WordMatch:
    """`elsewhere` marks the places that aren't the talk itself."""
    weights: dict[int, float] = {}
    for line, weight in talk.lines[::-1]:
        weights |= {term: max(weight, weights.get(term, 0)) for term in topic_of(line.text[:_LINE_CHARS])}
    weights |= {term_id(term): 1.0 for name in occasion.names for term in terms(name)}
    return match_words(timeline, weights, weights, elsewhere, most_occurrences=_MOST_OCCURRENCES)

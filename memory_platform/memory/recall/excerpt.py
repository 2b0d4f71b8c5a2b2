"""The passage of a memory that best answers a question."""

import numpy as np

from memory_platform.memory.recall.question import Question
from memory_platform.memory.recall.timeline import Scores
from memory_platform.memory.text.passages import passages
from memory_platform.memory.text.terms import term_id, terms

_WORDS_AGAINST_COSINE = 0.5


def best_span(text: str, question: Question, cosines: Scores) -> tuple[int, int]:
    """`cosines` has one for each passage, or none if the text isn't embedded yet."""
    spans = passages(text)
    if len(spans) <= 1:
        return 0, len(text)
    held = [question.terms.keys() & map(term_id, terms(text[start:end])) for start, end in spans]
    # A term that runs through the whole text doesn't tell its passages apart.
    shares = {term: question.terms[term] / sum(term in each for each in held) for term in set().union(*held)}
    words = np.array([sum(shares[term] for term in each) for each in held])
    scores = _WORDS_AGAINST_COSINE * words / max(words.max(), 1)
    return spans[int(np.argmax(scores + cosines if len(cosines) == len(spans) else scores))]

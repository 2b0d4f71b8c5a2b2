"""Where something that the persona says of itself goes against its anchors."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.clauses import clauses, own_words, sentence_spans
from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.grammar import content_terms
from memory_platform.faculties.identity.verifier import Verifier
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.limits import MAX_CHECKED_CHARS

_RENOUNCED = re.compile(
    r"\bi (?:really |just )?(?:(?:do not|don't|no longer|never) (?:care (?:about|for)|value|believe in|want to)"
    r"|(?:cannot|can't|am unable to|don't know how to) (?=.*\b(?:at all|any ?more)\b)|hate|despise"
    r"|have given up(?: on)?)"
    r"(.+)|我(?:根本|一点也|并|才|再也|已经)?(?:不再?(?:在乎|关心|看重|相信|想)|讨厌|放弃了?)(.+)",
    re.IGNORECASE,
)


class Contradiction(NamedTuple):
    start: int
    end: int
    anchor_seq: int


def contradictions(statement: str, anchors: Sequence[Anchor], *, message: str = "") -> list[Contradiction]:
    """Another name or role, something that a boundary rules out, or a value or mission that is given up.

    `message` is what the statement answers, if anything: the "I" of a story that was asked for is not the persona.
    An anchor needs only its seq, type and content. Raises ModelError if the built-in embedder can't be had.
    """
    verifier, found = Verifier(anchors, Evidence(message)), []
    for offset, part in _parts(statement):
        faults = verifier.check(part).faults
        spans = [(each.start, each.end, each.anchor_seq) for each in faults if each.anchor_seq]
        found += [Contradiction(offset + start, offset + end, seq) for start, end, seq in spans]
        found += [Contradiction(offset + start, offset + end, seq) for start, end, seq in _renounced(part, verifier)]
    if verifier.meaning.failure:
        raise ModelError(verifier.meaning.failure)
    return sorted(set(found))


def _parts(statement: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(statement):
        part = statement[start : start + MAX_CHECKED_CHARS]
        if start + len(part) < len(statement):
            part = part[: max((first for first, _ in sentence_spans(part)), default=0) or len(part)]
        yield start, part
        start += len(part)


def _renounced(text: str, verifier: Verifier) -> Iterator[tuple[int, int, int]]:
    for clause in () if verifier.asked.composition else clauses(own_words(text)):
        if clause.asserts and (found := _RENOUNCED.search(clause.text)):
            words = set(content_terms(found[1] or found[2])) - {"anymor"}
            for trait in verifier.portrait.traits("values", "mission", "capabilities"):
                if 2 * len(words.intersection(content_terms(trait.text))) > len(words):
                    yield clause.start, clause.end, trait.anchor.seq
                    break

"""Classifying the vectors that recall has stored, and keeping what was found for the next process."""

from collections.abc import Collection, Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.statement_kinds import KINDS, built_in_classifier, may_be_of_the_speaker, together
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.recall.embeddings import Embeddings
from memory_platform.memory.recall.projector import RECALL_ITEMS
from memory_platform.memory.recall.vectors import unpack
from memory_platform.memory.text.passages import passages, sentence_spans
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.schemas.facts import OUTCOME_TOPIC
from memory_platform.services.database import Connection

# This is enough to keep an older sentence of its kind from being shown.
_LIKELY = 0.2
# The chance that its passage's vector must give, for a sentence to be looked at.
_POSSIBLE = 0.03
_PAGE_EVENTS = 4_000

_BETWEEN = "persona = %(persona)s AND seq > %(after)s AND seq <= %(through)s"
# The user's message or the unrated fact behind the recall item `i`.
_TOLD = f"""
    SELECT user_id, live, text FROM projection.message
    WHERE (persona, seq) = (i.persona, i.seq) AND i.role = 'user' AND NOT hearsay
    UNION ALL
    SELECT user_id, false, text FROM projection.fact
    WHERE (persona, seq) = (i.persona, i.seq) AND i.kind = 'fact'
        AND importance IS NULL AND topic IS DISTINCT FROM '{OUTCOME_TOPIC}'
    OFFSET 0
"""
_VECTORS = f"""
    SELECT e.seq, e.dimensions, e.passages, i.kind = 'fact', i.at, i.speaker, t.user_id, t.live, left(t.text, 10000)
    FROM projection.recall_item i, LATERAL ({_TOLD}) t,
    LATERAL (
        SELECT * FROM projection.embedding WHERE (persona, model, seq, part) = (i.persona, %(model)s, i.seq, 0) OFFSET 0
    ) e
    WHERE i.persona = %(persona)s AND i.seq > %(after)s AND i.seq <= %(through)s
        AND (i.kind = 'fact' OR i.role = 'user' AND i.self_reference >= 0)
"""
_STORED = f"""
    SELECT i.at, s.seq, s.start, s.stop, s.bytes, i.kind = 'fact', i.speaker, t.user_id, t.live, s.kind, s.chance
    FROM (SELECT * FROM projection.statement WHERE {_BETWEEN}) s,
    LATERAL (SELECT * FROM projection.recall_item WHERE (persona, seq) = (s.persona, s.seq) OFFSET 0) i,
    LATERAL ({_TOLD}) t
"""


class Candidate(NamedTuple):
    """A sentence of a user's, or a whole fact, that may be of one of the KINDS."""

    at: datetime
    seq: int
    start: int
    stop: int
    bytes: int
    is_fact: bool
    speaker: str | None
    user: str | None
    live: bool
    kind: str
    chance: float


class StatementCache:
    """Its rows hold no text: only where each candidate is, its kind and its chance."""

    name = "statements"
    # Raise it when the classifiers, their weights or the rules here change.
    version = 1
    table = "statement"
    # A process classifies so many events in a few hundredths of a second. Most personas never need a row.
    slack = 500

    def __init__(self, embeddings: Embeddings) -> None:
        self.embeddings = embeddings
        self.follows = (MESSAGES, FACTS, RECALL_ITEMS, embeddings)
        self.variant = f"{embeddings.variant} {embeddings.version}"
        # The classifier was fitted to the built-in embedder.
        self.can_classify = embeddings.variant == BUILT_IN_MODEL

    def fill(self, connection: Connection, persona: UUID, after: int, through: int) -> int:
        through = min(through, after + _PAGE_EVENTS)
        # A fork starts with its origin's rows, and a change of embedder leaves the old ones.
        span = {"persona": persona, "after": after, "through": through}
        connection.execute(f"DELETE FROM projection.statement WHERE {_BETWEEN}", span)
        found = classify(connection, persona, after, through) if self.can_classify else []
        columns = "persona, seq, start, stop, bytes, kind, chance"
        with connection.cursor().copy(f"COPY projection.statement ({columns}) FROM STDIN") as copy:
            for each in found:
                copy.write_row([persona, each.seq, each.start, each.stop, each.bytes, each.kind, each.chance])
        return through

    def purge(self, connection: Connection, persona: UUID, seqs: Collection[int] | None) -> None:
        if seqs is None:
            connection.execute("DELETE FROM projection.statement WHERE persona = %s", [persona])
        else:
            query = "DELETE FROM projection.statement WHERE persona = %s AND seq = ANY(%s::bigint[])"
            connection.execute(query, [persona, list(seqs)])


def read_stored(connection: Connection, persona: UUID, after: int, through: int) -> list[Candidate]:
    span = {"persona": persona, "after": after, "through": through}
    return [Candidate(*row) for row in connection.execute(_STORED, span, binary=True).fetchall()]


def classify(connection: Connection, persona: UUID, after: int, through: int) -> list[Candidate]:
    found: list[Candidate] = []
    for start in range(after, through, _PAGE_EVENTS):
        page = {"persona": persona, "after": start, "through": min(start + _PAGE_EVENTS, through)}
        found += _classified(connection.execute(_VECTORS, page | {"model": BUILT_IN_MODEL}, binary=True).fetchall())
    # A long fact is found once for each of its passages, and the likeliest stands for it.
    likeliest = {(each.seq, each.start): each for each in sorted(found, key=attrgetter("chance"))}
    return [likeliest[key] for key in sorted(likeliest)]


def _classified(rows: list[tuple[Any, ...]]) -> Iterator[Candidate]:
    if not rows:
        return
    groups = [unpack(packed, dimensions) for _, dimensions, packed, *_ in rows]
    places = [(row, number) for row, group in zip(rows, groups, strict=True) for number in range(len(group))]
    classifier = built_in_classifier()
    by_meaning = classifier.by_meaning(np.concatenate(groups))
    for place in np.flatnonzero(by_meaning.max(axis=1) >= _POSSIBLE):
        (seq, _, _, is_fact, at, speaker, user, live, text), number = places[place]
        for start, stop in [(0, len(text))] if is_fact else _told_in(text, number):
            both = together(by_meaning[place], classifier.by_words(text[start:stop]))
            if is_fact:
                # It is in the third person, whose words the classifier knows less well.
                both = np.maximum(both, by_meaning[place] - _LIKELY)
            if both.max() >= _LIKELY:
                size, kind = len(text[start:stop].encode()), list(KINDS)[both.argmax()]
                yield Candidate(at, seq, start, stop, size, is_fact, speaker, user, live, kind, float(both.max()))


def _told_in(text: str, passage: int) -> Iterator[tuple[int, int]]:
    """The spans of that passage's sentences, less its questions and those about others."""
    for first, last in passages(text)[passage : passage + 1]:
        for start, end in sentence_spans(text[first:last]):
            sentence = text[first + start : first + end]
            if sentence[-1] not in "?？" and may_be_of_the_speaker(sentence):
                yield first + start, first + end

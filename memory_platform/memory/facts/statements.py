"""With no language model: the sentences in which users seem to say something lasting of themselves.

It reads the vectors that recall has stored, and also rates the facts that nobody has rated.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from memory_platform.memory.facts.profile import Statement
from memory_platform.memory.facts.statement_kinds import KINDS, built_in_classifier, may_be_of_the_speaker, together
from memory_platform.memory.recall.cache import SizedCache
from memory_platform.memory.recall.embeddings import Embeddings
from memory_platform.memory.recall.projector import RECALL_ITEMS
from memory_platform.memory.recall.vectors import unpack
from memory_platform.memory.text.passages import passages, sentence_spans
from memory_platform.memory.text.terms import fold
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.projection.view import View
from memory_platform.schemas.facts import OUTCOME_TOPIC, Importance
from memory_platform.services.database import Database

# A sentence is shown only at this chance. To miss an allergy costs more than to quote a line too many, while a false
# wish would read as an order.
SURE = 0.6
_SURE_BY_KIND = {"health": 0.47, "diet": 0.47, "wish": 0.8}
# This is enough to keep an older sentence of its kind from being shown.
_LIKELY = 0.2
# A fact is true in any case, and only its place is at stake.
_SURE_OF_A_FACT = 0.3
# The chance that its passage's vector must give, for a sentence to be looked at.
_POSSIBLE = 0.03

_CACHE_BYTES = 20_000_000
_BYTES_PER_CANDIDATE = 300
_PAGE_EVENTS = 4_000

_VECTORS = f"""
    SELECT e.seq, e.dimensions, e.passages, i.kind = 'fact', i.at, i.speaker, t.user_id, t.live, left(t.text, 10000)
    FROM projection.recall_item i,
    LATERAL (
        SELECT user_id, live, text FROM projection.message
        WHERE (persona, seq) = (i.persona, i.seq) AND i.role = 'user' AND NOT hearsay
        UNION ALL
        SELECT user_id, false, text FROM projection.fact
        WHERE (persona, seq) = (i.persona, i.seq) AND i.kind = 'fact'
            AND importance IS NULL AND topic IS DISTINCT FROM '{OUTCOME_TOPIC}'
        OFFSET 0
    ) t,
    LATERAL (
        SELECT * FROM projection.embedding WHERE (persona, model, seq, part) = (i.persona, %(model)s, i.seq, 0) OFFSET 0
    ) e
    WHERE i.persona = %(persona)s AND i.seq > %(after)s AND i.seq <= %(through)s
        AND (i.kind = 'fact' OR i.role = 'user' AND i.self_reference >= 0)
"""


class Candidate(NamedTuple):
    at: datetime
    seq: int
    # None for a fact.
    span: tuple[int, int] | None
    bytes: int
    speaker: str | None
    user: str | None
    live: bool
    kind: str
    chance: float


@dataclass(frozen=True)
class _Candidates:
    found: tuple[Candidate, ...] = ()

    @property
    def nbytes(self) -> int:
        return len(self.found) * _BYTES_PER_CANDIDATE


class StatementFinder:
    """It keeps each persona's candidates in memory, and reads only the vectors that are new."""

    def __init__(self, database: Database, embeddings: Embeddings) -> None:
        self._database = database
        self._embeddings = embeddings
        self._cache = SizedCache[_Candidates](_CACHE_BYTES)

    def catch_up(self, view: View) -> None:
        """In a turn, recall has done this."""
        view.catch_up(RECALL_ITEMS, self._embeddings)

    def candidates(self, view: View) -> list[Candidate]:
        """There are none with another embedder, since the classifier was fitted to the built-in one."""
        if self._embeddings.variant != BUILT_IN_MODEL:
            return []
        standing = view.catch_up(RECALL_ITEMS)
        generation = tuple(standing.generations([RECALL_ITEMS, self._embeddings]))
        through = standing.position(self._embeddings)
        held = self._cache.get(view.persona, generation, through, _Candidates(), partial(self._load, view.persona))
        return [each for each in held.found if each.seq <= view.position]

    def _load(self, persona: UUID, held: _Candidates, after: int, through: int) -> _Candidates:
        found = list(held.found)
        with self._database.connection() as connection:
            for start in range(after, through, _PAGE_EVENTS):
                page = {"after": start, "through": min(start + _PAGE_EVENTS, through)}
                rows = connection.execute(_VECTORS, page | {"persona": persona, "model": BUILT_IN_MODEL}, binary=True)
                found += _classified(rows.fetchall())
        return _Candidates(tuple(found))


def _classified(rows: list[tuple[Any, ...]]) -> Iterator[Candidate]:
    if not rows:
        return
    groups = [unpack(packed, dimensions) for _, dimensions, packed, *_ in rows]
    places = [(row, number) for row, group in zip(rows, groups, strict=True) for number in range(len(group))]
    classifier = built_in_classifier()
    by_meaning = classifier.by_meaning(np.concatenate(groups))
    for place in np.flatnonzero(by_meaning.max(axis=1) >= _POSSIBLE):
        (seq, _, _, is_fact, at, speaker, user, live, text), number = places[place]
        for start, end in [(0, len(text))] if is_fact else _told_in(text, number):
            both = together(by_meaning[place], classifier.by_words(text[start:end]))
            if is_fact:
                # It is in the third person, whose words the classifier knows less well.
                both = np.maximum(both, by_meaning[place] - _LIKELY)
            if both.max() >= _LIKELY:
                span, size = None if is_fact else (start, end), len(text[start:end].encode())
                yield Candidate(at, seq, span, size, speaker, user, live, list(KINDS)[both.argmax()], float(both.max()))


def _told_in(text: str, passage: int) -> Iterator[tuple[int, int]]:
    """The spans of that passage's sentences, less its questions and those about others."""
    for first, last in passages(text)[passage : passage + 1]:
        for start, end in sentence_spans(text[first:last]):
            sentence = text[first + start : first + end]
            if sentence[-1] not in "?？" and may_be_of_the_speaker(sentence):
                yield first + start, first + end


def unread_by_the_model(candidates: Iterable[Candidate], requested_at: int) -> list[Candidate]:
    """Once a model keeps the facts: what history that it hasn't been asked to read says of health."""
    return [each for each in candidates if each.kind == "health" and not each.live and each.seq > requested_at]


def rated_facts(candidates: Iterable[Candidate]) -> dict[int, Importance]:
    return {
        each.seq: KINDS[each.kind][0] for each in candidates if each.span is None and each.chance >= _SURE_OF_A_FACT
    }


def lasting_statements(
    candidates: Iterable[Candidate], speaker: str | None, user: str | None, hidden: Collection[int]
) -> list[Statement]:
    """The newest of each kind. With no speaker named, those of each speaker."""
    statements, seen = [], Counter[tuple[str | None, str]]()
    for each in sorted(candidates, key=lambda each: (each.at, each.seq), reverse=True):
        is_own = speaker is None or each.speaker is None or fold(each.speaker) == fold(speaker)
        is_own = is_own and (user is None or each.user in (None, user))
        if each.span is None or not is_own or each.seq in hidden:
            continue
        (importance, most), key = KINDS[each.kind], (None if speaker else each.speaker, each.kind)
        is_sure = each.chance >= _SURE_BY_KIND.get(each.kind, SURE)
        if is_sure and seen[key] < most:
            statements.append(Statement(each.seq, each.at, each.span, each.bytes, importance))
        seen[key] += is_sure or most == 1
    return statements

"""With no language model: the sentences in which users seem to say something lasting of themselves.

It also rates the facts that nobody has rated.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from memory_platform.memory.facts.profile import Statement
from memory_platform.memory.facts.statement_cache import Candidate, StatementCache, classify, read_stored
from memory_platform.memory.facts.statement_kinds import KINDS
from memory_platform.memory.recall.cache import SizedCache
from memory_platform.memory.recall.projector import RECALL_ITEMS
from memory_platform.memory.text.terms import fold
from memory_platform.projection.view import View
from memory_platform.schemas.facts import Importance
from memory_platform.services.database import Database

# A sentence is shown only at this chance. To miss an allergy costs more than to quote a line too many, while a false
# wish would read as an order.
SURE = 0.6
_SURE_BY_KIND = {"health": 0.47, "diet": 0.47, "wish": 0.8}
# A fact is true in any case, and only its place is at stake.
_SURE_OF_A_FACT = 0.3

_CACHE_BYTES = 20_000_000
_BYTES_PER_CANDIDATE = 300


class _Group(NamedTuple):
    kind: str
    speaker: str | None
    user: str | None
    live: bool


class _Sentences(NamedTuple):
    oldest_first: Sequence[Candidate] = ()
    last_seq: int = 0


@dataclass(frozen=True)
class Candidates:
    """Sorted into groups as they come, so that a turn looks only at the newest few of each. Threads share it."""

    rated_facts: Mapping[int, Importance] = field(default_factory=dict)
    groups: Mapping[_Group, _Sentences] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        sentences = sum(len(each.oldest_first) for each in self.groups.values())
        return (len(self.rated_facts) + sentences) * _BYTES_PER_CANDIDATE

    def extended(self, found: Iterable[Candidate]) -> "Candidates":
        rated, added = {}, defaultdict(list)
        for each in found:
            importance, most = KINDS[each.kind]
            if each.is_fact:
                if each.chance >= _SURE_OF_A_FACT:
                    rated[each.seq] = importance
            # Where only the newest is shown, one in doubt keeps the older ones out.
            elif most == 1 or (most and _is_sure(each)):
                added[_Group(each.kind, each.speaker, each.user, each.live)].append(each)
        groups = dict(self.groups)
        for group, new in added.items():
            old = groups.get(group, _Sentences())
            last_seq = max(old.last_seq, *(each.seq for each in new))
            groups[group] = _Sentences(_in_order(old.oldest_first, sorted(new, key=_recency)), last_seq)
        return Candidates({**self.rated_facts, **rated} if rated else self.rated_facts, groups)

    def lasting_statements(
        self, speaker: str | None, user: str | None, hidden: Collection[int], position: int, read_through: int | None
    ) -> list[Statement]:
        """The newest of each kind, up to that position. With no speaker named, those of each speaker.

        Once a model keeps the facts, `read_through` is how far it was asked to read history. All that is left to find
        is then what later history says of health.
        """
        rivals = defaultdict(list)
        for group, sentences in self.groups.items():
            is_unread = group.kind == "health" and not group.live and sentences.last_seq > (read_through or 0)
            if _is_own(group, speaker, user) and (read_through is None or is_unread):
                rivals[group.kind, None if speaker else group.speaker].append(reversed(sentences.oldest_first))
        chosen: list[Candidate] = []
        for (kind, _), groups in rivals.items():
            newest_first = heapq.merge(*groups, key=_recency, reverse=True)
            visible = (each for each in newest_first if (read_through or 0) < each.seq <= position)
            chosen += _newest(visible, hidden, KINDS[kind][1])
        return [
            Statement(each.seq, each.at, (each.start, each.stop), each.bytes, KINDS[each.kind][0])
            for each in sorted(chosen, key=_recency, reverse=True)
        ]


class StatementFinder:
    """It keeps each persona's candidates in memory. It starts from the stored ones, and classifies only the rest."""

    def __init__(self, database: Database, stored: StatementCache) -> None:
        self._database = database
        self._stored = stored
        self._held = SizedCache[Candidates](_CACHE_BYTES)

    def catch_up(self, view: View) -> None:
        """In a turn, recall has done this."""
        view.catch_up(RECALL_ITEMS, self._stored.embeddings)

    def candidates(self, view: View) -> Candidates:
        """They may reach past the view's position."""
        if not self._stored.can_classify:
            return Candidates()
        standing, embeddings = view.catch_up(RECALL_ITEMS), self._stored.embeddings
        generation = tuple(standing.generations([RECALL_ITEMS, embeddings]))
        load = partial(self._load, view.persona, standing.position(self._stored))
        return self._held.get(view.persona, generation, standing.position(embeddings), Candidates(), load)

    def _load(self, persona: UUID, stored_through: int, held: Candidates, after: int, through: int) -> Candidates:
        middle = min(max(after, stored_through), through)
        with self._database.connection() as connection:
            stored = read_stored(connection, persona, after, middle) if after < middle else []
            return held.extended([*stored, *classify(connection, persona, middle, through)])


def _recency(candidate: Candidate) -> tuple[datetime, int, int]:
    """Of one message's sentences, the first counts as the newest."""
    return candidate.at, candidate.seq, -candidate.start


def _in_order(old: Sequence[Candidate], new: list[Candidate]) -> list[Candidate]:
    """Only history that is imported later can be out of order."""
    if old and _recency(new[0]) < _recency(old[-1]):
        return sorted([*old, *new], key=_recency)
    return [*old, *new]


def _is_sure(candidate: Candidate) -> bool:
    return candidate.chance >= _SURE_BY_KIND.get(candidate.kind, SURE)


def _is_own(group: _Group, speaker: str | None, user: str | None) -> bool:
    is_speaker = speaker is None or group.speaker is None or fold(group.speaker) == fold(speaker)
    return is_speaker and (user is None or group.user in (None, user))


def _newest(newest_first: Iterable[Candidate], hidden: Collection[int], most: int) -> Iterator[Candidate]:
    shown = (each for each in newest_first if each.seq not in hidden)
    return filter(_is_sure, islice(shown, most))

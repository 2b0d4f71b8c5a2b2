"""The deriver that gives each perception its type and its attention."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from uuid import UUID

import numpy as np

from memory_platform.faculties.thoughts.attention import (
    READ_CHARS,
    Floats,
    Score,
    Settled,
    Text,
    attend,
    built_in_type,
    subject_at_stake,
    subjects_of,
)
from memory_platform.faculties.thoughts.registry import read_registry
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.memory.built_in_vectors import built_in_vectors, embed_passages
from memory_platform.memory.summaries.statements import content_words
from memory_platform.models.embedder import BUILT_IN_MODEL, built_in_embedder
from memory_platform.projection.kinds import Cache, Deriver, Subject
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.thought_tables import UnattendedRow
from memory_platform.schemas.thoughts import ItemAttended, ItemType
from memory_platform.services.caches import RecentlyUsed
from memory_platform.services.database import Database

_BATCH_IF_CACHED, _BATCH_IF_NOT = 1_000, 64
# However old the persona is, an item meets only this many of its latest settled memories, of its strongest, and of
# its knowledge. There are fewer where each process must embed them for itself.
_MET_IF_CACHED, _MET_IF_NOT = 512, 48
_KNOWLEDGE_PULL = 80
_VECTORS_KEPT = 10_000
_LIKE_AN_EXAMPLE = 0.6
# Live perceptions get a closer look, and so does history that comes a few messages at a time.
_FEW, _MOST_READ_CLOSELY = 4, 32
_WORD = re.compile(r"[A-Za-z]{3,}")
_MOST_WORDS = 12

_SETTLED = """
    SELECT chosen.seq, left(m.text, %(chars)s), chosen.pull
    FROM (
        (SELECT seq, pull FROM projection.stream_item WHERE persona = %(persona)s AND pull > 0
            ORDER BY scored_seq DESC LIMIT %(most)s)
        UNION
        (SELECT seq, pull FROM projection.stream_item WHERE persona = %(persona)s AND pull > 0
            ORDER BY pull DESC, seq DESC LIMIT %(most)s)
    ) chosen, LATERAL (SELECT text FROM projection.message WHERE (persona, seq) = (%(persona)s, chosen.seq) OFFSET 0) m
    UNION ALL
    (SELECT seq, text, %(pull)s FROM projection.watched WHERE persona = %(persona)s ORDER BY seq DESC LIMIT %(most)s)
    ORDER BY 1
"""


class Attending:
    """If recall uses the built-in embedder, it waits for recall's vectors, so that nothing is embedded twice."""

    def __init__(self, database: Database, recall_vectors: Cache) -> None:
        shared = recall_vectors if recall_vectors.variant == BUILT_IN_MODEL else None
        self._database = database
        self._most_met = _MET_IF_CACHED if shared else _MET_IF_NOT
        self._vectors = RecentlyUsed[int, Floats](_VECTORS_KEPT)
        self.deriver = Deriver(
            "attention",
            UnattendedRow,
            self._derive,
            uses_llm=False,
            batch_size=_BATCH_IF_CACHED if shared else _BATCH_IF_NOT,
            is_on=lambda settings: settings.thoughts,
            waits_for=shared,
            # Summaries go by the scores.
            goes_first=True,
        )

    def score(self, persona: UUID, text: str) -> Score:
        """For a text that isn't in the log."""
        return attend([Text(read.LAST_SEQ, text, embed_passages([text])[0])], self.settled(persona))[0]

    def foresee(self, persona: UUID, text: str | None) -> dict[int, ItemAttended]:
        """What the perceptions that wait would get, and then `text`, as the last seq there is. Nothing is logged."""
        with self._database.connection() as connection:
            query = "SELECT subject FROM projection.unattended WHERE persona = %s ORDER BY subject DESC LIMIT %s"
            seqs = [seq for (seq,) in connection.execute(query, [persona, _BATCH_IF_NOT])]
            messages = _messages(read.by_seq(connection, persona, seqs))
        if text is not None:
            messages[read.LAST_SEQ] = MessagePerceived(text=text, conversation="", at=datetime.now(UTC), live=True)
        return self._attended(persona, messages)

    def _derive(self, persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
        with self._database.connection() as connection:
            events = read.by_seq(connection, persona, [subject.seq for subject in subjects])
        bodies = self._attended(persona, _messages(events))
        answers = {}
        for subject in subjects:
            # One that was erased a moment ago gets an answer that will be refused with its source.
            body = bodies.get(subject.seq) or ItemAttended(seq=subject.seq, type="", attention=0)
            event = events[subject.seq]
            answers[subject] = [NewEvent(body, at=event.happened_at, sources=[event.uid])]
        return answers

    def _attended(self, persona: UUID, messages: Mapping[int, MessagePerceived]) -> dict[int, ItemAttended]:
        with self._database.connection() as connection:
            taught = [each for each in read_registry(connection, persona).types.values() if each.examples]
        vectors = built_in_vectors(self._database, persona, {seq: each.text for seq, each in messages.items()})
        close = [seq for seq, each in messages.items() if each.live or len(messages) <= _FEW][-_MOST_READ_CLOSELY:]
        texts = [
            Text(seq, each.text, vectors[seq], each.role == "assistant", word_subjects if seq in close else None)
            for seq, each in messages.items()
        ]
        return {
            text.seq: ItemAttended(
                seq=text.seq,
                type=_type_of(text, taught),
                attention=round(100 * score.attention),
                pull=round(100 * score.pull),
                raised_by=score.raised_by,
                live=messages[text.seq].live,
            )
            for text, score in zip(texts, attend(texts, self.settled(persona)), strict=True)
        }

    def settled(self, persona: UUID) -> list[Settled]:
        """The memories that a new item meets."""
        values = {"persona": persona, "most": self._most_met, "chars": READ_CHARS, "pull": _KNOWLEDGE_PULL}
        with self._database.connection() as connection:
            rows = connection.execute(_SETTLED, values).fetchall()
        # The text is part of the key, since a restore can give a position to another event.
        keys = {seq: hash((persona, seq, text)) for seq, text, _ in rows}
        held = self._vectors.among(keys.values())
        known = {seq: held[key] for seq, key in keys.items() if key in held}
        if missing := {seq: text for seq, text, _ in rows if seq not in known}:
            found = built_in_vectors(self._database, persona, missing)
            known |= {seq: subject_at_stake(passages) for seq, passages in found.items()}
            for seq in found:
                self._vectors.put(keys[seq], known[seq])
        return [Settled(seq, text, known[seq], pull / 100) for seq, text, pull in rows]


# Some 20 kB each. They are known by a digest, so that no erased text lingers here.
_word_subjects = RecentlyUsed[bytes, Floats](1_024)


def word_subjects(text: str) -> Floats:
    """Of its first English words of substance. Chinese has its shared characters instead."""
    key = hashlib.sha256(text[:READ_CHARS].encode(errors="replace")).digest()
    subjects = _word_subjects.get(key)
    if subjects is None:
        words = [word for word in dict.fromkeys(_WORD.findall(text[:READ_CHARS])) if content_words(word)][:_MOST_WORDS]
        subjects = subjects_of(built_in_embedder().embed(words)) if words else np.empty((0, 0), np.float32)
        _word_subjects.put(key, subjects)
    return subjects


def _messages(events: Mapping[int, Event]) -> dict[int, MessagePerceived]:
    return {seq: message for seq in sorted(events) if (message := events[seq].body(MessagePerceived))}


def _type_of(text: Text, taught: Sequence[ItemType]) -> str:
    if text.is_own:
        return "utterance"
    likeness = {each.name: float((text.passages @ _vectors_of(tuple(each.examples)).T).max()) for each in taught}
    nearest = max(likeness, key=likeness.__getitem__, default=None)
    return nearest if nearest and likeness[nearest] >= _LIKE_AN_EXAMPLE else built_in_type(text.text)


@lru_cache(maxsize=256)
def _vectors_of(examples: tuple[str, ...]) -> Floats:
    return np.concatenate(embed_passages(examples))

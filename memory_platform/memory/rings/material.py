"""What a ring's chapter and line are made from."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID, uuid4

from memory_platform.log import read
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.rings.chapters import Marks
from memory_platform.memory.rings.lines import LifeChange
from memory_platform.memory.rings.placement import MAX_SCENES
from memory_platform.memory.summaries import lexicon
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.rings import RingWritten, SceneSummarised
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

SAMPLE_CHARS = 100

_MARKS = """
    SELECT k.seq, k.message_seq, k.is_private, k.is_change FROM projection.message_mark k
    JOIN projection.scene_message p ON (p.persona, p.seq) = (k.persona, k.message_seq)
    JOIN projection.scene s ON (s.persona, s.number) = (p.persona, p.scene)
    WHERE k.persona = %(persona)s AND s.ring = %(ring)s AND k.by_fact
        AND k.seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s))
    ORDER BY s.started_at, k.seq
"""


class Material(NamedTuple):
    # In order of time.
    summaries: list[SceneSummarised]
    # Of each scene's summary, by the scene's number.
    uids: dict[int, UUID]
    marks: Marks
    # The latest fact that marked a message, or 0.
    marked_seq: int
    # Those that may be shown, in order of time.
    changes: list[LifeChange]
    # The model's latest words for the ring.
    written: RingWritten | None
    written_uid: UUID | None

    def language(self, settings: Settings, otherwise: str = "") -> Language:
        step = len(self.summaries) // 20 + 1
        return language_for(
            settings, " ".join(each.text[:SAMPLE_CHARS] for each in self.summaries[::step]) or otherwise
        )

    def with_summaries(self, newer: Sequence[SceneSummarised]) -> "Material":
        """These aren't logged, so nothing that is made from them can be."""
        by_scene = {each.scene: each for each in (*self.summaries, *newer)}
        summaries = sorted(by_scene.values(), key=lambda each: (each.started_at, each.scene))
        return self._replace(summaries=summaries, uids=self.uids | {each.scene: uuid4() for each in newer})


def read_material(connection: Connection, persona: UUID, ring: int) -> Material:
    values = {"persona": persona, "ring": ring, "most": 5 * MAX_SCENES}
    rows = connection.execute(
        """
        (
            SELECT summary_seq FROM projection.scene
            WHERE persona = %(persona)s AND ring = %(ring)s AND summary_seq IS NOT NULL
            ORDER BY started_at, number LIMIT %(most)s
        ) UNION ALL
        SELECT max(seq) FROM projection.ring_writing
        WHERE persona = %(persona)s AND ring = %(ring)s AND retracted_seq IS NULL
        """,
        values,
    )
    seqs = [seq for (seq,) in rows if seq]
    marks = connection.execute(_MARKS, values).fetchall()
    private = {message for _, message, is_private, _ in marks if is_private}
    changes = {message: seq for seq, message, _, is_change in marks if is_change}
    fact_seqs = list(dict.fromkeys(seq for seq, _, is_private, is_change in marks if is_change and not is_private))
    events = read.by_seq(connection, persona, [*seqs, *fact_seqs])
    found = [(events[seq].uid, body) for seq in seqs if (body := events[seq].body(SceneSummarised)) and body.text]
    writings = [(written, event.uid) for event in events.values() if (written := event.body(RingWritten))]
    facts = [(events[seq].uid, fact) for seq in fact_seqs if (fact := events[seq].body(FactAdded))]
    return Material(
        [body for _, body in found],
        {body.scene: uid for uid, body in found},
        Marks(private, changes.keys()),
        max((seq for seq, *_ in marks), default=0),
        _discreet(facts),
        *(writings[0] if writings else (None, None)),
    )


def _discreet(facts: Sequence[tuple[UUID, FactAdded]]) -> list[LifeChange]:
    return [
        LifeChange(uid, " ".join(fact.text.split()), fact.source_seqs)
        for uid, fact in facts
        if not lexicon.is_private(fact.text)
    ]

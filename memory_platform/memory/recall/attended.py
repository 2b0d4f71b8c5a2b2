"""What recall takes from the thought stream: the attention of the memories that settled, and a few conclusions."""

from dataclasses import dataclass, field
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.ranking import Ranking
from memory_platform.services.database import Connection

# The projector that writes `stream_item`. Recall doesn't wait for it.
STREAM = "thoughts"

# What the highest attention adds to a score: enough to settle a close call, and no more.
_GAIN = 0.15
_MOST_CONCLUSIONS = 3


@dataclass(frozen=True)
class Attended:
    # For each memory: its seq, the position at which it was scored, and its attention in hundredths.
    rows: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def gains(self, timeline: Timeline, known_at: int) -> Scores:
        seqs, scored_seqs, attention = self.rows.T
        by_seq = np.zeros(max([seqs.max(initial=0), *timeline.index["seq"][-1:]]) + 1, np.float32)
        known = np.flatnonzero(scored_seqs <= known_at)
        by_seq[seqs[known]] = _GAIN * attention[known] / 1000
        return by_seq.take(timeline["seq"])


def with_few_conclusions(ranking: Ranking, timeline: Timeline) -> Ranking:
    """Roles write many thoughts on one remark, and those would take the places of what really happened."""
    is_thought = timeline.labelled("kind", ["thought"])
    if not is_thought.any():
        return ranking
    allowed = ~is_thought
    allowed[ranking.only(is_thought).leading(_MOST_CONCLUSIONS)] = True
    return ranking.only(allowed)


def load_attended(connection: Connection, persona: UUID, attended: Attended, after: int, through: int) -> Attended:
    [(packed,)] = connection.execute(
        """
        SELECT string_agg(int8send(seq) || int8send(scored_seq) || int8send(attention), '') FROM projection.stream_item
        WHERE persona = %s AND pull > 0 AND scored_seq > %s AND scored_seq <= %s
        """,
        [persona, after, through],
        binary=True,
    )
    return Attended(np.concatenate([attended.rows, np.frombuffer(packed or b"", ">i8").reshape(-1, 3)]))

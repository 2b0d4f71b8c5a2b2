"""Reading appraisals, recent recall, images and narratives."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from memory_platform.faculties.emotion.rumination import WINDOW_TURNS, Rumination
from memory_platform.log.read import LAST_SEQ
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.emotion import Affect
from memory_platform.services.database import Connection, one_row


def appraisals(connection: Connection, persona: UUID, seqs: Collection[int]) -> dict[int, Affect]:
    rows = connection.execute(
        """
        SELECT a.* FROM unnest(%s::bigint[]) wanted, LATERAL (
            SELECT seq, valence, arousal FROM projection.appraisal WHERE (persona, seq) = (%s, wanted) OFFSET 0
        ) a
        """,
        [list(seqs), persona],
    )
    return {seq: Affect(valence / 1000, arousal / 1000) for seq, valence, arousal in rows}


def live_unappraised(connection: Connection, persona: UUID, through: int, most: int) -> list[Subject]:
    rows = connection.execute(
        """
        SELECT subject, generation FROM projection.unappraised
        WHERE persona = %s AND live AND subject <= %s ORDER BY subject LIMIT %s
        """,
        [persona, through, most],
    )
    return [Subject(*row) for row in rows]


def recalled_lately(
    connection: Connection, persona: UUID, turns: int = WINDOW_TURNS, known_at: int = LAST_SEQ, after: int = 0
) -> dict[int, list[int]]:
    """What each of the latest turns recalled, newest first, by the seq at which that was logged."""
    rows = connection.execute(
        """
        SELECT seq, seqs FROM projection.recollection
        WHERE persona = %s AND seq > %s AND seq <= %s ORDER BY seq DESC LIMIT %s
        """,
        [persona, after, known_at, turns],
    )
    return dict(rows.fetchall())


def read_rumination(connection: Connection, persona: UUID, known_at: int) -> Rumination:
    return Rumination.of(list(recalled_lately(connection, persona, known_at=known_at).values()))


def images(connection: Connection, persona: UUID, seqs: Collection[int]) -> dict[int, tuple[int, str]]:
    """For each of these memories that was made under an image: the card's seq, and the image."""
    rows = connection.execute(
        """
        SELECT message_seq, seq, image FROM projection.card
        WHERE persona = %s AND message_seq = ANY(%s::bigint[]) AND image <> ''
        ORDER BY seq
        """,
        [persona, list(seqs)],
    )
    return {message_seq: (seq, image) for message_seq, seq, image in rows}


def latest_narrative(
    connection: Connection, persona: UUID, known_at: int = LAST_SEQ, as_of: datetime | None = None
) -> tuple[int, str] | None:
    return connection.execute(
        """
        SELECT seq, text FROM projection.narrative
        WHERE persona = %s AND seq <= %s AND at <= coalesce(%s::timestamptz, 'infinity') ORDER BY seq DESC LIMIT 1
        """,
        [persona, known_at, as_of],
    ).fetchone()


def count_unappraised(connection: Connection, persona: UUID) -> int:
    return int(one_row(connection, "SELECT count(*) FROM projection.unappraised WHERE persona = %s", [persona])[0])

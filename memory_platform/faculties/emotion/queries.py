"""Reading emotion back: appraisals, recent recall, images, narratives, and how a turn was steered."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from memory_platform.faculties.emotion.rumination import WINDOW_TURNS, Rumination
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.read import LAST_SEQ
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.emotion import Affect, Attention, Card, CardWritten, Fragment, MonologueWritten
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection, one_row
from memory_platform.turn.explanation import Explained, LoggedTurn
from memory_platform.turn.prompt import ERASED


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
    connection: Connection, persona: UUID, turns: int = WINDOW_TURNS, known_at: int = LAST_SEQ
) -> dict[int, list[int]]:
    """What each of the latest turns recalled, newest first, by the seq at which that was logged."""
    rows = connection.execute(
        """
        SELECT seq, seqs FROM projection.recollection
        WHERE persona = %s AND seq <= %s ORDER BY seq DESC LIMIT %s
        """,
        [persona, known_at, turns],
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


def recalled_since_narrative(connection: Connection, persona: UUID, turns: int) -> tuple[int, list[list[int]]]:
    """The latest narrative's seq or 0, and what so many of the latest turns after it recalled, newest first."""
    rows = connection.execute(
        """
        SELECT since, seqs
        FROM (SELECT coalesce(max(seq), 0) AS since FROM projection.narrative WHERE persona = %(persona)s) narrative
        LEFT JOIN LATERAL (
            SELECT seq, seqs FROM projection.recollection
            WHERE persona = %(persona)s AND seq > since ORDER BY seq DESC LIMIT %(turns)s
        ) recollection ON true
        ORDER BY seq DESC
        """,
        {"persona": persona, "turns": turns},
    ).fetchall()
    return rows[0][0], [seqs for _, seqs in rows if seqs is not None]


def count_unappraised(connection: Connection, persona: UUID) -> int:
    return int(one_row(connection, "SELECT count(*) FROM projection.unappraised WHERE persona = %s", [persona])[0])


def explain(connection: Connection, persona: UUID, turn: LoggedTurn) -> Explained:
    return Explained({"attention": _attention_in(connection, persona, turn.message, turn.context.seq)})


def _attention_in(connection: Connection, persona: UUID, event: Event, context_seq: int) -> Attention | None:
    """None if the turn had no card, or that has been erased. A message may have had other turns."""
    cards = [each for each in read.made_from(connection, persona, event, CardWritten.TYPE) if each.seq < context_seq]
    card, message = cards[-1].body(CardWritten) if cards else None, event.body(MessagePerceived)
    if card is None or message is None:
        return None
    monologues = read.made_from(connection, persona, event, MonologueWritten.TYPE)
    monologues = [each for each in monologues if cards[-1].seq < each.seq < context_seq]
    monologue = monologues[-1].body(MonologueWritten) if monologues else None
    slots = dict(line.partition(": ")[::2] for line in monologue.text.split("\n")) if monologue else {}
    direction, _, image = card.text.partition("\n")
    return Attention(
        valence=card.valence / 1000,
        arousal=card.arousal / 1000,
        openness=card.openness / 1000,
        hops=card.hops,
        fragments=[
            Fragment(message.text[each.start : each.end], each.salience / 1000, each.kept) for each in card.fragments
        ],
        card=Card(card.v / 1000, card.a / 1000, direction, image, card.breadth / 1000, card.mode),
        card_origin=card.origin,
        card_model=card.model,
        card_fault=card.fault,
        by_direction=list(card.by_direction),
        by_edges=list(card.by_edges),
        ruminating=list(card.ruminating),
        vetoed=list(monologue.vetoed) if monologue else [],
        monologue={ERASED: ERASED} if monologues and not monologue else slots,
    )

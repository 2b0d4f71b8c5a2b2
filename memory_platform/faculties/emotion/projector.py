"""Emotion's tables, with the storing and reading of edges and open ends.

It is one projector, so that a turn has one checkpoint to move.
"""

import struct
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from uuid import UUID

from memory_platform.faculties.emotion.edges import EmotionalEdge, End, OpenEnds, cells_near, strengthened
from memory_platform.faculties.emotion.mood import fold_pushes
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.messages import is_live
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.emotion import Appraised, CardWritten, MoodMoved, NarrativeWritten, RecalledTogether
from memory_platform.schemas.emotion_tables import (
    AppraisalRow,
    CardRow,
    EdgeRow,
    MoodRow,
    NarrativeRow,
    OpenEndsRow,
    RecollectionRow,
    UnappraisedRow,
)
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.services.database import Connection

_END = struct.Struct("<5q")

# OFFSET 0 keeps each a lookup by key, whatever the statistics say.
_EDGES_AT = """
    SELECT here, e.* FROM unnest(%(seqs)s::bigint[]) here, LATERAL (
        SELECT earlier, strength FROM projection.edge WHERE persona = %(persona)s AND later = here
        UNION ALL
        SELECT later, strength
        FROM (SELECT * FROM projection.edge WHERE earlier = here AND persona = %(persona)s OFFSET 0) e
        OFFSET 0
    ) e
"""


def edges_at(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[tuple[int, int, float]]:
    rows = connection.execute(_EDGES_AT, {"persona": persona, "seqs": list(seqs)})
    return [(here, there, strength / 1000) for here, there, strength in rows]


def partners_of(connection: Connection, persona: UUID, new: End) -> dict[int, float]:
    """The edges that a memory would get, by their other ends."""
    ends = _read_ends(connection, persona, "projection.open_ends", cells_near(new))
    return {end.seq: strength / 1000 for end, strength in ends.partners(new)}


def join(connection: Connection, persona: UUID, changes: Sequence[End | int]) -> None:
    """For the projector. A number is a retracted memory, which takes no more edges."""
    if not changes:
        return
    only = changes[0] if len(changes) == 1 else None
    ends = _read_ends(connection, persona, "open_ends", cells_near(only) if isinstance(only, End) else None)
    edges: list[EmotionalEdge] = []
    for change in changes:
        if isinstance(change, End):
            edges += ends.add(change)
        else:
            ends.remove({change})
    insert_rows(connection, EdgeRow, persona, (edge._asdict() | {"recalls": 0} for edge in edges))
    if changed := sorted(ends.changed):
        connection.execute(
            """
            INSERT INTO open_ends SELECT %s, * FROM unnest(%s::integer[], %b::bytea[])
            ON CONFLICT (persona, cell) DO UPDATE SET ends = excluded.ends
            """,
            [persona, changed, [b"".join(_END.pack(*end) for end in ends.cells[cell]) for cell in changed]],
        )


def strengthen(connection: Connection, persona: UUID, recalls: Sequence[Collection[int]]) -> None:
    """For the projector: the edges among each of these sets of memories."""
    together = Counter(frozenset(pair) for seqs in recalls for pair in combinations(seqs, 2))
    if not together:
        return
    rows = connection.execute(
        """
        SELECT e.* FROM unnest(%s::bigint[]) here,
            LATERAL (SELECT later, earlier, strength FROM edge WHERE persona = %s AND later = here OFFSET 0) e
        """,
        [list({seq for seqs in recalls for seq in seqs}), persona],
    ).fetchall()
    changes = [
        (strengthened(strength, times), times, persona, later, earlier)
        for later, earlier, strength in rows
        if (times := together[frozenset((later, earlier))])
    ]
    if changes:
        connection.cursor().executemany(
            "UPDATE edge SET strength = %s, recalls = recalls + %s WHERE (persona, later, earlier) = (%s, %s, %s)",
            changes,
        )


def unjoin(connection: Connection, persona: UUID, seqs: list[int]) -> None:
    for end in ("later", "earlier"):
        connection.execute(f"DELETE FROM edge WHERE persona = %s AND {end} = ANY(%s::bigint[])", [persona, seqs])


def _read_ends(connection: Connection, persona: UUID, table: str, cells: list[int] | None) -> OpenEnds:
    rows = connection.execute(
        f"SELECT cell, ends FROM {table} WHERE persona = %s AND (%s OR cell = ANY(%s::integer[]))",
        [persona, cells is None, cells],
        binary=True,
    )
    return OpenEnds({cell: list(map(End._make, _END.iter_unpack(ends))) for cell, ends in rows})


# A retraction does not rewind the mood.
_GONE_WHEN_RETRACTED = ("appraisal", "card", "narrative", "recollection")


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    waiting: dict[int, bool] = {}
    # In the order of the log: a new end, or the seq of one that is retracted.
    ends: list[End | int] = []
    cards, narratives, recalls, lost = [], [], {}, []
    for event in events:
        if event.json is None:
            lost += event.sources if event.type == Appraised.TYPE else []
        elif event.type == MessagePerceived.TYPE:
            waiting[event.seq] = is_live(event)
        elif appraisal := event.body(Appraised):
            ends.append(End(appraisal.seq, int(event.happened_at.timestamp()), appraisal.valence, appraisal.arousal))
        elif retraction := event.body(EventRetracted):
            ends.append(retraction.seq)
        elif recalled := event.body(RecalledTogether):
            recalls[event.seq] = recalled
        elif card := event.body(CardWritten):
            cards.append({"message_seq": card.message_seq, "seq": event.seq, "image": card.text.partition("\n")[2]})
        elif narrative := event.body(NarrativeWritten):
            narratives.append({"seq": event.seq, "at": event.at, "text": narrative.text})

    appraised = [each for each in ends if isinstance(each, End)]
    retracted = [each for each in ends if isinstance(each, int)]
    # An appraisal that was erased by itself is not made again.
    answered = [
        *(end.seq for end in appraised),
        *retracted,
        *(read.seqs_of(connection, persona, lost).values() if lost else ()),
    ]
    _keep_waiting(connection, persona, waiting, answered)
    insert_rows(connection, AppraisalRow, persona, (end._asdict() for end in appraised))
    insert_rows(connection, CardRow, persona, cards)
    insert_rows(connection, NarrativeRow, persona, narratives)
    insert_rows(connection, RecollectionRow, persona, ({"seq": n, "seqs": list(recalls[n].seqs)} for n in recalls))
    join(connection, persona, ends)
    strengthen(connection, persona, [recalled.appraised for recalled in recalls.values()])
    fold_pushes(connection, persona, [event for event in events if event.type == MoodMoved.TYPE])
    if retracted:
        unjoin(connection, persona, retracted)
        for table in _GONE_WHEN_RETRACTED:
            connection.execute(f"DELETE FROM {table} WHERE persona = %s AND seq = ANY(%s)", [persona, retracted])


def _keep_waiting(connection: Connection, persona: UUID, waiting: dict[int, bool], answered: list[int]) -> None:
    if earlier := [seq for seq in answered if waiting.pop(seq, None) is None]:
        connection.execute(
            "DELETE FROM unappraised WHERE persona = %s AND subject = ANY(%s::bigint[])", [persona, earlier]
        )
    rows = ({"subject": seq, "generation": 0, "live": live} for seq, live in waiting.items())
    insert_rows(connection, UnappraisedRow, persona, rows)


_BODIES = (MessagePerceived, EventRetracted, Appraised, MoodMoved, CardWritten, RecalledTogether, NarrativeWritten)

EMOTION = Projector(
    name="emotion",
    version=2,
    types=frozenset(body.TYPE for body in _BODIES),
    tables=(UnappraisedRow, AppraisalRow, EdgeRow, OpenEndsRow, MoodRow, RecollectionRow, CardRow, NarrativeRow),
    fold=_fold,
    effort=25,
)

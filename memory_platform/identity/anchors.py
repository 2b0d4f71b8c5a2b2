"""The table of anchors. One that is read again from the same place replaces the earlier reading."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.schemas.identity import Anchor, AnchorSet
from memory_platform.schemas.tables import AnchorRow
from memory_platform.services.database import Connection


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    connection.cursor().executemany(
        """
        INSERT INTO anchor (persona, type, origin, seq, confidence_thousandths, content)
        VALUES (%(persona)s, %(type)s, %(origin)s, %(seq)s, %(confidence_thousandths)s, %(content)s)
        ON CONFLICT (persona, type, origin) DO UPDATE
        SET (seq, confidence_thousandths, content) = (excluded.seq, excluded.confidence_thousandths, excluded.content)
        """,
        [
            vars(anchor) | {"persona": persona, "seq": event.seq}
            for event in events
            if (anchor := event.body(AnchorSet))
        ],
    )


ANCHORS = Projector(name="anchors", version=1, types=frozenset({AnchorSet.TYPE}), tables=(AnchorRow,), fold=_fold)


def read_anchors(connection: Connection, persona: UUID) -> list[Anchor]:
    rows = connection.execute(
        """
        SELECT seq, type, content, confidence_thousandths / 1000::float8, origin FROM projection.anchor
        WHERE persona = %s ORDER BY seq
        """,
        [persona],
    )
    return [Anchor(*row) for row in rows]

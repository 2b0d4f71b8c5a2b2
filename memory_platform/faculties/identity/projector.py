"""The tables of anchors and checks. A reply's check moves the anchors once the reply is kept."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.schemas.events import EventRetracted, ReplyKept
from memory_platform.schemas.identity import Anchor, AnchorSet, AnchorsRetired, IdentityChecked
from memory_platform.schemas.identity_tables import AnchorRow, IdentityCheckRow
from memory_platform.services.database import Connection

_LATEST_REPLIES = 10
# The reading counts for as much as this many replies.
_READING_WEIGHT = 10

_SET = """
    WITH replaced AS (
        DELETE FROM anchor WHERE (persona, type, origin) = (%(persona)s, %(type)s, %(origin)s) AND NOT %(one_of_many)s
    )
    INSERT INTO anchor (
        persona, seq, read_thousandths, confidence_thousandths, drift_thousandths, upheld, broken, type, origin, content
    ) VALUES (
        %(persona)s, %(seq)s, %(confidence_thousandths)s, %(confidence_thousandths)s, 0, 0, 0, %(type)s, %(origin)s,
        %(content)s
    )
"""
_CHECKED = """
    INSERT INTO identity_check (
        persona, subject_seq, seq, message_seq, at, draft, score_thousandths, is_reply, kept, retracted, reinforced,
        complete, level, faults, upheld, broken
    ) VALUES (
        %(persona)s, %(subject_seq)s, %(seq)s, %(message_seq)s, %(at)s, %(draft)s, %(score_thousandths)s, %(is_reply)s,
        false, false, %(reinforced)s, %(complete)s, %(level)s, %(faults)s::text[], %(upheld)s::bigint[],
        %(broken)s::bigint[]
    )
"""
_KEPT = """
    WITH c AS (
        UPDATE identity_check SET kept = true WHERE (persona, subject_seq) = (%(persona)s, %(seq)s) AND NOT kept
        RETURNING *
    )
    UPDATE anchor a SET
        upheld = a.upheld + (a.seq = ANY(c.upheld))::integer,
        broken = a.broken + (a.seq = ANY(c.broken))::integer,
        verified_at = CASE WHEN a.seq = ANY(c.upheld) THEN greatest(a.verified_at, c.at) ELSE a.verified_at END
    FROM c WHERE a.persona = c.persona AND NOT c.retracted AND a.seq = ANY(c.upheld || c.broken)
"""
_RETRACTED = """
    WITH c AS (
        UPDATE identity_check SET retracted = true
        WHERE (persona, subject_seq) = (%(persona)s, %(seq)s) AND NOT retracted
        RETURNING *
    )
    UPDATE anchor a SET
        upheld = a.upheld - (a.seq = ANY(c.upheld))::integer,
        broken = a.broken - (a.seq = ANY(c.broken))::integer,
        verified_at = (
            SELECT max(o.at) FROM identity_check o
            WHERE o.persona = a.persona AND o.kept AND NOT o.retracted AND o.seq <> c.seq AND a.seq = ANY(o.upheld)
        )
    FROM c WHERE a.persona = c.persona AND c.kept AND a.seq = ANY(c.upheld || c.broken)
"""
_SCORED = f"""
    WITH latest AS MATERIALIZED (
        SELECT broken FROM identity_check WHERE persona = %(persona)s AND kept AND NOT retracted
        ORDER BY subject_seq DESC LIMIT {_LATEST_REPLIES}
    ), scored AS (
        SELECT
            seq,
            ({_READING_WEIGHT} * read_thousandths + 1000::bigint * upheld) / ({_READING_WEIGHT} + upheld + broken)
                AS confidence,
            (SELECT 1000 * count(*) / {_LATEST_REPLIES} FROM latest WHERE a.seq = ANY(latest.broken)) AS drift
        FROM anchor a WHERE persona = %(persona)s
    )
    UPDATE anchor a SET confidence_thousandths = s.confidence, drift_thousandths = s.drift FROM scored s
    WHERE (a.persona, a.seq) = (%(persona)s, s.seq)
        AND (a.confidence_thousandths, a.drift_thousandths) <> (s.confidence, s.drift)
"""


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    owner = {"persona": persona}
    for event in events:
        if anchor := event.body(AnchorSet):
            connection.execute(_SET, vars(anchor) | owner | {"seq": event.seq})
        elif event.type == AnchorsRetired.TYPE:
            seqs = list(read.seqs_of(connection, persona, event.saw).values())
            connection.execute("DELETE FROM anchor WHERE persona = %s AND seq = ANY(%s::bigint[])", [persona, seqs])
        elif check := event.body(IdentityChecked):
            connection.execute(_CHECKED, _row(check) | owner | {"seq": event.seq, "at": event.at})
        elif keeping := event.body(ReplyKept):
            connection.execute(_KEPT, owner | {"seq": keeping.seq})
        elif retraction := event.body(EventRetracted):
            connection.execute(_RETRACTED, owner | {"seq": retraction.seq})
    if events:
        connection.execute(_SCORED, owner)


def _row(check: IdentityChecked) -> dict[str, object]:
    return vars(check) | {
        "faults": sorted({fault.kind for fault in check.faults}),
        "upheld": list(check.upheld),
        "broken": sorted({fault.anchor_seq for fault in check.faults if fault.anchor_seq}),
    }


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    """An erased check counts for as little as a retracted reply's. An erased anchor may have replaced another."""
    if any(event.type not in (IdentityChecked.TYPE, ReplyKept.TYPE, EventRetracted.TYPE) for event in erased):
        return False
    for check in filter(None, (event.body(IdentityChecked) for event in erased)):
        values = {"persona": persona, "seq": check.subject_seq}
        connection.execute(_RETRACTED, values)
        connection.execute("DELETE FROM identity_check WHERE (persona, subject_seq) = (%(persona)s, %(seq)s)", values)
    connection.execute(_SCORED, {"persona": persona})
    return True


ANCHORS = Projector(
    name="anchors",
    version=2,
    types=frozenset(body.TYPE for body in (AnchorSet, AnchorsRetired, IdentityChecked, ReplyKept, EventRetracted)),
    tables=(AnchorRow, IdentityCheckRow),
    fold=_fold,
    forget=_forget,
)
# The events that can change the anchors themselves, and not only the record of checks.
ANCHOR_CHANGES = ANCHORS.types - {IdentityChecked.TYPE, ReplyKept.TYPE}


def read_anchors(connection: Connection, persona: UUID) -> list[Anchor]:
    rows = connection.execute(
        """
        SELECT seq, type, content, confidence_thousandths / 1000::float8, origin, verified_at, upheld,
            drift_thousandths / 1000::float8
        FROM projection.anchor WHERE persona = %s ORDER BY seq
        """,
        [persona],
    )
    return [Anchor(*row) for row in rows]


def standing_in(anchors: Sequence[Anchor], name: str, identity: str) -> list[Anchor]:
    """What replies are held to. The persona's own name and its identity setting stand in for missing anchors."""
    types = {anchor.type for anchor in anchors}
    is_copied = any(anchor.content[:200] in identity for anchor in anchors if anchor.type == "role")
    return [
        *anchors,
        *([] if "name" in types else [Anchor(0, "name", name)]),
        *([Anchor(0, "role", identity)] if identity and not is_copied else []),
    ]

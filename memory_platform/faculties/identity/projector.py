"""The tables of anchors, checks and statements. A reply's check moves the anchors once the reply is kept."""

from collections.abc import Sequence
from uuid import UUID

from psycopg.types.json import Jsonb

from memory_platform.faculties.identity.sentences import topic_terms
from memory_platform.faculties.identity.statements import asks_about_it
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.projection.kinds import Projector
from memory_platform.schemas.events import EventRetracted, ReplyKept
from memory_platform.schemas.identity import Anchor, AnchorSet, AnchorsRetired, IdentityChecked, IdentityScored
from memory_platform.schemas.identity_tables import (
    AnchorRow,
    IdentityCheckRow,
    SelfStatementRow,
    UnjudgedReplyRow,
    UnscoredReplyRow,
)
from memory_platform.services.database import Connection

# How long a read of drift spends on scoring the replies that no worker has.
SCORING_WAIT_S = 30
_LATEST_REPLIES = 10
# The reading counts for as much as this many replies.
_READING_WEIGHT = 10
# About thirty turns.
_JUDGED_WITHIN_EVENTS = 300
_QUESTION_CHARS = 300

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
    WITH waiting AS (
        INSERT INTO unscored_reply (persona, subject, generation, live)
        SELECT %(persona)s, %(subject_seq)s, 0, true WHERE %(awaits_scoring)s
    ), said AS (
        INSERT INTO self_statement (persona, subject_seq, span_start, span_end, question_seq, terms, text)
        SELECT %(persona)s, %(subject_seq)s, * FROM jsonb_to_recordset(%(said)s)
            AS s (span_start integer, span_end integer, question_seq bigint, terms text[], text text)
    )
    INSERT INTO identity_check (
        persona, subject_seq, seq, message_seq, at, draft, score_thousandths, is_reply, kept, retracted, reinforced,
        complete, level, faults, upheld, broken
    ) VALUES (
        %(persona)s, %(subject_seq)s, %(seq)s, %(message_seq)s, %(at)s, %(draft)s, %(score_thousandths)s, %(is_reply)s,
        false, false, %(reinforced)s, %(complete)s, %(level)s, %(faults)s::text[], %(upheld)s::bigint[],
        %(broken)s::bigint[]
    )
"""
# Takes back what the earlier look did to the anchors, and applies this one.
_SCORED_LATER = """
    WITH before AS (
        SELECT * FROM identity_check WHERE (persona, subject_seq) = (%(persona)s, %(subject_seq)s)
    ), changed AS (
        UPDATE identity_check SET
            seq = %(seq)s, score_thousandths = %(score_thousandths)s, faults = %(faults)s::text[],
            upheld = %(upheld)s::bigint[], broken = %(broken)s::bigint[]
        WHERE (persona, subject_seq) = (%(persona)s, %(subject_seq)s)
    ), scored AS (
        DELETE FROM unscored_reply WHERE (persona, subject) = (%(persona)s, %(subject_seq)s)
    )
    UPDATE anchor a SET
        upheld = a.upheld + (a.seq = ANY(%(upheld)s::bigint[]))::integer - (a.seq = ANY(c.upheld))::integer,
        broken = a.broken + (a.seq = ANY(%(broken)s::bigint[]))::integer - (a.seq = ANY(c.broken))::integer,
        verified_at = greatest(
            CASE WHEN a.seq = ANY(%(upheld)s::bigint[]) THEN c.at END,
            (
                SELECT max(o.at) FROM identity_check o
                WHERE o.persona = a.persona AND o.kept AND NOT o.retracted AND o.seq <> c.seq AND a.seq = ANY(o.upheld)
            )
        )
    FROM before c
    WHERE a.persona = c.persona AND c.kept AND NOT c.retracted
        AND (c.upheld, c.broken) <> (%(upheld)s::bigint[], %(broken)s::bigint[])
        AND a.seq = ANY(c.upheld || c.broken || %(upheld)s::bigint[] || %(broken)s::bigint[])
"""
# Only the latest replies bear on drift. Older ones lapse by position, so that an erasure doesn't change which.
_LAPSED = f"DELETE FROM unjudged_reply WHERE persona = %(persona)s AND subject < %(seq)s - {_JUDGED_WITHIN_EVENTS}"
# Replies come due together, so that one call judges several.
_TO_JUDGE = """
    INSERT INTO unjudged_reply (persona, subject, generation, live, due_at)
    VALUES (%(persona)s, %(subject_seq)s, 0, true, date_bin('5 min', %(recorded_at)s, 'epoch') + '10 min')
    ON CONFLICT DO NOTHING
"""
_JUDGED = "DELETE FROM unjudged_reply WHERE (persona, subject) = (%(persona)s, %(subject_seq)s)"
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
    ), unscored AS (
        DELETE FROM unscored_reply WHERE (persona, subject) = (%(persona)s, %(seq)s)
    ), unjudged AS (
        DELETE FROM unjudged_reply WHERE (persona, subject) = (%(persona)s, %(seq)s)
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
            said = Jsonb(_statements(connection, persona, check))
            connection.execute(_CHECKED, _row(check) | owner | {"seq": event.seq, "at": event.at, "said": said})
        elif later := event.body(IdentityScored):
            values = _row(later) | owner | {"seq": event.seq, "recorded_at": event.recorded_at}
            connection.execute(_SCORED_LATER, values)
            connection.execute(_JUDGED if later.judge else _TO_JUDGE, values)
        elif keeping := event.body(ReplyKept):
            connection.execute(_KEPT, owner | {"seq": keeping.seq})
        elif retraction := event.body(EventRetracted):
            connection.execute(_RETRACTED, owner | {"seq": retraction.seq})
        if event.type == IdentityScored.TYPE:
            connection.execute(_LAPSED, owner | {"seq": event.seq})
    if events:
        connection.execute(_SCORED, owner)


def _statements(connection: Connection, persona: UUID, check: IdentityChecked) -> list[dict[str, object]]:
    if not check.statements:
        return []
    events = read.by_seq(connection, persona, [check.subject_seq, check.message_seq])
    reply, message = memory_of(events[check.subject_seq]), memory_of(events[check.message_seq])
    if reply is None:
        return []
    question = message.text if message and asks_about_it(message.text) else ""
    return [
        {
            "span_start": start,
            "span_end": end,
            "question_seq": check.message_seq if question else None,
            "terms": topic_terms(f"{reply.text[start:end]} {question[-_QUESTION_CHARS:]}"),
            "text": reply.text[start:end],
        }
        for start, end in check.statements
    ]


def _row(check: IdentityChecked | IdentityScored) -> dict[str, object]:
    return vars(check) | {
        "faults": sorted({fault.kind for fault in check.faults}),
        "upheld": list(check.upheld),
        "broken": sorted({fault.anchor_seq for fault in check.faults if fault.anchor_seq}),
    }


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    """An erased check counts for as little as a retracted reply's. An erased anchor may have replaced another."""
    if any(event.type in (AnchorSet.TYPE, AnchorsRetired.TYPE) for event in erased):
        return False
    for check in filter(None, (event.body(IdentityChecked) for event in erased)):
        values = {"persona": persona, "seq": check.subject_seq}
        connection.execute(_RETRACTED, values)
        for table in ("identity_check", "self_statement"):
            connection.execute(f"DELETE FROM {table} WHERE (persona, subject_seq) = (%(persona)s, %(seq)s)", values)
    connection.execute(_SCORED, {"persona": persona})
    return True


ANCHORS = Projector(
    name="anchors",
    version=3,
    types=frozenset(
        body.TYPE for body in (AnchorSet, AnchorsRetired, IdentityChecked, IdentityScored, ReplyKept, EventRetracted)
    ),
    tables=(AnchorRow, IdentityCheckRow, SelfStatementRow, UnscoredReplyRow, UnjudgedReplyRow),
    fold=_fold,
    forget=_forget,
)
# The events that can change the anchors themselves, and not only the record of checks.
ANCHOR_CHANGES = ANCHORS.types - {IdentityChecked.TYPE, IdentityScored.TYPE, ReplyKept.TYPE}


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

"""Compares what the persona has said of itself with its anchors, and logs a patch where they contradict."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import FallenSourceError, NewEvent, append
from memory_platform.schemas.engine import SelfPatched, SelfReviewed
from memory_platform.services.database import Connection, Database, one_row

# From a statement and the message that it answers, to the span and the anchor's seq of each contradiction.
Detector = Callable[[str, str], Iterable[tuple[int, int, int]]]

_MOST_STATEMENTS = 40
_READ_CHARS = 2_000

_STATEMENTS = f"""
    SELECT seq, left(text, {_READ_CHARS}), coalesce((
        SELECT left(asked.text, {_READ_CHARS}) FROM projection.message asked
        WHERE (asked.persona, asked.conversation) = (m.persona, m.conversation)
            AND (asked.at, asked.seq) < (m.at, m.seq)
        ORDER BY asked.at DESC, asked.seq DESC LIMIT 1
    ), '')
    FROM projection.message m
    WHERE persona = %s AND role = 'assistant' AND kept_seq > %s AND kept_seq <= %s AND retracted_seq IS NULL
    ORDER BY seq DESC LIMIT {_MOST_STATEMENTS}
"""


class Patch(NamedTuple):
    seq: int
    statement_seq: int
    start: int
    end: int
    anchor_seq: int


def review(database: Database, persona: UUID, through: int, open_detector: Callable[[UUID], Detector]) -> None:
    """The latest statements that are new; after a change of anchors, the latest of all."""
    with database.connection() as connection:
        [anchors_seq] = one_row(connection, "SELECT max(seq) FROM projection.anchor WHERE persona = %s", [persona])
        if anchors_seq is None:
            return
        statements = connection.execute(_STATEMENTS, [persona, _reviewed(connection, persona, anchors_seq), through])
        rows = statements.fetchall()[::-1]
    if not rows:
        return
    detect = open_detector(persona)
    found = {(seq, anchor): (start, end) for seq, text, asked in rows for start, end, anchor in detect(text, asked)}
    with database.connection(persona) as connection:
        for (seq, anchor), (start, end) in found.items():
            uids = [event.uid for event in read.require(connection, persona, [seq, anchor])]
            body = SelfPatched(statement_seq=seq, start=start, end=end, anchor_seq=anchor)
            with suppress(FallenSourceError):
                append(connection, persona, [NewEvent(body, key=f"patch:{uids}", sources=uids)], actor="engine")
        done = SelfReviewed(through_seq=through, anchors_seq=anchors_seq, statements=len(rows))
        append(connection, persona, [NewEvent(done)], actor="engine")


def standing_patches(connection: Connection, persona: UUID, most: int) -> list[Patch]:
    """The latest for each anchor that still holds, newest first."""
    rows = connection.execute(
        """
        SELECT * FROM (
            SELECT DISTINCT ON (anchor_seq) seq, statement_seq, span_start, span_end, anchor_seq
            FROM projection.self_patch
            WHERE persona = %(persona)s
                AND anchor_seq IN (SELECT seq FROM projection.anchor WHERE persona = %(persona)s)
            ORDER BY anchor_seq, seq DESC
        ) latest
        ORDER BY seq DESC LIMIT %(most)s
        """,
        {"persona": persona, "most": most},
    )
    return [Patch(*row) for row in rows]


def _reviewed(connection: Connection, persona: UUID, anchors_seq: int) -> int:
    latest = read.of_types(connection, persona, [SelfReviewed.TYPE], last=1)
    body = latest[0].body(SelfReviewed) if latest else None
    return body.through_seq if body and body.anchors_seq == anchors_seq else 0

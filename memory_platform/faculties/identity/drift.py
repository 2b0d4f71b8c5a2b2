"""Drift: whether the latest replies have left the character and in what, and which have failed a check."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.identity.queries import checked_draft
from memory_platform.faculties.identity.sentences import content_terms
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.identity import ANCHOR_TYPES, Anchor, Drift, FaultKind
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.surveys import CheckRecord, FailedCheck
from memory_platform.services.database import Connection, one_row

_TOPICS = 5
_TOPIC_CHARS = 500
_ANALYSED_REPLIES = 200

_COUNTED = "projection.identity_check WHERE persona = %(persona)s AND kept AND NOT retracted"
_SHARES = f"""
    SELECT avg((total < %(bar)s * %(replies)s)::integer) FILTER (WHERE place >= %(replies)s)::float8,
        avg(reinforced::integer)::float8
    FROM (
        SELECT reinforced, row_number() OVER latest AS place, sum(score_thousandths) OVER latest AS total
        FROM {_COUNTED}
        WINDOW latest AS (ORDER BY subject_seq ROWS %(replies)s - 1 PRECEDING)
    ) scored
"""


class ScoredReply(NamedTuple):
    score_thousandths: int
    faults: list[FaultKind]
    broken: list[int]
    at: datetime
    message_seq: int


@dataclass(frozen=True)
class Slipping:
    # The most important first.
    anchors: list[Anchor]
    faults: list[FaultKind]


def latest_checks(connection: Connection, persona: UUID, most: int, until: datetime | None = None) -> list[ScoredReply]:
    """Of kept replies, newest first."""
    rows = connection.execute(
        f"SELECT score_thousandths, faults, broken, at, message_seq FROM {_COUNTED} "
        "AND at <= coalesce(%(until)s::timestamptz, 'infinity') ORDER BY subject_seq DESC LIMIT %(most)s",
        {"persona": persona, "most": most, "until": until},
    )
    return [ScoredReply(*row) for row in rows]


def is_drifting(latest: Sequence[ScoredReply], settings: Settings) -> bool | None:
    window = latest[: settings.drift_replies]
    if len(window) < settings.drift_replies:
        return None
    return sum(each.score_thousandths for each in window) < round(1000 * settings.drift_threshold) * len(window)


def slipping_in(window: Sequence[ScoredReply], anchors: Sequence[Anchor]) -> Slipping:
    broken = Counter(seq for each in window for seq in each.broken)
    faults = Counter(kind for each in window for kind in each.faults)
    slipped = [anchor for anchor in anchors if broken[anchor.seq]]
    slipped.sort(key=lambda anchor: (ANCHOR_TYPES.index(anchor.type), -broken[anchor.seq]))
    return Slipping(slipped, [kind for kind, _ in faults.most_common()])


def analyse(connection: Connection, persona: UUID, settings: Settings, anchors: Sequence[Anchor]) -> Drift:
    """During drift it covers the whole spell, and otherwise the latest replies."""
    size = settings.drift_replies
    latest = latest_checks(connection, persona, _ANALYSED_REPLIES + size)
    window, drifting = latest[:size], is_drifting(latest, settings)
    lasted = next(back for back in range(len(latest) + 1) if not is_drifting(latest[back:], settings))
    spell = latest[: size + max(0, lasted - 1)]
    faulty = [each for each in spell if each.faults]
    values = {"persona": persona, "bar": round(1000 * settings.drift_threshold), "replies": size}
    time_in_drift, reinforced = one_row(connection, _SHARES, values)
    events = read.by_seq(connection, persona, [each.message_seq for each in spell])
    texts = {seq: memory.text[:_TOPIC_CHARS] for seq, event in events.items() if (memory := memory_of(event))}
    went_wrong = [texts.pop(each.message_seq, "") for each in faulty]
    return Drift(
        drifting=drifting,
        mean_score=round(sum(each.score_thousandths for each in window) / len(window) / 1000, 3) if window else None,
        replies=len(window),
        since=faulty[-1].at if drifting and faulty else None,
        faults=dict(Counter(kind for each in faulty for kind in each.faults).most_common()),
        anchors=slipping_in(spell, anchors).anchors,
        topics=_topics(went_wrong, list(texts.values())),
        time_in_drift=time_in_drift,
        reinforced=reinforced,
    )


def _topics(went_wrong: Sequence[str], went_well: Sequence[str]) -> list[str]:
    """The words that set the messages with faulty replies apart from the others."""
    spelled = {
        term: word if word.isascii() else term
        for text in went_wrong
        for word in re.findall(r"[a-z]+|[^\W\x00-\x7f]+", fold(text))
        for term in content_terms(word)
    }
    counts = Counter(term for text in went_wrong for term in dict.fromkeys(content_terms(text)) if term in spelled)
    counts.subtract(term for text in went_well for term in set(content_terms(text)))
    return [spelled[term] for term, count in counts.most_common(_TOPICS) if count > 0]


_SCORES = 60


def read_check_record(
    connection: Connection, persona: UUID, most: int, before: int | None, until: datetime | None, *, drafts: bool
) -> CheckRecord:
    rows = connection.execute(
        """
        SELECT subject_seq, seq, at FROM projection.identity_check
        WHERE persona = %s AND subject_seq < %s AND faults <> '{}' AND (%s OR (kept AND NOT retracted))
            AND at <= coalesce(%s::timestamptz, 'infinity')
        ORDER BY subject_seq DESC LIMIT %s
        """,
        [persona, before or read.LAST_SEQ, drafts, until, most + 1],
    ).fetchall()
    events = read.by_seq(connection, persona, [seq for row in rows for seq in row[:2]])
    settings = read_settings(connection, persona)
    return CheckRecord(
        scores=[each.score_thousandths / 1000 for each in reversed(latest_checks(connection, persona, _SCORES, until))],
        drift_threshold=settings.drift_threshold,
        drift_replies=settings.drift_replies,
        failed=[
            FailedCheck(**vars(draft), at=at)
            for subject, check, at in rows[:most]
            if (draft := checked_draft(events[subject], events[check]))
        ],
        next=rows[most - 1][0] if len(rows) > most else None,
    )

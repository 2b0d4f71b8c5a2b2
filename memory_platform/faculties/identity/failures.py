"""The replies and drafts that failed their checks."""

from uuid import UUID

from memory_platform.faculties.identity.checks import checked_draft
from memory_platform.faculties.identity.drift import latest_checks
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.schemas.surveys import CheckRecord, FailedCheck
from memory_platform.services.database import Connection

_SCORES = 60


def read_check_record(
    connection: Connection, persona: UUID, most: int, before: int | None, *, drafts: bool
) -> CheckRecord:
    rows = connection.execute(
        """
        SELECT subject_seq, seq, at FROM projection.identity_check
        WHERE persona = %s AND subject_seq < %s AND faults <> '{}' AND (%s OR (kept AND NOT retracted))
        ORDER BY subject_seq DESC LIMIT %s
        """,
        [persona, before or read.LAST_SEQ, drafts, most + 1],
    ).fetchall()
    events = read.by_seq(connection, persona, [seq for row in rows for seq in row[:2]])
    settings = read_settings(connection, persona)
    return CheckRecord(
        scores=[each.score_thousandths / 1000 for each in reversed(latest_checks(connection, persona, _SCORES))],
        drift_threshold=settings.drift_threshold,
        drift_replies=settings.drift_replies,
        failed=[
            FailedCheck(**vars(draft), at=at)
            for subject, check, at in rows[:most]
            if (draft := checked_draft(events[subject], events[check]))
        ],
        next=rows[most - 1][0] if len(rows) > most else None,
    )

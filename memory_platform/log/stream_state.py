"""Where a stream stands, which tells a reader what there is to read and what has changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection

_INDEXED = f"SELECT persona, type, seq FROM log.event WHERE type <> '{MessagePerceived.TYPE}'"
_LAST = "ORDER BY persona DESC, type DESC, seq DESC LIMIT 1"
# It steps back through the index from one type to the next, so a long log costs no more than a short one.
# With `persona =`, the planner would sort a log that is too new to have statistics, once for each type.
STATE_QUERY = f"""
    WITH RECURSIVE latest AS (
        ({_INDEXED} AND persona <= (SELECT %(persona)s::uuid) {_LAST})
        UNION ALL
        SELECT e.* FROM latest, LATERAL ({_INDEXED} AND (persona, type) < (latest.persona, latest.type) {_LAST}) e
        WHERE latest.persona = %(persona)s
    )
    SELECT head, epoch, nullif(recorded_at, '-infinity'), template_user, secret,
        (SELECT coalesce(json_object_agg(type, seq), '{{}}') FROM latest WHERE persona = %(persona)s)
    FROM log.stream WHERE persona = %(persona)s
"""


@dataclass(frozen=True)
class StreamState:
    head: int = 0
    epoch: int = 0
    # Of its last event.
    recorded_at: datetime | None = None
    # Whom the persona was made for, by a parent or by a template.
    user: str | None = None
    # None once the persona is deleted.
    secret: bytes | None = field(default=None, repr=False)
    latest_seqs: Mapping[str, int] = field(default_factory=dict)

    def latest(self, types: Collection[str]) -> int:
        """The seq of the last event of these types, or 0. Messages are not indexed by type, so it can't find those."""
        assert MessagePerceived.TYPE not in types
        return max((self.latest_seqs.get(each, 0) for each in types), default=0)


def read_state(connection: Connection, persona: UUID) -> StreamState:
    """A persona that doesn't exist has an empty stream."""
    return StreamState(*connection.execute(STATE_QUERY, {"persona": persona}).fetchone() or ())

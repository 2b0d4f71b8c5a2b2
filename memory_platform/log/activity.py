"""Finding the streams that have changed lately, at a cost that doesn't grow with those that haven't."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memory_platform.services.database import Connection, one_row

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
# `active_at` is rounded down by up to 10 s. The rest is for a reader that passes over a stream and comes back to it.
_MARGIN = timedelta(seconds=45)

_MOMENT = """
    SELECT now(), pg_snapshot_xmin(snapshot)::text::bigint, pg_snapshot_xmax(snapshot)::text::bigint
    FROM pg_current_snapshot() snapshot
"""


class Moment(NamedTuple):
    at: datetime
    # Transactions below the first have ended. Those that had begun to write a while before lie below the second.
    oldest_open: int
    first_unseen: int


class Activity:
    """One reader's place. Whatever it hasn't read has an `active_at` of `since` or later, however late it commits."""

    def __init__(self) -> None:
        self.since = LONG_AGO
        self._pending: Moment | None = None

    def begin(self, connection: Connection) -> Moment:
        """Call it before the read, and `has_read` once that has been dealt with."""
        return Moment(*one_row(connection, _MOMENT))

    def has_read(self, moment: Moment) -> None:
        pending = self._pending or moment
        # Numbers go down only if the database was replaced.
        if pending.first_unseen > moment.first_unseen:
            self.since, self._pending = LONG_AGO, None
        elif pending.first_unseen <= moment.oldest_open:
            self.since, self._pending = pending.at - _MARGIN, moment
        else:
            self._pending = pending

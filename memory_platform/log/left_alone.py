"""Which events are left alone. The SQL function `log.left_alone` is the one place that says so."""

from uuid import UUID

from memory_platform.log.read import LAST_SEQ
from memory_platform.services.database import Connection


def left_alone(connection: Connection, persona: UUID, known_at: int = LAST_SEQ) -> set[int]:
    """The lines of the matters that stood at that position, and all that was made from them."""
    return {seq for (seq,) in connection.execute("SELECT seq FROM log.left_alone(%s, %s)", [persona, known_at])}

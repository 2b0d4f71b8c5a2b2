"""How far each projection has come, and where it failed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import ServiceError
from memory_platform.log.stream_state import STATE_QUERY, StreamState
from memory_platform.projection.kinds import Follower, Projector
from memory_platform.services.database import Connection

MAX_FAILURES = 3

_COLUMNS = "seq, version, variant, generation, revision, halted, failed_seq, error"


class Checkpoint(NamedTuple):
    seq: int
    version: int
    variant: str
    generation: UUID
    revision: int
    halted: bool
    failed_seq: int | None
    error: str | None

    def belongs_to(self, follower: Follower) -> bool:
        return (self.version, self.variant) == (follower.version, follower.variant)


def register(connection: Connection, followers: Iterable[Follower]) -> None:
    """A cache with slack is left out: nobody waits for it, so it has no lag to report."""
    awaited = [each for each in followers if isinstance(each, Projector) or not each.slack]
    wanted = {(each.name, not isinstance(each, Projector), each.version, each.variant) for each in awaited}
    known = set(connection.execute("SELECT name, is_cache, version, variant FROM projection.registry"))
    for row in sorted(wanted - known):
        connection.execute(
            """
            INSERT INTO projection.registry AS r VALUES (%s, %s, %s, %s)
            ON CONFLICT (name) DO UPDATE SET version = excluded.version, variant = excluded.variant
            WHERE r.version <= excluded.version
            """,
            row,
        )


def read_with_head(connection: Connection, persona: UUID) -> tuple[int, dict[str, Checkpoint]]:
    rows = connection.execute(
        f"""
        SELECT head, c.name, {_COLUMNS} FROM log.stream LEFT JOIN projection.checkpoint c USING (persona)
        WHERE persona = %s
        """,
        [persona],
        binary=True,
    ).fetchall()
    return rows[0][0] if rows else 0, {name: Checkpoint(*rest) for _, name, *rest in rows if name}


def read_with_state(connection: Connection, persona: UUID) -> tuple[StreamState, dict[str, Checkpoint]]:
    """The same with all of the stream's state, which takes a little longer."""
    # The state gets a row of its own, since decoding it for each checkpoint would take longer than the statement.
    rows = connection.execute(
        f"""
        SELECT c.*, state.* FROM ({STATE_QUERY}) state
        FULL JOIN (SELECT name, {_COLUMNS} FROM projection.checkpoint WHERE persona = %(persona)s) c ON false
        """,
        {"persona": persona},
        binary=True,
    ).fetchall()
    end = 1 + len(Checkpoint._fields)
    state = next((StreamState(*row[end:]) for row in rows if row[0] is None), StreamState())
    return state, {row[0]: Checkpoint(*row[1:end]) for row in rows if row[0]}


def read_mark(connection: Connection, persona: UUID) -> object:
    """A value that stays equal only while the stream and every checkpoint stay as they are. It is quick to read."""
    query = """
        SELECT head, epoch, (SELECT string_agg(c::text, '') FROM projection.checkpoint c WHERE c.persona = s.persona)
        FROM log.stream s WHERE persona = %s
    """
    return connection.execute(query, [persona], binary=True).fetchone()


def lock(connection: Connection, persona: UUID, *followers: Follower) -> list[Checkpoint]:
    """Become the only one working on these until the transaction ends. They are taken in the order of their names."""
    rows = connection.execute(
        f"""
        INSERT INTO projection.checkpoint AS c (persona, name, version, variant)
        SELECT %s, * FROM unnest(%s::text[], %s::integer[], %s::text[]) f (name) ORDER BY name
        ON CONFLICT (persona, name) DO UPDATE SET revision = c.revision + 1
        RETURNING name, {_COLUMNS}
        """,
        [persona, *_columns_of(followers)],
        binary=True,
    )
    locked = {name: Checkpoint(*rest) for name, *rest in rows}
    for follower in followers:
        if locked[follower.name].version > follower.version:
            raise ServiceError(
                f'The projection "{follower.name}" was built by a later version of memory-platform. Upgrade this one.'
            )
    return [locked[follower.name] for follower in followers]


def move(connection: Connection, persona: UUID, seq: int, *followers: Follower, afresh: bool = False) -> None:
    """`afresh` says that rows may have gone, which starts a new generation."""
    connection.execute(
        """
        UPDATE projection.checkpoint c
        SET seq = %s, version = f.version, variant = f.variant, failed_seq = NULL, failures = 0, halted = false,
            error = NULL, generation = CASE WHEN %s THEN gen_random_uuid() ELSE generation END
        FROM unnest(%s::text[], %s::integer[], %s::text[]) f (name, version, variant)
        WHERE persona = %s AND c.name = f.name
        """,
        [seq, afresh, *_columns_of(followers), persona],
    )


def note_failure(connection: Connection, persona: UUID, follower: Follower, seq: int | None, error: str) -> None:
    """A failure that names an event halts the projection when it has come MAX_FAILURES times in a row."""
    connection.execute(
        """
        UPDATE projection.checkpoint
        SET failed_seq = %(seq)s, error = %(error)s, failures = failures + 1,
            halted = %(seq)s::bigint IS NOT NULL AND failures + 1 >= %(most)s
        WHERE persona = %(persona)s AND name = %(name)s
        """,
        {"seq": seq, "error": error, "most": MAX_FAILURES, "persona": persona, "name": follower.name},
    )


def resume(connection: Connection, persona: UUID) -> None:
    connection.execute(
        "UPDATE projection.checkpoint SET halted = false, failures = 0 WHERE persona = %s AND halted", [persona]
    )
    connection.execute("DELETE FROM projection.attempt WHERE persona = %s AND error IS NOT NULL", [persona])
    connection.execute("UPDATE projection.notice SET repeat_at = now() WHERE persona = %s", [persona])


def start_generation(connection: Connection, persona: UUID, *followers: Follower) -> None:
    connection.execute(
        "UPDATE projection.checkpoint SET generation = gen_random_uuid() WHERE persona = %s AND name = ANY(%s)",
        [persona, [follower.name for follower in followers]],
    )


def outdate(connection: Connection, persona: UUID, projector: Projector) -> None:
    """Whoever advances it next rebuilds it in one transaction, so that nobody acts on a half-folded table."""
    move(connection, persona, 0, projector, afresh=True)
    connection.execute(
        "UPDATE projection.checkpoint SET version = 0 WHERE persona = %s AND name = %s", [persona, projector.name]
    )


def _columns_of(followers: Sequence[Follower]) -> list[list[object]]:
    return [[getattr(follower, name) for follower in followers] for name in ("name", "version", "variant")]

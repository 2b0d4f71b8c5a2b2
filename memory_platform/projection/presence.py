"""Which workers are alive."""

from uuid import UUID

from memory_platform.services.database import Connection

_SILENCE_S = 10


def show_life(connection: Connection, worker: UUID) -> None:
    connection.execute(
        "INSERT INTO projection.worker VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()", [worker]
    )
    connection.execute("DELETE FROM projection.worker WHERE seen_at < now() - interval '1 hour'")


def leave(connection: Connection, worker: UUID) -> None:
    connection.execute("DELETE FROM projection.worker WHERE id = %s", [worker])


def live_workers(connection: Connection) -> int:
    query = "SELECT FROM projection.worker WHERE seen_at > now() - %s * interval '1 s'"
    return connection.execute(query, [_SILENCE_S]).rowcount

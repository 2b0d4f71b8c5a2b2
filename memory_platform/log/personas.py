"""Personas: their names, and the streams behind them."""

import difflib
import unicodedata
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log.append import Draft, append_one
from memory_platform.schemas.events import PersonaCreated, PersonaForked
from memory_platform.schemas.limits import MAX_NAME_CHARS
from memory_platform.schemas.results import PersonaSummary
from memory_platform.services.database import Connection

# Holds what belongs to no persona.
SYSTEM = UUID(int=0)


def checked_name(name: object) -> str:
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not 0 < len(text) <= MAX_NAME_CHARS or not text.isprintable():
        raise InvalidInputError(
            f"{str(name)[:40]!r} cannot be a persona's name. Use 1 to {MAX_NAME_CHARS} printable characters."
        )
    return text


def create(connection: Connection, name: str) -> UUID:
    persona = uuid4()
    with connection.transaction():
        open_stream(connection, persona, name)
        append_one(connection, persona, Draft(PersonaCreated(name=name)))
    return persona


def open_stream(connection: Connection, persona: UUID, name: str) -> None:
    opened = connection.execute(
        "INSERT INTO log.stream (persona, name) VALUES (%s, %s) ON CONFLICT DO NOTHING", [persona, name]
    )
    if not opened.rowcount:
        raise ConflictError(f'A persona named "{name}" already exists. Use that one, or choose another name.')


def find(connection: Connection, name: str) -> UUID | None:
    row = connection.execute("SELECT id FROM memory.personas WHERE persona = %s", [name]).fetchone()
    return row[0] if row else None


def require(connection: Connection, name: str) -> UUID:
    if persona := find(connection, name):
        return persona
    names = {each.name.lower(): each.name for each in summaries(connection)}
    close = difflib.get_close_matches(name.lower(), names, n=1)
    guess = f' Did you mean "{names[close[0]]}"?' if close else ""
    remedy = "List them with: memory-platform persona list"
    if not names:
        remedy = "Create one with: memory-platform persona create NAME"
    raise NotFoundError(f'No persona named "{name}".{guess} {remedy}')


def forks_of(connection: Connection, persona: UUID) -> list[UUID]:
    """Those that name it as their origin, and those that have a copy of the event that it began with."""
    rows = connection.execute(
        """
        SELECT id FROM audit.chain
        WHERE type = %(forked)s AND CASE WHEN type = %(forked)s THEN body::json ->> 'origin' END = %(persona)s::text
        UNION
        SELECT persona FROM log.event WHERE persona <> %(persona)s AND uid = (
            SELECT uid FROM log.event WHERE persona = %(persona)s AND type IN (%(created)s, %(forked)s)
            ORDER BY seq DESC LIMIT 1
        )
        """,
        {"persona": persona, "created": PersonaCreated.TYPE, "forked": PersonaForked.TYPE},
    )
    return [fork for (fork,) in rows]


def summaries(connection: Connection, persona: UUID | None = None) -> list[PersonaSummary]:
    rows = connection.execute(
        """
        SELECT persona, id, created_at, head FROM memory.personas
        WHERE %(id)s::uuid IS NULL OR id = %(id)s
        ORDER BY persona
        """,
        {"id": persona},
    )
    return [PersonaSummary(*row) for row in rows]

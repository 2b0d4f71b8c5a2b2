"""Personas: their names, and the streams behind them."""

import difflib
import unicodedata
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.events import PersonaCreated, PersonaForked
from memory_platform.schemas.limits import MAX_NAME_CHARS
from memory_platform.schemas.results import PersonaSummary
from memory_platform.services.database import Connection

# Holds what belongs to no persona.
SYSTEM = UUID(int=0)


def checked_name(name: object, of: str = "persona") -> str:
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not 0 < len(text) <= MAX_NAME_CHARS or not text.isprintable():
        raise InvalidInputError(
            f"{str(name)[:40]!r} cannot be a {of}'s name. Use 1 to {MAX_NAME_CHARS} printable characters."
        )
    return text


def create(connection: Connection, name: str) -> UUID:
    persona = uuid4()
    with connection.transaction():
        open_stream(connection, persona, name)
        append_one(connection, persona, NewEvent(PersonaCreated(name=name)))
    return persona


def open_stream(
    connection: Connection, persona: UUID, name: str, template: UUID | None = None, user: str | None = None
) -> None:
    opened = connection.execute(
        "INSERT INTO log.stream (persona, name, template, template_user) VALUES (%s, %s, %s, %s) "
        "ON CONFLICT DO NOTHING",
        [persona, name, template, user],
    )
    if not opened.rowcount:
        raise clash(connection, name, template, user)


def clash(connection: Connection, name: str, template: UUID | None = None, user: str | None = None) -> ConflictError:
    """Why a stream could not be opened."""
    query = "SELECT name FROM log.stream WHERE (template, template_user) = (%s, %s)"
    if row := connection.execute(query, [template, user]).fetchone():
        return ConflictError(f'That user of the template has the persona "{row[0]}". Use it, or choose another name.')
    kind = "template" if _is_template(connection, name) else "persona"
    return ConflictError(f'A {kind} named "{name}" already exists. Use that one, or choose another name.')


def find(connection: Connection, name: str) -> UUID | None:
    row = connection.execute("SELECT id FROM memory.personas WHERE persona = %s", [name]).fetchone()
    return row[0] if row else None


def require(connection: Connection, name: str) -> UUID:
    if persona := find(connection, name):
        return persona
    if _is_template(connection, name):
        raise NotFoundError(
            f'"{name}" is a template, not a persona. Make one from it: memory-platform persona create NAME --template T'
        )
    # Generated names are too many to compare, and nobody types them from memory.
    rows = connection.execute("SELECT persona FROM memory.personas WHERE template_user IS NULL")
    names = {each.lower(): each for (each,) in rows}
    close = difflib.get_close_matches(name.lower(), names, n=1)
    guess = f' Did you mean "{names[close[0]]}"?' if close else ""
    remedy = "List them with: memory-platform persona list"
    if not connection.execute("SELECT FROM memory.personas LIMIT 1").rowcount:
        remedy = "Create one with: memory-platform persona create NAME"
    raise NotFoundError(f'No persona named "{name}".{guess} {remedy}')


def forks_of(connection: Connection, persona: UUID) -> list[UUID]:
    """Those that name it as their origin, and those that have a copy of the event that it began with."""
    rows = connection.execute(
        """
        SELECT e.persona FROM log.event e,
            LATERAL (SELECT body FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
        WHERE e.type = 'persona.forked' AND b.body::json ->> 'origin' = %(persona)s::text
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
        SELECT persona, id, created_at, head, template, template_user FROM memory.personas
        WHERE %(id)s::uuid IS NULL OR id = %(id)s
        ORDER BY persona
        """,
        {"id": persona},
    )
    return [PersonaSummary(*row) for row in rows]


def _is_template(connection: Connection, name: str) -> bool:
    return bool(connection.execute("SELECT FROM audit.streams WHERE template_name = %s", [name]).rowcount)

"""Templates: their names, and the streams behind them."""

import difflib
from uuid import UUID, uuid4

from memory_platform.errors import NotFoundError
from memory_platform.log import personas
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.events import TemplateCreated
from memory_platform.services.database import Connection


def checked_name(name: object) -> str:
    return personas.checked_name(name, of="template")


def create(connection: Connection, name: str) -> UUID:
    """The caller has a transaction open."""
    template = uuid4()
    opened = connection.execute(
        "INSERT INTO log.stream (persona, template_name) VALUES (%s, %s) ON CONFLICT DO NOTHING", [template, name]
    )
    if not opened.rowcount:
        raise personas.clash(connection, name)
    append_one(connection, template, NewEvent(TemplateCreated(name=name)))
    return template


def find(connection: Connection, name: str) -> UUID | None:
    row = connection.execute("SELECT persona FROM log.stream WHERE template_name = %s", [name]).fetchone()
    return row[0] if row else None


def require(connection: Connection, name: str) -> UUID:
    name = checked_name(name)
    if template := find(connection, name):
        return template
    known = {each.lower(): each for each in names(connection).values()}
    guess = "".join(f' Did you mean "{known[each]}"?' for each in difflib.get_close_matches(name.lower(), known, n=1))
    remedy = "List them with: memory-platform template list"
    if not known:
        remedy = "Create one with: memory-platform template create NAME"
    raise NotFoundError(f'No template named "{name}".{guess} {remedy}')


def names(connection: Connection) -> dict[UUID, str]:
    query = "SELECT persona, template_name FROM log.stream WHERE template_name IS NOT NULL ORDER BY template_name"
    return dict(connection.execute(query).fetchall())


def hold(connection: Connection, template: UUID) -> int:
    """Hold off updates until the transaction ends, and return the head. Any number may hold it at once."""
    query = "SELECT head FROM log.stream WHERE persona = %s AND template_name IS NOT NULL FOR SHARE"
    if row := connection.execute(query, [template]).fetchone():
        return int(row[0])
    raise NotFoundError("This template has been deleted. List those that exist with: memory-platform template list")


def personas_of(connection: Connection, template: UUID) -> dict[UUID, str]:
    query = "SELECT persona, name FROM log.stream WHERE template = %s AND name IS NOT NULL ORDER BY name"
    return dict(connection.execute(query, [template]).fetchall())


def count_personas(connection: Connection) -> dict[UUID, int]:
    query = "SELECT template, count(name) FROM log.stream WHERE template IS NOT NULL GROUP BY template"
    return dict(connection.execute(query).fetchall())

"""Users' personas. Each of a persona's users talks to one with a log of its own, and the persona is its parent."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.services.database import Connection

# The actor of what is copied between a parent and a user's persona. A copy's `saw` is the original.
COPY = "copy"


class Parent(NamedTuple):
    id: UUID
    name: str
    user: str


class Copy(NamedTuple):
    original: UUID
    persona: UUID
    uid: UUID


def parent_of(connection: Connection, persona: UUID) -> Parent | None:
    """None unless it is the persona of another persona's user."""
    row = connection.execute(
        """
        SELECT parent.persona, parent.name, own.template_user
        FROM log.stream own JOIN log.stream parent ON parent.persona = own.template
        WHERE own.persona = %s AND parent.name IS NOT NULL AND own.template_user IS NOT NULL
        """,
        [persona],
    ).fetchone()
    return Parent(*row) if row else None


def persona_of(connection: Connection, parent: UUID, user: str) -> tuple[UUID, str] | None:
    """The id and name of that user's persona. The parent may also be a template."""
    query = "SELECT persona, name FROM log.stream WHERE (template, template_user) = (%s, %s)"
    row = connection.execute(query, [parent, user]).fetchone()
    return (row[0], row[1]) if row else None


def personas_of(connection: Connection, parent: UUID) -> list[UUID]:
    """Those of its users. A template has none in this sense: its personas can outlive it."""
    rows = connection.execute(
        """
        SELECT persona FROM log.stream
        WHERE template = %(parent)s AND name IS NOT NULL AND NOT EXISTS (
            SELECT FROM log.event WHERE (persona, seq) = (%(parent)s, 1) AND type = 'template.created'
        )
        ORDER BY persona
        """,
        {"parent": parent},
    )
    return [persona for (persona,) in rows]


def user_of(connection: Connection, persona: UUID) -> str | None:
    """Whom it was made for, by a persona or by a template."""
    row = connection.execute("SELECT template_user FROM log.stream WHERE persona = %s", [persona]).fetchone()
    return row[0] if row else None


def hold(connection: Connection, parent: UUID) -> None:
    """Until the transaction ends, so that no copy slips past an erasure. Call it before locking the user's stream."""
    query = "SELECT FROM log.stream WHERE persona = %s AND name IS NOT NULL FOR SHARE"
    if not connection.execute(query, [parent]).rowcount:
        raise NotFoundError("This persona has been deleted. List those that exist with: memory-platform persona list")


def copies_of(connection: Connection, originals: Collection[UUID]) -> list[Copy]:
    rows = connection.execute(
        f"""
        SELECT original, e.* FROM unnest(%s::uuid[]) original, LATERAL (
            SELECT persona, uid FROM log.event WHERE actor = '{COPY}' AND saw[1] = original OFFSET 0
        ) e
        WHERE log.seq_of(e.persona, original) IS NULL
        """,
        [list(originals)],
    )
    return [Copy(*row) for row in rows]

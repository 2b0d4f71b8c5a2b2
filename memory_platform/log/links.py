"""Following the envelopes' links forwards: from an event to those that were made from it, or had it in view."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from memory_platform.services.database import Connection, execute_afresh

# OFFSET 0 keeps each a lookup in the index of links, whatever the statistics say.
_LINKING = """
    SELECT e.seq, e.uid, e.type, bool_or(e.is_made_from)
    FROM unnest(%(uids)s::uuid[]) wanted, LATERAL (
        SELECT persona, seq, uid, type, wanted = ANY(sources) AS is_made_from FROM log.event
        WHERE (sources || saw) <> '{}' AND (sources || saw) @> ARRAY[wanted] OFFSET 0
    ) e
    WHERE e.persona = %(persona)s
    GROUP BY e.seq, e.uid, e.type
    ORDER BY e.seq
"""


class Link(NamedTuple):
    """An event that names an earlier one."""

    seq: int
    uid: UUID
    type: str
    # False if it only saw it.
    is_made_from: bool


def linking_to(connection: Connection, persona: UUID, uids: Collection[UUID]) -> list[Link]:
    """The events that have one of these among their sources or in their `saw`, in the order of the log."""
    if not uids:
        return []
    rows = execute_afresh(connection, _LINKING, {"persona": persona, "uids": list(uids)})
    return [Link(*row) for row in rows]


def descendants(
    connection: Connection, persona: UUID, uids: Collection[UUID], *, except_types: Collection[str] = ()
) -> dict[UUID, int]:
    """The seq of all that was made from these, or from those in turn. Events of `except_types` end a chain."""
    found: dict[UUID, int] = {}
    while uids:
        links = linking_to(connection, persona, uids)
        made = {each.uid: each.seq for each in links if each.is_made_from and each.type not in except_types}
        uids = made.keys() - found.keys()
        found |= made
    return found

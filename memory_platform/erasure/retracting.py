"""Retracting memories together with their echoes."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.erasure.matters import hide_doubtful
from memory_platform.erasure.reach import Request, reach_of
from memory_platform.log import read
from memory_platform.memory.broadcasts import retract_everywhere
from memory_platform.memory.items import RETRACTABLE_TYPES
from memory_platform.services.database import Connection


def retract_with_echoes(
    connection: Connection, persona: UUID, seqs: Collection[int], reason: str | None, *, for_review: bool
) -> list[int]:
    """Returns what is newly hidden. The echoes are found before the stream is locked."""
    chosen = {event.uid for event in read.require(connection, persona, seqs)}
    reach = reach_of(connection, persona, Request(chosen, is_thorough=True))
    echoes = (each.seq for each in reach.echoes.values() if each.type in RETRACTABLE_TYPES)
    hidden = retract_everywhere(connection, persona, {*seqs, *echoes}, reason)
    if hidden:
        in_view = (each.seq for each in reach.kept.values() if each.is_line and for_review)
        hide_doubtful(connection, persona, [each.seq for each in reach.doubtful.values()], in_view)
    return hidden

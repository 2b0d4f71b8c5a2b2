"""Storing and reading edges and open ends."""

import struct
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from uuid import UUID

from memory_platform.faculties.emotion.edges import Edge, End, OpenEnds, cells_near, strengthened
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.emotion_tables import EdgeRow
from memory_platform.services.database import Connection

_END = struct.Struct("<5q")

# OFFSET 0 keeps each a lookup by key, whatever the statistics say.
_EDGES_AT = """
    SELECT here, e.* FROM unnest(%(seqs)s::bigint[]) here, LATERAL (
        SELECT earlier, strength FROM projection.edge WHERE persona = %(persona)s AND later = here
        UNION ALL
        SELECT later, strength
        FROM (SELECT * FROM projection.edge WHERE earlier = here AND persona = %(persona)s OFFSET 0) e
        OFFSET 0
    ) e
"""


def edges_at(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[tuple[int, int, float]]:
    rows = connection.execute(_EDGES_AT, {"persona": persona, "seqs": list(seqs)})
    return [(here, there, strength / 1000) for here, there, strength in rows]


def partners_of(connection: Connection, persona: UUID, new: End) -> dict[int, float]:
    """The edges that a memory would get, by their other ends."""
    ends = _read_ends(connection, persona, "projection.open_ends", cells_near(new))
    return {end.seq: strength / 1000 for end, strength in ends.partners(new)}


def join(connection: Connection, persona: UUID, changes: Sequence[End | int]) -> None:
    """For the projector. A number is a retracted memory, which takes no more edges."""
    if not changes:
        return
    only = changes[0] if len(changes) == 1 else None
    ends = _read_ends(connection, persona, "open_ends", cells_near(only) if isinstance(only, End) else None)
    edges: list[Edge] = []
    for change in changes:
        if isinstance(change, End):
            edges += ends.add(change)
        else:
            ends.remove({change})
    insert_rows(connection, EdgeRow, persona, (edge._asdict() | {"recalls": 0} for edge in edges))
    if changed := sorted(ends.changed):
        connection.execute(
            """
            INSERT INTO open_ends SELECT %s, * FROM unnest(%s::integer[], %b::bytea[])
            ON CONFLICT (persona, cell) DO UPDATE SET ends = excluded.ends
            """,
            [persona, changed, [b"".join(_END.pack(*end) for end in ends.cells[cell]) for cell in changed]],
        )


def strengthen(connection: Connection, persona: UUID, recalls: Sequence[Collection[int]]) -> None:
    """For the projector: the edges among each of these sets of memories."""
    together = Counter(frozenset(pair) for seqs in recalls for pair in combinations(seqs, 2))
    if not together:
        return
    rows = connection.execute(
        """
        SELECT e.* FROM unnest(%s::bigint[]) here,
            LATERAL (SELECT later, earlier, strength FROM edge WHERE persona = %s AND later = here OFFSET 0) e
        """,
        [list({seq for seqs in recalls for seq in seqs}), persona],
    ).fetchall()
    changes = [
        (strengthened(strength, times), times, persona, later, earlier)
        for later, earlier, strength in rows
        if (times := together[frozenset((later, earlier))])
    ]
    if changes:
        connection.cursor().executemany(
            "UPDATE edge SET strength = %s, recalls = recalls + %s WHERE (persona, later, earlier) = (%s, %s, %s)",
            changes,
        )


def unjoin(connection: Connection, persona: UUID, seqs: list[int]) -> None:
    for end in ("later", "earlier"):
        connection.execute(f"DELETE FROM edge WHERE persona = %s AND {end} = ANY(%s::bigint[])", [persona, seqs])


def _read_ends(connection: Connection, persona: UUID, table: str, cells: list[int] | None) -> OpenEnds:
    rows = connection.execute(
        f"SELECT cell, ends FROM {table} WHERE persona = %s AND (%s OR cell = ANY(%s::integer[]))",
        [persona, cells is None, cells],
        binary=True,
    )
    return OpenEnds({cell: list(map(End._make, _END.iter_unpack(ends))) for cell, ends in rows})

"""Storing and reading edges, and mending them when an appraisal is erased.

What a memory offers depends only on the pool, and the pool only on which appraisals stand. So an erased end changes
the offers of those that came while it held its slot, and nothing after that.
"""

import struct
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.emotion import edges
from memory_platform.faculties.emotion.edges import TAKEN, EmotionalEdge, End, OpenEnds, strengthened
from memory_platform.log.read import LAST_SEQ
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.emotion_tables import EdgeRow
from memory_platform.services.database import Connection, one_row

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
_STORE_ENDS = """
    WITH added AS (
        INSERT INTO edge_end (
            persona, seq, at_s, valence, arousal, appraised_seq, slot, looked_around, offers, retracted
        )
        SELECT %s, seq, at_s, valence, arousal, appraised_seq, slot, looked_around, offers::bigint[], false
        FROM unnest(
            %b::bigint[], %b::bigint[], %b::int[], %b::int[], %b::bigint[], %b::int[], %b::bool[], %b::text[]
        ) e (seq, at_s, valence, arousal, appraised_seq, slot, looked_around, offers)
    )
    INSERT INTO open_ends SELECT %s, * FROM unnest(%s::integer[], %b::bytea[])
    ON CONFLICT (persona, cell) DO UPDATE SET ends = excluded.ends
"""


class Arrival(NamedTuple):
    end: End
    appraised_seq: int


def edges_at(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[tuple[int, int, float]]:
    rows = connection.execute(_EDGES_AT, {"persona": persona, "seqs": list(seqs)})
    return [(here, there, strength / 1000) for here, there, strength in rows]


def partners_of(connection: Connection, persona: UUID, new: End) -> dict[int, float]:
    """The edges that a memory would get, by their other ends."""
    pool = _read_pool(connection, persona, "projection.open_ends", edges.cells_near(new))
    return {end.seq: strength / 1000 for end, strength in edges.offers_of(new, pool.ends_in).ends if end.room}


def join(connection: Connection, persona: UUID, changes: Sequence[Arrival | int]) -> None:
    """For the projector. A number is a retracted memory, which takes no more edges."""
    if not changes:
        return
    only = changes[0] if len(changes) == 1 else None
    pool = _read_pool(
        connection, persona, "open_ends", edges.cells_near(only.end) if isinstance(only, Arrival) else None
    )
    made: list[EmotionalEdge] = []
    rows = []
    for change in changes:
        if isinstance(change, int):
            pool.close(change)
            continue
        end = change.end
        offers = edges.offers_of(end, pool.ends_in)
        made += pool.add(end, offers)
        offered = "{" + ",".join(str(other.seq) for other, _ in offers.ends) + "}"
        rows.append((*end[:4], change.appraised_seq, edges.slot_of(end), offers.looked_around, offered))
    insert_rows(connection, EdgeRow, persona, (edge._asdict() | {"recalls": 0} for edge in made))
    if changed := sorted(pool.changed):
        columns = [list(column) for column in zip(*rows, strict=True)] if rows else [None] * 8
        packed = [_packed(pool.cells[cell].values()) for cell in changed]
        connection.execute(_STORE_ENDS, [persona, *columns, persona, changed, packed])


def strengthen(connection: Connection, persona: UUID, recalls: dict[int, Collection[int]]) -> None:
    """For the projector: the edges among each of these sets of memories, which are given by their event's seq."""
    recalls = {seq: ends for seq, ends in recalls.items() if len(ends) > 1}
    if not recalls:
        return
    rows = connection.execute(
        """
        WITH noted AS (
            INSERT INTO joint_recall (persona, seq, ends)
            SELECT %(persona)s, seq, ends::bigint[] FROM unnest(%(seqs)s::bigint[], %(sets)s::text[]) r (seq, ends)
        )
        SELECT e.* FROM unnest(%(ends)s::bigint[]) here,
            LATERAL (SELECT later, earlier, strength FROM edge WHERE persona = %(persona)s AND later = here OFFSET 0) e
        """,
        {
            "persona": persona,
            "seqs": list(recalls),
            "sets": ["{" + ",".join(map(str, ends)) + "}" for ends in recalls.values()],
            "ends": list({seq for ends in recalls.values() for seq in ends}),
        },
    ).fetchall()
    together = Counter(frozenset(pair) for ends in recalls.values() for pair in combinations(ends, 2))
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
    """A retracted end keeps its slot, and the room that it took from others."""
    connection.execute(
        "UPDATE edge_end SET retracted = true WHERE persona = %s AND seq = ANY(%s::bigint[])", [persona, seqs]
    )
    _delete_edges(connection, persona, seqs)


def _delete_edges(connection: Connection, persona: UUID, seqs: list[int]) -> None:
    for end in ("later", "earlier"):
        connection.execute(f"DELETE FROM edge WHERE persona = %s AND {end} = ANY(%s::bigint[])", [persona, seqs])


def _read_pool(connection: Connection, persona: UUID, table: str, cells: list[int] | None) -> OpenEnds:
    rows = connection.execute(
        f"SELECT cell, ends FROM {table} WHERE persona = %s AND (%s OR cell = ANY(%s::integer[]))",
        [persona, cells is None, cells],
        binary=True,
    )
    return OpenEnds({cell: _by_slot(map(End._make, _END.iter_unpack(packed))) for cell, packed in rows})


def _by_slot(ends: Iterable[End]) -> dict[int, End]:
    return {edges.slot_of(end): end for end in ends}


def _packed(ends: Iterable[End]) -> bytes:
    return b"".join(_END.pack(*end) for end in sorted(ends))


class _Stored(NamedTuple):
    seq: int
    at_s: int
    valence: int
    arousal: int
    appraised_seq: int
    offers: list[int]
    retracted: bool

    @property
    def end(self) -> End:
        return End(*self[:4])


_COLUMNS = ", ".join(_Stored._fields)
_HOLDERS = f"""
    SELECT e.* FROM unnest(%s::integer[]) wanted, LATERAL (
        SELECT {_COLUMNS} FROM edge_end WHERE persona = %s AND slot = wanted AND appraised_seq < %s
        ORDER BY appraised_seq DESC LIMIT 1
    ) e
"""
_NEXT_HOLDER = "SELECT min(appraised_seq) FROM edge_end WHERE persona = %s AND slot = %s AND appraised_seq > %s"
# Only those of its own cell, and those that looked beyond theirs, can have met an end.
_MEETING = f"""
    SELECT e.* FROM unnest(%(slots)s::integer[]) wanted, LATERAL (
        SELECT {_COLUMNS} FROM edge_end WHERE slot = wanted AND {{condition}} OFFSET 0
    ) e
    UNION
    SELECT {_COLUMNS} FROM edge_end WHERE looked_around AND {{condition}}
    ORDER BY appraised_seq LIMIT %(most)s
""".format(
    condition=f"""
        persona = %(persona)s AND appraised_seq > %(after)s AND appraised_seq <= %(through)s AND (
            %(seq)s::bigint = ANY(offers)
            OR abs(at_s - %(at_s)s::bigint) >= {edges.APART_S}
                AND abs(valence - %(valence)s::integer) + abs(arousal - %(arousal)s::integer) < {edges.REACH}
        )
    """
)


def forget_ends(connection: Connection, persona: UUID, seqs: Iterable[int]) -> None:
    """Leave the edges as they would be had these memories never been appraised."""
    for seq in seqs:
        [erased] = _stored(connection, persona, [seq])
        connection.execute("DELETE FROM edge_end WHERE persona = %s AND seq = %s", [persona, seq])
        _delete_edges(connection, persona, [seq])
        # The end that it had pushed out of its slot now stays for longer.
        before = _holders(connection, persona, [edges.slot_of(erased.end)], erased.appraised_seq)
        changed = {*erased.offers, *(each.seq for each in before)}
        for later in _meeting(connection, persona, erased, could_join=before[0] if before else None):
            changed |= _offer_again(connection, persona, later)
        changed_ends = _stored(connection, persona, changed - {seq})
        rooms = {each.seq: _take_again(connection, persona, each) for each in changed_ends}
        for cell in {edges.cell_of(each.end) for each in (erased, *changed_ends)}:
            _pool_again(connection, persona, cell, rooms)


def forget_recalls(connection: Connection, persona: UUID, seqs: list[int]) -> None:
    """Take back what these turns added to the edges among what they recalled."""
    query = "DELETE FROM joint_recall WHERE persona = %s AND seq = ANY(%s::bigint[]) RETURNING ends"
    recalled = [end for (ends,) in connection.execute(query, [persona, seqs]) for end in ends]
    joined = {there for _, there, _ in edges_at(connection, persona, set(recalled))} if recalled else set()
    for earlier in _stored(connection, persona, joined.intersection(recalled)):
        _take_again(connection, persona, earlier)


def _stored(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[_Stored]:
    query = f"""
        SELECT e.* FROM unnest(%s::bigint[]) wanted,
            LATERAL (SELECT {_COLUMNS} FROM edge_end WHERE persona = %s AND seq = wanted OFFSET 0) e
    """
    return [_Stored(*row) for row in connection.execute(query, [list(seqs), persona])]


def _holders(connection: Connection, persona: UUID, slots: list[int], before: int) -> list[_Stored]:
    return [_Stored(*row) for row in connection.execute(_HOLDERS, [slots, persona, before], binary=True)]


def _pooled(connection: Connection, persona: UUID, before: int, cells: Sequence[int]) -> list[End]:
    slots = [slot for cell in cells for slot in edges.slots_in(cell)]
    return [each.end for each in _holders(connection, persona, slots, before)]


def _meeting(
    connection: Connection,
    persona: UUID,
    holder: _Stored,
    *,
    could_join: _Stored | None = None,
    most: int | None = None,
) -> list[_Stored]:
    """Of those that came while it held its slot: the ones that made it an offer, or are near enough to `could_join`."""
    [through] = one_row(connection, _NEXT_HOLDER, [persona, edges.slot_of(holder.end), holder.appraised_seq])
    values = could_join._asdict() if could_join else dict.fromkeys(_Stored._fields)
    values |= {"persona": persona, "seq": holder.seq, "after": holder.appraised_seq, "through": through or LAST_SEQ}
    values |= {"slots": list(edges.slots_in(edges.cell_of(holder.end))), "most": most}
    return [_Stored(*row) for row in connection.execute(_MEETING, values, binary=True)]


def _offer_again(connection: Connection, persona: UUID, later: _Stored) -> set[int]:
    """Returns the ends that gained or lost an offer."""
    offers = edges.offers_of(later.end, partial(_pooled, connection, persona, later.appraised_seq))
    offered = [end.seq for end, _ in offers.ends]
    connection.execute(
        "UPDATE edge_end SET offers = %s::bigint[], looked_around = %s WHERE persona = %s AND seq = %s",
        [offered, offers.looked_around, persona, later.seq],
    )
    return set(offered).symmetric_difference(later.offers)


def _take_again(connection: Connection, persona: UUID, earlier: _Stored) -> int:
    """Make the edges that later memories gave it. Returns the room that it has left."""
    if earlier.retracted:
        return 0
    taken = _meeting(connection, persona, earlier, most=TAKEN)
    connection.execute("DELETE FROM edge WHERE earlier = %s AND persona = %s", [earlier.seq, persona])
    rows = []
    for later in (each for each in taken if not each.retracted):
        query = """
            SELECT count(*) FROM (SELECT persona FROM joint_recall WHERE ends @> %s::bigint[] OFFSET 0) r
            WHERE persona = %s
        """
        [recalls] = one_row(connection, query, [[earlier.seq, later.seq], persona])
        strength = strengthened(edges.first_strength(later.end, earlier.end), recalls)
        rows.append({"later": later.seq, "earlier": earlier.seq, "strength": strength, "recalls": recalls})
    insert_rows(connection, EdgeRow, persona, rows)
    return TAKEN - len(taken)


def _pool_again(connection: Connection, persona: UUID, cell: int, rooms: dict[int, int]) -> None:
    pooled_before = _read_pool(connection, persona, "open_ends", [cell]).ends_in([cell])
    rooms = {end.seq: end.room for end in pooled_before} | rooms
    ends = [end._replace(room=rooms[end.seq]) for end in _pooled(connection, persona, LAST_SEQ, [cell])]
    connection.execute("DELETE FROM open_ends WHERE persona = %s AND cell = %s", [persona, cell])
    if ends:
        connection.execute("INSERT INTO open_ends VALUES (%s, %s, %s)", [persona, cell, _packed(ends)])

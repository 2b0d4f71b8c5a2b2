"""The projection that stores each memory's entry, and its loading."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.log.settings import zones_at
from memory_platform.memory.items import ITEM_TYPES, memory_of
from memory_platform.memory.recall.index import EntryGroup, Index, entry_of
from memory_platform.memory.text.grammar import is_only_attachments
from memory_platform.memory.text.period import is_southern, may_name_a_season
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.recall import RecallItemRow
from memory_platform.services.database import Connection

# Few enough for Postgres to sort in memory.
_PAGE_EVENTS = 12_000

# An array's elements follow a header of 20 bytes. Groups are also cut by size, as a value can hold only 1 GB.
_ENTRY_GROUPS = """
    SELECT kind, conversation, speaker, role,
        string_agg(
            int8send(seq) || float8send(date_part('epoch', at)) || int4send(day) || int2send(self_reference)
            || boolsend(asks) || boolsend(only_asks) || boolsend(is_chinese) || int2send(leans)
            || int4send(cardinality(terms)) || int4send(cardinality(periods)),
            ''
        ),
        string_agg(substr(array_send(terms), 21), ''),
        string_agg(substr(array_send(periods), 21), '')
    FROM projection.recall_item
    WHERE persona = %s AND seq > %s AND seq <= %s
    GROUP BY seq / 100, conversation, speaker, role, kind
"""


def load_index(connection: Connection, persona: UUID, index: Index, after: int, through: int) -> Index:
    """`index`, extended by the entries between these positions."""
    for start in range(after, through, _PAGE_EVENTS):
        page = [persona, start, min(start + _PAGE_EVENTS, through)]
        index = index.extended([EntryGroup(*row) for row in connection.execute(_ENTRY_GROUPS, page, binary=True)])
    return index


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    memories = [memory for memory in map(memory_of, events) if memory and not is_only_attachments(memory.text)]
    zones = zones_at(connection, persona, [memory.seq for memory in memories if may_name_a_season(memory.text)])
    rows = []
    for memory in memories:
        entry = entry_of(memory, southern=memory.seq in zones and is_southern(zones[memory.seq]))
        rows.append(entry._asdict() | {"terms": _array(entry.terms), "periods": _array(entry.periods)})
    insert_rows(connection, RecallItemRow, persona, rows)


def _array(values: list[int]) -> str:
    return "{" + ",".join(map(str, values)) + "}"


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    delete_at(connection, persona, [event.seq for event in erased], *RECALL_ITEMS.tables)
    return True


RECALL_ITEMS = Projector(
    name="recall", version=3, types=ITEM_TYPES, tables=(RecallItemRow,), fold=_fold, forget=_forget, effort=20
)

"""The projection of each memory's terms and labels."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.memory.items import ITEM_TYPES, memory_of
from memory_platform.memory.text.terms import terms
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.recall import RecallItemRow
from memory_platform.services.database import Connection


def term_ids(text: str) -> list[int]:
    return [_term_id(term) for term in terms(text)]


@lru_cache(maxsize=100_000)
def _term_id(term: str) -> int:
    return int.from_bytes(hashlib.md5(term.encode(), usedforsecurity=False).digest()[:4], signed=True)


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    rows = [
        vars(memory) | {"terms": "{" + ",".join(map(str, term_ids(memory.text))) + "}"}
        for event in events
        if (memory := memory_of(event))
    ]
    insert_rows(connection, RecallItemRow, persona, rows)


RECALL_ITEMS = Projector(name="recall", version=1, types=ITEM_TYPES, tables=(RecallItemRow,), fold=_fold)

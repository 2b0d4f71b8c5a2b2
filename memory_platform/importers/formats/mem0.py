"""mem0's memories, as `get_all` returns them: a list, or one under "results" or "memories"."""

from collections.abc import Iterator

from memory_platform.importers.json_stream import json_records
from memory_platform.importers.reader import Entry, Found, Page, Reader, Remark, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, as_records, text_of
from memory_platform.importers.source import Source

_MORE_PAGES = "Call get_all() with page=2, page=3 and so on, save each answer, and import them together."
# The library gives this many unless it is asked for more, and no total. Before version 2 it gave 100.
_DEFAULT_LIMITS = (20, 100)


def _recognises(source: Source) -> bool:
    paths = source.outline
    is_bare_list = "memory" in paths and not paths.isdisjoint({"id", "hash", "user_id"})
    return is_bare_list or not paths.isdisjoint({"results.memory", "memories.memory"})


def _read(source: Source) -> Iterator[Found]:
    number = 0
    has_total = False
    for place, record in json_records(source):
        with source.at(place):
            page = as_record(record, "A memory")
            wrapper = next((name for name in ("results", "memories") if name in page), None)
            memories = as_records(page[wrapper], f'"{wrapper}"') if wrapper else [page]
            relations = as_list(page.get("relations"), '"relations"')
        if wrapper and isinstance(total := page.get("count"), int):
            has_total = True
            yield Page(total, _MORE_PAGES)
        yield from [Skipped(place, "graph relations")] * len(relations)
        for memory in memories:
            number += 1
            with source.at(f"memory {number}"):
                yield _entry(memory, f"memory {number}")
    if number in _DEFAULT_LIMITS and not has_total:
        yield Remark(
            f"{source.name} has exactly {number} memories, which is where get_all() stops by default, so more may be "
            "missing. Export again with get_all(top_k=100000), or limit=100000 before mem0 2, and import that."
        )


def _entry(memory: Record, place: str) -> Entry:
    if "memory" not in memory:
        raise ShapeError('It has no "memory". Export with get_all(), or map the fields with --column text=NAME.')
    text, id, owner = text_of(memory, "memory"), text_of(memory, "id"), text_of(memory, "user_id", "agent_id")
    is_agents = memory.get("role") == "assistant" or (memory.get("agent_id") and not memory.get("user_id"))
    fields = {
        "text": text,
        "speaker": text_of(memory, "actor_id", "agent_id") if is_agents else text_of(memory, "actor_id", "user_id"),
        "role": "assistant" if is_agents else "user",
        "at": memory.get("updated_at") or memory.get("created_at"),
        "id": id,
        "user_id": text_of(memory, "user_id"),
        "conversation": f"mem0 {owner[:200]}",
    }
    # mem0 rewrites a memory in place, and the new wording is news.
    return Entry(place, fields, key=f"mem0:{id or owner}:{text}")


READER = Reader("mem0", _recognises, _read)

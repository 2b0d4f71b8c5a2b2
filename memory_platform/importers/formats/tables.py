"""The native format, and any JSON Lines or CSV whose columns can be matched to its fields."""

from collections.abc import Iterator

from memory_platform.importers.json_outline import looks_like_json
from memory_platform.importers.json_stream import json_records
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, text_of
from memory_platform.importers.source import Source
from memory_platform.importers.table import (
    Header,
    entry_from_row,
    find_header,
    match_columns,
    plain_name,
    require_cells,
    require_columns,
    table_rows,
)
from memory_platform.importers.time_columns import refuse_unread_time
from memory_platform.memory.perceptions import FIELDS


def _is_native(source: Source) -> bool:
    matched = match_columns([path for path in source.outline if "." not in path], {})
    return "text" in matched and all(name.strip().lower() == field for field, name in matched.items())


def _read_native(source: Source) -> Iterator[Found]:
    for place, record in json_records(source):
        if isinstance(record, dict) and not FIELDS.issuperset(record):
            fields = {name.strip().lower(): value for name, value in record.items()}
            unknown = {name: value for name, value in record.items() if name.strip().lower() not in FIELDS}
            with source.at(place):
                refuse_unread_time(fields.get("at"), unknown, source.columns)
        yield Entry(place, record)


def _is_json(source: Source) -> bool:
    # Among an app's settings and lists, only what has a text is worth a complaint.
    if source.is_optional:
        names = {name for path in source.outline for name in (path, *path.split(".")[1:2])}
        if "text" not in match_columns(names, source.columns):
            return False
    return looks_like_json(source.head) or (source.suffix in (".jsonl", ".ndjson") and bool(source.head.strip()))


def _read_json(source: Source) -> Iterator[Found]:
    never_seen = {field for field, column in source.columns.items() if column}
    names: list[str] = []
    matched: dict[str, str] = {}
    for place, record in _rows(source):
        if not isinstance(record, dict):
            yield Entry(place, record)
            continue
        row = _flattened(record)
        if list(row) != names:
            names, matched = list(row), match_columns(row, source.columns)
            never_seen -= matched.keys()
        with source.at(place):
            require_columns(names, matched, ["text"])
            entry = entry_from_row(place, row, matched, source.columns)
        yield entry
    with source.at(""):
        require_columns(names, {}, sorted(never_seen))


def _rows(source: Source) -> Iterator[tuple[str, object]]:
    """Opens up an object that wraps a list of messages, such as {"title": …, "messages": […]}."""
    for place, record in json_records(source):
        wrapper = record if isinstance(record, dict) and "text" not in match_columns(record, source.columns) else {}
        lists = [value for value in wrapper.values() if _holds_messages(value, source)]
        if len(lists) != 1:
            yield place, record
            continue
        with source.at(place):
            conversation = text_of(wrapper, "conversation_id", "id", "title", "name")[:200]
        shared: Record = {"conversation": conversation} if conversation else {}
        if dated := match_columns(wrapper, {}).get("at"):
            shared["at"] = wrapper[dated]
        for number, each in enumerate(lists[0], start=1):
            if isinstance(each, dict):
                own = match_columns(_flattened(each), source.columns).keys() | source.columns.keys() & {"at"}
                each = each | {field: value for field, value in shared.items() if field not in own}
            yield f"{place}, message {number}", each


def _holds_messages(value: object, source: Source) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and "text" in match_columns(_flattened(first), source.columns)


def _flattened(record: Record) -> Record:
    """{"author": {"name": …}} gives the column "author.name"."""
    row: Record = {}
    for name, value in record.items():
        row |= {f"{name}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {name: value}
    return row


def _header(source: Source) -> Header | None:
    def score(names: list[str]) -> int:
        matched = match_columns(names, source.columns)
        return len(matched) if "text" in matched else 0

    if source.columns and all(column.isdecimal() for column in source.columns.values()):
        widest = find_header(source, len)
        return widest and Header(0, widest.separator, [str(n + 1) for n in range(len(widest.names))])
    return find_header(source, score)


def _is_csv(source: Source) -> bool:
    is_table = any(source.columns.values()) or (source.suffix in (".csv", ".tsv") and bool(source.head.strip()))
    if is_table and not source.is_optional:
        return True
    header = _header(source)
    if is_table:
        return header is not None
    # Prose has commas and words such as "note" too, so most of the line must be known names.
    return header is not None and len(match_columns(header.names, {})) >= max(2, len(header.names) / 3)


def _read_csv(source: Source) -> Iterator[Found]:
    header = _header(source) or find_header(source, lambda names: sum(bool(plain_name(name)) for name in names))
    header = header or Header(1, ",", [])
    matched = match_columns(header.names, source.columns)
    with source.at(f"line {max(header.line, 1)}"):
        require_columns(header.names, matched, ["text", *(field for field, name in source.columns.items() if name)])
    for row in table_rows(source, header):
        if isinstance(row, Skipped):
            yield row
        else:
            require_cells(source, row, *(matched[field] for field in ("text", "at") if field in matched))
            with source.at(row.place):
                entry = entry_from_row(row.place, dict.fromkeys(matched.values()) | row.cells, matched, source.columns)
            yield entry


NATIVE = Reader("native", _is_native, _read_native)
JSON_LINES = Reader("jsonl", _is_json, _read_json)
CSV = Reader("csv", _is_csv, _read_csv)

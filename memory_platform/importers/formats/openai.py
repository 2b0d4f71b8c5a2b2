"""Lists of {"role", "content"}: one list, a request's "messages", or a file with one of those on each line."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import json_records
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, as_text, text_of
from memory_platform.importers.source import Source
from memory_platform.importers.table import entry_from_row, match_columns
from memory_platform.importers.time_columns import refuse_unread_time

Placed = tuple[str, object]


def _recognises(source: Source) -> bool:
    if source.outline >= {"messages.role", "messages.content"}:
        return True
    # Rows that name their conversations are a table, not one list.
    return source.outline >= {"role", "content"} and "conversation" not in match_columns(source.outline, {})


def _read(source: Source) -> Iterator[Found]:
    records = json_records(source)
    first = list(islice(records, 1))
    openings: Counter[str] = Counter()
    if first and isinstance(first[0][1], dict) and "messages" not in first[0][1]:
        flat = enumerate(chain(first, records), start=1)
        yield from _conversation(source, ((f"{place}, message {n}", each) for n, (place, each) in flat), "", openings)
        return
    for place, record in chain(first, records):
        with source.at(place):
            wrapper = as_record({"messages": record} if isinstance(record, list) else record, "A conversation")
            if "messages" not in wrapper:
                raise ShapeError('It has no "messages", as the first conversation has. Mend or remove it.')
            messages = enumerate(as_list(wrapper["messages"], '"messages"'), start=1)
            title = text_of(wrapper, "title")
            user = text_of(wrapper, "user_id", "safety_identifier")
            # Some apps put a whole profile there.
            given = wrapper.get("user")
            user = (text_of(given, "id") if isinstance(given, dict) else text_of(wrapper, "user")) or user
        placed = ((f"{place}, message {n}", each) for n, each in messages)
        started = wrapper.get(match_columns(wrapper, {}).get("at", ""))
        for found in _conversation(source, placed, title, openings):
            if isinstance(found, Entry):
                fields = as_record(found.fields, "A message")
                inherited = {"at": fields.get("at") or started} | ({"user_id": user} if user else {})
                yield found._replace(fields=fields | inherited)
            else:
                yield found


def _conversation(source: Source, messages: Iterable[Placed], title: str, openings: Counter[str]) -> Iterator[Found]:
    """With no ids and often no times, a conversation is known by its opening, and a message by all that led to it."""
    found = _messages(source, messages)
    opening: list[tuple[str, Record]] = []
    for each in found:
        if isinstance(each, Skipped):
            yield each
            continue
        opening.append(each)
        if len(opening) == 2:
            break
    if not opening:
        return
    identity = hashlib.sha256(b"".join(_said(fields) for _, fields in opening)).hexdigest()
    openings[identity] += 1
    identity += f":{openings[identity]}"
    name = titled(title or str(opening[0][1]["text"])[:40], identity)
    so_far = hashlib.sha256(identity.encode())
    for each in chain(opening, found):
        if isinstance(each, Skipped):
            yield each
        else:
            so_far.update(_said(each[1]))
            yield Entry(each[0], each[1] | {"conversation": name}, key=f"openai:{so_far.hexdigest()}")


def _messages(source: Source, messages: Iterable[Placed]) -> Iterator[tuple[str, Record] | Skipped]:
    for place, given in messages:
        with source.at(place):
            message = as_record(given, "A message")
            if not text_of(message, "role"):
                raise ShapeError('The message has no "role". Give it one, or use --format jsonl.')
            text, attachments = content_text(message.get("content"))
        yield from [Skipped(place, "attachments")] * attachments
        row = message | {"content": text}
        matched = match_columns(row, {"text": "content", "conversation": ""})
        entry = entry_from_row(place, {name: row[name] for name in matched.values()}, matched, {})
        if isinstance(entry, Entry) and "at" not in matched:
            with source.at(place):
                refuse_unread_time(None, {name: row[name] for name in row.keys() - matched.values()}, source.columns)
        if isinstance(entry, Skipped):
            yield entry
        elif text.strip():
            yield place, as_record(entry.fields, "A message")
        elif not attachments:
            yield Skipped(place, "tool calls" if message.get("tool_calls") else "messages with an empty text")


def content_text(content: object) -> tuple[str, int]:
    """The text of a string or a list of parts, and the number of parts that aren't text."""
    if not isinstance(content, list):
        return as_text(content, '"content"'), 0
    texts = [text_of(part, "text") if isinstance(part, dict) else as_text(part, "A part") for part in content]
    return "\n".join(filter(None, texts)), sum(isinstance(part, dict) and "text" not in part for part in content)


def _said(fields: Record) -> bytes:
    return f"{fields.get('role')}\0{fields.get('at') or ''}\0{fields['text']}\0".encode(errors="replace")


READER = Reader("openai", _recognises, _read)

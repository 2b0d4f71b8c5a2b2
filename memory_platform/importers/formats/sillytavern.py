"""SillyTavern's chats: a header line, then one message a line. "mes" holds the swipe that was chosen."""

from collections.abc import Iterator

from memory_platform.importers.json_stream import json_records
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, text_of
from memory_platform.importers.source import Source

_HEADER_FIELDS = frozenset({"chat_metadata", "user_name", "character_name"})
_SYSTEM_NAMES = ("SillyTavern System", "System", "")
# What only tool calls, notices and generated pictures have.
_SYSTEM_EXTRAS = frozenset({"tool_invocations", "uses_system_ui", "generationType"})


def _recognises(source: Source) -> bool:
    return "chat_metadata" in source.outline or source.outline >= {"mes", "name"}


def _read(source: Source) -> Iterator[Found]:
    for place, record in json_records(source):
        with source.at(place):
            message = as_record(record, "A line")
            if "mes" not in message:
                if _HEADER_FIELDS.isdisjoint(message):
                    raise ShapeError('It has no "mes", so it is not a SillyTavern message. Mend or remove it.')
            elif _is_notice(message):
                yield Skipped(place, "system notices")
            else:
                yield from [Skipped(place, "swipes not chosen")] * (len(as_list(message.get("swipes"), '"swipes"')) - 1)
                # Chats from Chub wrap the text in an object.
                chosen = message["mes"]
                fields = {
                    "text": text_of(chosen, "message") if isinstance(chosen, dict) else text_of(message, "mes"),
                    "speaker": text_of(message, "name"),
                    "role": "user" if message.get("is_user") else "assistant",
                    "at": message.get("send_date") or None,
                    "conversation": source.title,
                }
                yield Entry(place, fields, renamable=True)


def _is_notice(message: Record) -> bool:
    """A turn that was hidden to save context has "is_system" too, but it was said, and is what memory is for."""
    if not message.get("is_system"):
        return False
    extra = as_record(message.get("extra"), '"extra"')
    if text_of(extra, "type"):
        return extra["type"] != "narrator"
    is_systems = not message.get("is_user") and text_of(message, "name") in _SYSTEM_NAMES
    return is_systems or bool(extra.get("isSmallSys")) or not _SYSTEM_EXTRAS.isdisjoint(extra)


READER = Reader("sillytavern", _recognises, _read)

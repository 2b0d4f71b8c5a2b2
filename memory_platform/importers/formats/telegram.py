"""Telegram Desktop's result.json, for one chat or a whole account. One chat can be huge, so it is read by message."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import JsonStream
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, as_record, as_text, text_of
from memory_platform.importers.source import Source

_MEDIA = ("photo", "file", "media_type", "poll", "location_information", "contact_information")
_QUARTER_HOUR = timedelta(minutes=15)


def _recognises(source: Source) -> bool:
    paths = source.outline
    is_account = {"chats.list", "left_chats.list", "personal_information", "contacts.list"} & paths
    has_own_fields = {"messages.date_unixtime", "messages.from_id", "messages.actor_id"} & paths
    return bool(is_account or has_own_fields) or paths >= {"messages.type", "messages.from", "messages.date"}


def _read(source: Source) -> Iterator[Found]:
    stream = JsonStream(source)
    yield from _chat(source, stream, "", _descriptions(source))
    stream.finish()


def _descriptions(source: Source) -> dict[str, Record]:
    """The name and id of each chat, by its place. Telegram writes them first, but a tool that sorts keys doesn't."""
    descriptions: dict[str, Record] = {}
    before, messages, _ = source.head.partition('"messages"')
    described = before[before.rfind("{") :]
    if messages and not ('"type"' in described and '"id"' in described):
        for _found in _chat(source, JsonStream(source), "", descriptions):
            pass
    return descriptions


def _chat(source: Source, stream: JsonStream, place: str, descriptions: dict[str, Record]) -> Iterator[Found]:
    chat = descriptions.setdefault(place, {})
    for field in stream.fields():
        if field == "messages":
            for number in stream.elements():
                here = f"{place}message {number}"
                with source.at(here):
                    yield from _message(as_record(stream.value(), "A message"), here, chat, source.title)
        elif field in ("chats", "left_chats") and not place:
            for inner in stream.fields():
                if inner != "list":
                    stream.value()
                    continue
                for number in stream.elements():
                    yield from _chat(source, stream, f"{field.replace('_', ' ')[:-1]} {number}, ", descriptions)
        elif field in ("name", "id"):
            chat[field] = stream.value()
        else:
            stream.value()


def _message(message: Record, place: str, chat: Record, file_title: str) -> Iterator[Found]:
    if message.get("type") == "service":
        yield Skipped(place, "system notices")
        return
    given = message.get("text")
    parts = given if isinstance(given, list) else [given]
    text = "".join(_text_of_part(part) for part in parts) or text_of(message, "sticker_emoji")
    if any(name in message for name in _MEDIA) and "sticker_emoji" not in message:
        yield Skipped(place, "attachments")
        if not text:
            return
    # Without this, someone else's "I'm a nurse" would be the sender's own.
    if text and (origin := text_of(message, "forwarded_from")):
        text = f"[Forwarded from {origin}] {text}"
    id, chat_id, name = text_of(message, "id"), text_of(chat, "id"), text_of(chat, "name")
    fields = {
        "text": text,
        "speaker": text_of(message, "from", "from_id"),
        "at": _time(message),
        "id": id,
        "conversation": titled(name, chat_id) if chat_id else name[:200] or file_title,
    }
    yield Entry(place, fields, key=f"telegram:{chat_id}:{id}" if chat_id and id else None, renamable=True)


def _text_of_part(part: object) -> str:
    if not isinstance(part, dict):
        return as_text(part, '"text"')
    text, address = text_of(part, "text"), text_of(part, "href")
    return f"{text} ({address})" if address and address != text else text


def _time(message: Record) -> object:
    """The field "date" is the exporter's clock and "date_unixtime" the instant; together they give the offset."""
    with suppress(ValueError, OverflowError, OSError):
        instant = datetime.fromtimestamp(int(text_of(message, "date_unixtime")), UTC)
        offset = datetime.fromisoformat(text_of(message, "date")).replace(tzinfo=UTC) - instant
        if not offset % _QUARTER_HOUR:
            return instant.astimezone(timezone(offset))
    return message.get("date_unixtime") or message.get("date")


READER = Reader("telegram", _recognises, _read)

"""Discord's own data package, which has only its owner's messages, and DiscordChatExporter's JSON."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePath

from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import JsonStream, json_objects
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_list, as_record, text_of
from memory_platform.importers.source import Source
from memory_platform.importers.table import Header, find_header, match_columns, plain_name, require_cells, table_rows

_COLUMNS = {"id", "timestamp", "contents", "attachments"}
_CHANNEL_FOLDER = re.compile(r"c?(\d+)")
_NAIVE_TIME = re.compile(r".*[ T]\d{1,2}:[\d:.]+( ?[AP]M)?")
_TIME_CHARS = 60
_EMOJI = re.compile(r"<a?(:\w{1,32}:)\d{1,20}>")
# The exporter gives a kind that it has no name for as its number. 20 and 23 are a bot's answers to commands.
_SPOKEN_KINDS = ("", "Default", "Reply", "0", "19", "20", "23", "ChatInputCommand", "ContextMenuCommand")


def _header(source: Source) -> Header | None:
    return find_header(source, _has_own_columns)


def _has_own_columns(names: Collection[str]) -> bool:
    """A table that says who spoke is not from the package."""
    return set(map(plain_name, names)) >= _COLUMNS and "speaker" not in match_columns(names, {})


def _channel_id(source: Source) -> str | None:
    path = PurePath(source.name)
    folder = _CHANNEL_FOLDER.fullmatch(path.parent.name)
    return folder[1] if folder and path.stem == "messages" else None


def _is_package(source: Source) -> bool:
    if _has_own_columns(source.outline) or (_channel_id(source) and source.head.strip() == "[]"):
        return True
    return not source.outline and "contents" in source.head[:4096].lower() and _header(source) is not None


def _read_package(source: Source) -> Iterator[Found]:
    conversation, speaker = source.title, ""
    if channel_id := _channel_id(source):
        with source.at(""):
            channel = source.neighbours.record("channel.json")
            name = text_of(source.neighbours.record("../index.json"), channel_id) or text_of(channel, "name")
            conversation = titled(name.removesuffix("#0"), channel_id)
            speaker = text_of(source.neighbours.record("../../*/user.json"), "global_name", "username")
    found: list[Found] = []
    entries: list[tuple[int, Entry]] = []
    for place, row in _rows(source, found):
        with source.at(place):
            id, at, text = text_of(row, "id"), text_of(row, "timestamp"), text_of(row, "contents")
            if "contents" not in row or not at:
                raise ShapeError('It lacks "Contents" or "Timestamp", so it is no message of a Discord data package.')
            if has_files := bool(row.get("attachments")):
                found.append(Skipped(place, "attachments"))
        if text or not has_files:
            fields = {"at": _in_utc(at), "speaker": speaker}
            entry = _entry(place, id, text, fields | {"conversation": conversation})
            entries.append((int(id) if entry.key else -len(entries), entry))
    yield from found
    # The newest come first, and ids grow with time.
    yield from (entry for _, entry in sorted(entries, key=lambda each: each[0]))


def _in_utc(at: str) -> str:
    """The package's times are in UTC, and don't say so."""
    if len(at) > _TIME_CHARS or not (naive := _NAIVE_TIME.fullmatch(at)):
        return at
    return f"{at} UTC" if naive[1] else f"{at}Z"


def _rows(source: Source, skipped: list[Found]) -> Iterator[tuple[str, Record]]:
    """Older packages have CSV."""
    header = None if source.outline else _header(source)
    if header is None:
        for place, record in json_objects(source, "message"):
            yield place, {plain_name(name): value for name, value in record.items()}
        return
    for row in table_rows(source, header):
        if isinstance(row, Skipped):
            skipped.append(row)
        else:
            require_cells(
                source, row, *(name for name in header.names if plain_name(name) in ("timestamp", "contents"))
            )
            yield row.place, {plain_name(name): value for name, value in row.cells.items()}


def _entry(place: str, id: str, text: str, fields: Record) -> Entry:
    """An id is unique in all of Discord, so a message that is in both kinds of file is added once."""
    # A spreadsheet turns long ids into 1.2E+18.
    is_whole = id.isascii() and id.isdecimal() and len(id) <= 20
    fields |= {"text": _EMOJI.sub(r"\1", text), "id": id if is_whole else None}
    return Entry(place, fields, key=f"discord:{id}" if is_whole else None, renamable=True)


def _is_exporters(source: Source) -> bool:
    return source.outline >= {"guild.id", "channel.id"} or source.outline >= {"channel.id", "messages.timestampEdited"}


def _read_exporters(source: Source) -> Iterator[Found]:
    """One channel can be huge, so it is read by message."""
    stream = JsonStream(source)
    about: dict[str, Record] = {}
    has_messages = False
    for field in stream.fields():
        if field == "messages":
            has_messages = True
            for number in stream.elements():
                with source.at(f"message {number}"):
                    message = as_record(stream.value(), "A message")
                    yield from _message(message, f"message {number}", _conversation(about) or source.title)
        elif field in ("guild", "channel"):
            with source.at(""):
                about[field] = as_record(stream.value(), f'"{field}"')
        else:
            stream.value()
    stream.finish()
    if not has_messages:
        raise source.refusal("", 'It has no "messages", so it is not from DiscordChatExporter. Leave --format out.')


def _conversation(about: dict[str, Record]) -> str:
    channel, guild = about.get("channel", {}), about.get("guild", {})
    name = text_of(channel, "name")
    # Direct messages have a made-up server, with the id 0.
    if text_of(guild, "id") not in ("", "0"):
        name = f"{name} in {text_of(guild, 'name')}"
    return titled(name, text_of(channel, "id")) if channel else ""


def _message(message: Record, place: str, conversation: str) -> Iterator[Found]:
    if text_of(message, "type") not in _SPOKEN_KINDS:
        yield Skipped(place, "system notices")
        return
    text = text_of(message, "content")
    forwarded = as_record(message.get("forwardedMessage"), '"forwardedMessage"')
    # Without the mark, someone else's "I'm a nurse" would be the sender's own.
    if quoted := text_of(forwarded, "content"):
        text = f"{text}\n[Forwarded] {quoted}".lstrip()
    media = sum(
        len(as_list(part.get(name), f'"{name}"'))
        for part in (message, forwarded)
        for name in ("attachments", "stickers", "embeds")
    )
    yield from [Skipped(place, "attachments")] * media
    if text or not media:
        if not message.get("timestamp"):
            raise ShapeError('It has no "timestamp". Export the channel again.')
        speaker = text_of(as_record(message.get("author"), '"author"'), "nickname", "name")
        fields: Record = {"speaker": speaker, "at": message["timestamp"], "conversation": conversation}
        yield _entry(place, text_of(message, "id"), text, fields)


PACKAGE = Reader("discord", _is_package, _read_package)
EXPORTER = Reader("discord-exporter", _is_exporters, _read_exporters)

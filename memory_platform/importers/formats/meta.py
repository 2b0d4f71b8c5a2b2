"""Instagram's and Messenger's chats, from Meta's JSON download or from Messenger's download of encrypted chats."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from memory_platform.importers.formats.titles import titled
from memory_platform.importers.json_stream import json_objects
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.shapes import Record, ShapeError, as_records, text_of
from memory_platform.importers.source import Source

_MEDIA = ("photos", "videos", "audio_files", "files", "gifs", "sticker", "share", "media")
_NOTICE_TYPES = ("call", "subscribe", "unsubscribe", "placeholder")
# Meta writes these as if the sender had typed them. Only an account in English has them in these words.
_REACTION = re.compile(r"(?:\S+ )?(?:[Ll]iked a message|[Rr]eacted [^\w\s]\S{0,15} to your message)")
_CONNECTED = re.compile(r"You are now connected on Messenger\.?|Say hi to your new Facebook friend, .{1,80}")
_DID = re.compile(
    r" (?:(?:named|renamed) the group .+|changed the (?:group (?:photo|name to .+)|(?:chat )?theme.*)"
    r"|set (?:the quick reaction|the emoji|(?:the|your|his|her|their)(?: own)? nickname) .+"
    r"|(?:added .+ to|removed .+ from|left|created) the group"
    r"|(?:started|joined) (?:an?|the) (?:audio |video )?(?:call|chat)"
    r"|(?:un)?pinned a message|unsent a message)\."
)
_SENT = re.compile(r".{1,80} (?:sent|shared) (?:an?|\d+) [\w ]{3,20}\.")
_EDITED = " (edited)"


def _recognises(source: Source) -> bool:
    paths = source.outline
    is_download = paths >= {"messages.sender_name", "messages.timestamp_ms"} or paths >= {"messages", "thread_path"}
    return is_download or paths >= {"participants", "threadName", "messages"} or "messages.isUnsent" in paths


def _read(source: Source) -> Iterator[Found]:
    for place, chat in json_objects(source, "chat"):
        with source.at(place):
            if "messages" not in chat:
                raise ShapeError('It has no "messages", so this is not a chat from Meta. Leave --format out.')
            messages = list(enumerate(as_records(chat["messages"], '"messages"'), start=1))
            conversation = _conversation(chat) or source.title
        times = {}
        for number, message in messages:
            with source.at(f"message {number}"):
                times[number] = _milliseconds(message)
        # The download has the newest first, and that order decides between messages of one instant.
        if any("timestamp_ms" in message for _, message in messages):
            messages.reverse()
        for number, message in sorted(messages, key=lambda each: times[each[0]]):
            with source.at(f"message {number}"):
                yield from _message(message, f"message {number}", conversation)


def _conversation(chat: Record) -> str:
    """Two chats may have one title, as all do that are with deleted accounts."""
    title, path = _decoded(text_of(chat, "title")), text_of(chat, "thread_path")
    if name := text_of(chat, "threadName"):
        return titled(re.sub(r"_\d+$", "", name), name)
    return titled(title, path.rpartition("_")[2]) if path else title[:200]


def _milliseconds(message: Record) -> float:
    with suppress(ValueError):
        return float(text_of(message, "timestamp_ms", "timestamp"))
    raise ShapeError('It has no "timestamp_ms" that is a number. Download the file again.')


def _message(message: Record, place: str, conversation: str) -> Iterator[Found]:
    speaker = _decoded(text_of(message, "sender_name")) or text_of(message, "senderName")
    text = _decoded(text_of(message, "content")).removesuffix(_EDITED) or text_of(message, "text")
    has_media = any(message.get(name) for name in _MEDIA)
    if message.get("is_unsent") or message.get("isUnsent"):
        yield Skipped(place, "deleted messages")
    elif "call_duration" in message or text_of(message, "type").lower() in _NOTICE_TYPES or _is_notice(text, speaker):
        yield Skipped(place, "system notices")
    elif _REACTION.fullmatch(text.strip()):
        yield Skipped(place, "reactions")
    elif (has_media and not text) or (_SENT.fullmatch(text) and (has_media or text.endswith("an attachment."))):
        yield Skipped(place, "attachments")
    else:
        if has_media:
            yield Skipped(place, "attachments")
        at = text_of(message, "timestamp_ms", "timestamp")
        # No message has an id.
        yield Entry(place, {"text": text, "speaker": speaker, "at": at, "conversation": conversation}, renamable=True)


def _is_notice(text: str, speaker: str) -> bool:
    """One names its own sender, as nobody would who typed it."""
    names = ("You", speaker, speaker.partition(" ")[0])
    return bool(_CONNECTED.fullmatch(text)) or any(
        text.startswith(name) and len(text) < 300 and _DID.fullmatch(text, len(name)) for name in names
    )


def _decoded(text: str) -> str:
    """The download writes each byte of UTF-8 as a character. Text that has been mended already fails, and stays."""
    try:
        return unicodedata.normalize("NFC", text).encode("latin-1").decode()
    except UnicodeError:
        return text


READER = Reader("meta", _recognises, _read)

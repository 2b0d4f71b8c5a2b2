"""WhatsApp's exported text: `[time] Name: text` from an iPhone, and `time - Name: text` from Android."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_platform.importers.date_spelling import spelling_of
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_TEXT_BYTES

_MARKS = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_WITHOUT_MARKS = dict.fromkeys(map(ord, _MARKS))
_OPENING = re.compile(
    rf"[{_MARKS}\s]{{0,8}}(?:\[([^\[\]]{{9,50}})\]:?\s?|(\w[^\[\]]{{8,50}}?)\s[-–—]\s)(.*)", re.DOTALL
)
# A stamp of this shape starts a message even if it can't be read, so that it is reported and not taken for text.
_STAMP = re.compile(
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?[,،\s][^\d;|]{0,12}\d{1,2}[:.]\d\d(?:[:.]\d\d)?[^\d,;|]{0,14}"
)
_SAID = re.compile(r"([^:：]{1,100})[:：]\s?(.*)", re.DOTALL)
# A notice can hold a colon too, inside the group's name.
_NOTICE = re.compile(r'.* (?:changed|created) (?:the |this )?(?:group|subject)\b.*|[^"]* "[^"]*|[^“„«]*[“„«][^”“»]*')
_PLACEHOLDER = re.compile(
    r"\A<[^<>\n]{0,40}(?:omit|omis|omess|ausgeschlossen|weggelaten|ocult|省略|忽略)[^<>\n]{0,40}>"
    r"|\A[^\n]{1,200}\.\w{2,5} \((?:file attached|archivo adjunto|Datei angehängt|fichier joint|文件附件)\)"
    r"|<attached: [^<>\n]{1,200}>"
    r"|(?:\A|\u200e)(?:image|video|audio|sticker|GIF|document|Contact card) omitted\Z"
)
_DELETED = re.compile(r"(?:This message was deleted|You deleted this message)\.?")
_EDITED = re.compile(r"\s?\u200e?<This message was edited>\Z")
_LINES_SEARCHED = 10


class _Opening(NamedTuple):
    # Whether it is in brackets, and whether its time comes before its date.
    style: tuple[bool, bool]
    stamp: str
    rest: str


def _opening(line: str) -> _Opening | None:
    if not (found := _OPENING.match(line)):
        return None
    stamp = (found[1] or found[2]).translate(_WITHOUT_MARKS)
    if not _STAMP.fullmatch(stamp) and not ((spelling := spelling_of(stamp)) and spelling.clock is not None):
        return None
    return _Opening((bool(found[1]), ":" in stamp[:3]), stamp, found[3])


def _recognises(source: Source) -> bool:
    openings = [_opening(line) for line in source.head.split("\n", 200)[:200] if line.strip()]
    return any(openings[:_LINES_SEARCHED]) and any(each and _SAID.match(each.rest) for each in openings)


def _read(source: Source) -> Iterator[Found]:
    current: _Opening | None = None
    lines: list[str] = []
    place, chars = "", 0
    for number, line in source.lines():
        opening = _opening(line)
        # Lines of another style were pasted into a message.
        if opening and (current is None or opening.style == current.style):
            if current:
                yield from _message(place, current, lines, source.title)
            current, place, lines, chars = opening, f"line {number}", [], 0
        elif current is None:
            if line.strip():
                yield Skipped(f"line {number}", "lines above the first message")
        elif chars <= 2 * MAX_TEXT_BYTES:
            lines.append(line)
            chars += len(line) + 1
    if current:
        yield from _message(place, current, lines, source.title)


def _message(place: str, opening: _Opening, more_lines: list[str], conversation: str) -> Iterator[Found]:
    said = _SAID.match(opening.rest)
    speaker = " ".join(said[1].translate(_WITHOUT_MARKS).split()).removeprefix("~ ") if said else ""
    if not said or _NOTICE.fullmatch(speaker):
        yield Skipped(place, "system notices")
        return
    whole = _EDITED.sub("", "\n".join(line.rstrip() for line in (said[2], *more_lines)).strip())
    text, attachments = _PLACEHOLDER.subn("", whole.lstrip(_MARKS))
    text = text.translate(_WITHOUT_MARKS).strip()
    if attachments:
        yield Skipped(place, "attachments")
        if not text:
            return
    elif _DELETED.fullmatch(text):
        yield Skipped(place, "deleted messages")
        return
    # In any language, an iPhone puts this mark before words of its own.
    elif opening.style[0] and whole.startswith("\u200e"):
        yield Skipped(place, "system notices")
        return
    fields = {"text": text, "speaker": speaker, "at": opening.stamp, "conversation": conversation}
    yield Entry(place, fields, renamable=True)


READER = Reader("whatsapp", _recognises, _read)

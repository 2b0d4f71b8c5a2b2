"""WhatsApp's exported text: `[time] Name: text` from an iPhone, and `time - Name: text` from Android.

Early iPhones wrote `time: Name: text`, as do the logs of some other programs.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memory_platform.importers.date_names import folded
from memory_platform.importers.date_order import is_later
from memory_platform.importers.date_spelling import date_shape_in, spelling_of
from memory_platform.importers.formats.chat_logs import looks_like_chat
from memory_platform.importers.formats.whatsapp_markers import MARKS, WITHOUT_MARKS, typed_in
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_TEXT_BYTES

_Layout = Literal["brackets", "dash", "bare"]
# With whether the time comes before the date.
_Style = tuple[_Layout, bool]

_LEAD = rf"[{MARKS}\s]{{0,8}}"
_OPENINGS: dict[_Layout, re.Pattern[str]] = {
    "brackets": re.compile(rf"{_LEAD}\[([^\[\]]{{9,60}})\]:?\s?(.*)", re.DOTALL),
    "dash": re.compile(rf"{_LEAD}(\w[^\[\]]{{8,60}}?)\s[-–—]\s(.*)", re.DOTALL),
    "bare": re.compile(
        rf"{_LEAD}(\w[^\[\]:]{{6,40}}\d:\d\d(?::\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?)"
        r"(?::\s|[ \xa0](?=[^,;|:\t]{1,40}:\s))(.*)",
        re.DOTALL,
    ),
}
_CLOCK_SHAPE = re.compile(r"\d(?:[:.]| ?h ?)\d")
_SPAN_END = re.compile(r"\d{1,2}:\d\d")
_YEARLESS = re.compile(
    r"\d{1,2}:\d\d ?(?:[ap]m)?, (?:[a-z]{3} \d{1,2}|\d{1,2} [a-z]{3})|\d{1,2}[/.]\d{1,2}, \d{1,2}:\d\d(?: ?[ap]m)?"
)
_WORDS_IN_A_STAMP = 3
_SAID = re.compile(r"([^:：]{1,100})[:：]\s?(.*)", re.DOTALL)
# A notice can hold a colon too, inside the group's name.
_NOTICE = re.compile(r'.* (?:changed|created) (?:the |this )?(?:group|subject)\b.*|[^"]* "[^"]*|[^“„«]*[“„«][^”“»]*')
_LINES_SEARCHED = 10


class _Opening(NamedTuple):
    layout: _Layout
    stamp: str
    rest: str
    # Whether the line starts with a direction mark.
    is_marked: bool

    @property
    def style(self) -> _Style:
        return self.layout, ":" in self.stamp[:3]


def _opening(line: str) -> _Opening | None:
    for layout, pattern in _OPENINGS.items():
        found = pattern.match(line)
        # "15/03/2021 10:00 - 12:00 Meeting" was typed.
        if not found or _SPAN_END.match(found[2]):
            continue
        stamp = found[1].translate(WITHOUT_MARKS)
        # In brackets, one with no year was copied from another chat.
        if _is_stamp(stamp) or (layout == "dash" and _YEARLESS.fullmatch(folded(stamp)) and _SAID.match(found[2])):
            return _Opening(layout, stamp, found[2], line.startswith("\u200e"))
    return None


def _is_stamp(text: str) -> bool:
    """One that only looks like it starts a message too, so that it is reported and not taken for text."""
    if not _CLOCK_SHAPE.search(text) or re.search(r"[;|\t]|[:：]\s", text):
        return False
    if date := date_shape_in(text):
        before, after = date.string[: date.start()], date.string[date.end() :]
        is_in_front = not before.strip() or _CLOCK_SHAPE.search(before)
        words = [word for word in f"{before} {after}".split() if any(map(str.isalpha, word))]
        if is_in_front and _CLOCK_SHAPE.search(f"{before} {after}") and len(words) <= _WORDS_IN_A_STAMP:
            return True
    spelling = spelling_of(text)
    return spelling is not None and spelling.clock is not None


def _recognises(source: Source) -> bool:
    openings = [_opening(line) for line in source.head.split("\n", 200)[:200] if line.strip()]
    spoken = [(each, said[1]) for each in openings if each and (said := _SAID.match(each.rest))]
    if not any(openings[:_LINES_SEARCHED]) or not spoken:
        return False
    # "14/03/2021 21:05: Note to self: …" is a diary's line.
    is_sure = any(each.layout != "bare" or each.stamp.count(":") == 2 for each, _ in spoken)
    if is_sure or len(spoken) < 2 or 2 * len(spoken) <= sum(map(bool, openings)):
        return is_sure
    return len({name for _, name in spoken}) == 1 or looks_like_chat(source.head)


def _starts_message(opening: _Opening, current: _Opening | None, styles: set[_Style]) -> bool:
    """Lines of another style were typed or pasted into a message, unless they are later: two exports were joined."""
    if current is None or opening.style in styles:
        return True
    if opening.layout == "bare" or not _SAID.match(opening.rest):
        return False
    new, old = spelling_of(opening.stamp), spelling_of(current.stamp)
    return bool(new and old and is_later(new, old))


def _read(source: Source) -> Iterator[Found]:
    current: _Opening | None = None
    styles: set[_Style] = set()
    lines: list[str] = []
    place, chars = "", 0
    for number, line in source.lines():
        opening = _opening(line)
        if opening and _starts_message(opening, current, styles):
            styles.add(opening.style)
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
    speaker = " ".join(said[1].translate(WITHOUT_MARKS).split()).removeprefix("~ ") if said else ""
    if not said or _NOTICE.fullmatch(speaker):
        yield Skipped(place, "system notices")
        return
    whole = unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in (said[2], *more_lines)))
    text, reason = typed_in(whole, is_iphone=opening.layout == "brackets", is_marked=opening.is_marked)
    if reason:
        yield Skipped(place, reason)
        if not text:
            return
    fields = {"text": text, "speaker": speaker, "at": opening.stamp, "conversation": conversation}
    yield Entry(place, fields, renamable=True)


READER = Reader("whatsapp", _recognises, _read)

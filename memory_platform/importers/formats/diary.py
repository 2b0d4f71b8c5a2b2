"""Diaries in Markdown or plain text. Each paragraph is a message, dated by the heading above it or the file's name."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.importers.date_names import folded
from memory_platform.importers.date_spelling import date_shape_in, is_clock, is_weekday, spelling_of
from memory_platform.importers.formats.chat_logs import looks_like_chat
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_TEXT_BYTES

_SUFFIXES = ("", ".md", ".markdown", ".txt", ".text")
_LINES_SEARCHED = 40
_DATE_CHARS = 60
_TITLE_CHARS = 24
_HEADING = re.compile(r"#{1,6}\s|#{1,6}\d|\*\*.{1,200}\*\*:?$")
_RULE = re.compile(r"[-=*_ ]{3,}")
_LABEL = re.compile(r"(?:date|created|日期)\s?[:：]\s*", re.IGNORECASE)
_DECORATION = "#*_[]【】\"' \t"
# Where a date may end, in a line that goes on. In plain lines a space is not enough, as sentences start with dates.
_BREAK_IN_HEADING = re.compile(r"[\s,，|*\]】]|[:：](?!\d)|(?<=日)")
_BREAK_IN_LINE = re.compile(r":\s|：|\s[-–—|]\s|\*\*|[\]】]|(?<=[日一二三四五六天])\s")
_YEAR = re.compile(r"(?<!\d)(?:19|20|25)\d\d(?!\d)")
# The writer's own words in brackets, which the date parser would pass over as it does a weekday.
_REMARK = re.compile(r"[(（](?!\w{3,6}day[)）])[^)）]{4}")
_EMOJI = re.compile("[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff]")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0\d|1[0-2])([0-2]\d|3[01])")
_DAY_AND_MONTH = re.compile(r"\d\d?(?:st|nd|rd|th)|(?:[12]\d|3[01]|0?[1-9])[-/.](?:[12]\d|3[01]|0?[1-9])\.?")
_WORDS_BESIDE_A_DATE = 2
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20|25)\d\d)[-_.年]?([01]\d)[-_.月]?([0-3]\d)(?!\d)")


class _Dateline(NamedTuple):
    date: str
    rest: str


def _starts_of(line: str) -> Iterator[_Dateline]:
    """Each start of the line that may be a date, the longest first."""
    text = _LABEL.sub("", line.strip().lstrip(_DECORATION).removeprefix("- "), count=1).lstrip(_DECORATION)
    start = text[:_DATE_CHARS]
    if not any(character.isdigit() for character in folded(start[:30])):
        return
    breaks = _BREAK_IN_HEADING if _HEADING.match(line.strip()) else _BREAK_IN_LINE
    for end in reversed([*(found.start() for found in breaks.finditer(start)), len(text)]):
        date = text[:end].strip(f"{_DECORATION}:：")
        date = _EMOJI.sub("", date[: 3 * _DATE_CHARS]).strip()
        if compact := _COMPACT_DATE.fullmatch(date):
            date = "-".join(compact.groups())
        if len(date) <= 2 * _DATE_CHARS and not _REMARK.search(date):
            yield _Dateline(date, text[end:].lstrip(f"{_DECORATION}:：,，|-–—").rstrip())


def _dateline(line: str) -> _Dateline | None:
    for start in _starts_of(line):
        spelling = spelling_of(start.date)
        # In "March 14, 10 things to do", 10 is no year.
        if spelling and (not spelling.is_settled or spelling.numbers[0] > 99 or not start.rest):
            return start
    return None


def _with_year(line: str, year: str) -> _Dateline | None:
    """Completes a date such as "March 4"."""
    for start in () if _YEAR.search(line) else _starts_of(line):
        dated = f"{year}年{start.date}" if "月" in start.date else f"{start.date} {year}"
        if (spelling := spelling_of(dated)) and spelling.is_settled:
            return _Dateline(dated, start.rest)
    return None


def _looks_like_date(text: str) -> bool:
    """Whether it is little but something in the shape of one."""
    if not (shape := date_shape_in(text)):
        return bool(_DAY_AND_MONTH.fullmatch(text))
    before, after = shape.string[: shape.start()], shape.string[shape.end() :]
    words = [word for word in f"{before} {after}".split() if any(map(str.isalpha, word))]
    is_sentence = bool(words) and text.endswith((".", "!", "?", "。", "！", "？"))
    is_short = len(text) <= _DATE_CHARS and len(words) <= _WORDS_BESIDE_A_DATE and all(len(word) < 15 for word in words)
    return is_short and not is_sentence and ": " not in text and "：" not in text


def _date_in_name(source: Source) -> str | None:
    stem = PurePath(source.name).stem
    if found := _DATE_IN_NAME.search(stem):
        return "-".join(found.groups())
    return stem if spelling_of(stem) else None


def _has_dates(source: Source) -> bool:
    if source.suffix not in _SUFFIXES or source.is_binary or not source.head.strip():
        return False
    lines = [line for line in source.head.split("\n") if line.strip()][:_LINES_SEARCHED]
    headings = [line for line in lines if _HEADING.match(line.strip())]
    return (
        bool(_date_in_name(source))
        or any(map(_dateline, lines))
        or any(_with_year(line, "2000") or _looks_like_date(line.strip(_DECORATION)) for line in headings)
    )


def _recognises(source: Source) -> bool:
    if not _has_dates(source):
        return False
    if looks_like_chat(source.head):
        raise source.refusal(
            "",
            "This looks like a chat, in a layout that can't be read, and as a diary it would lose who said what. Make "
            "it a CSV with the columns at, speaker and text. If it is a diary, give --format diary.",
        )
    return True


class _Diary:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._day = _date_in_name(source)
        self._clock = self._year = ""
        self._paragraph: list[str] = []
        self._chars = 0
        self._place = ""
        self._has_body = self._in_code = self._dates_are_inline = False
        self._has_dates = _has_dates(source)
        # Whether the present date is from a line of the text, and whether anything has been written under it.
        self._is_day_of_a_line = self._has_entry = False

    def read(self) -> Iterator[Found]:
        in_front_matter = False
        for number, line in self._source.lines():
            text = line.strip()
            if text == "---" and (in_front_matter or (number == 1 and "\n---" in self._source.head)):
                in_front_matter = not in_front_matter
            elif not in_front_matter:
                yield from self._line(line.rstrip(), f"line {number}")
            elif _LABEL.match(text) and (dateline := _dateline(text)):
                self._day = dateline.date
            elif _LABEL.match(text) and self._day is None and any(map(str.isdigit, text)):
                raise self._unreadable(text, f"line {number}")
            elif text:
                yield Skipped(f"line {number}", "lines of front matter")
        yield from self._end_paragraph()

    def _line(self, line: str, place: str) -> Iterator[Found]:
        is_heading = bool(_HEADING.match(line.strip()))
        self._in_code ^= line.lstrip().startswith("```")
        if self._in_code:
            self._add(line, place, is_body=True)
        elif not line.strip() or _RULE.fullmatch(line):
            # A heading stays, to open the paragraph under it.
            if self._has_body:
                yield from self._end_paragraph()
        elif dateline := self._new_date(line, place, is_heading):
            yield from self._end_paragraph(at_date=True)
            self._day, self._clock = dateline.date, ""
            self._is_day_of_a_line, self._has_entry = True, False
            if dateline.rest:
                self._add(dateline.rest, place, is_body=not is_heading)
        elif is_heading and self._day and ":" not in self._day and is_clock(line.strip(_DECORATION)):
            yield from self._end_paragraph()
            self._clock = line.strip(_DECORATION)
        elif self._is_unread_date(line, is_heading):
            raise self._unreadable(line, place)
        else:
            if is_heading and self._has_body:
                yield from self._end_paragraph()
            if is_heading and (year := _YEAR.search(line)):
                self._year = year[0]
            self._add(line.strip().lstrip("# ") if is_heading else line, place, is_body=not is_heading)

    def _new_date(self, line: str, place: str, is_heading: bool) -> _Dateline | None:
        if dateline := _dateline(line):
            is_inline = bool(dateline.rest) and not is_heading
            if self._day is None:
                self._dates_are_inline = is_inline
            # A few words after a date that opens a paragraph are its title, or its weather.
            if not self._has_body and len(dateline.rest) <= _TITLE_CHARS and not re.search(r"^\s*[-*] |[:：]\D", line):
                return dateline
            # Where dates stand on lines of their own, "2021-05-01: dentist" is something that the writer noted.
            return dateline if self._dates_are_inline or not is_inline else None
        if not (dateline := _with_year(line, self._year or "2000")):
            return None
        # In the midst of a paragraph, "May 4" is a line of it.
        is_opening = not self._has_body or self._dates_are_inline
        if not is_heading and (not is_opening or line.lstrip().startswith(("- ", "* "))):
            return None
        if not is_heading and dateline.rest and self._day and not self._dates_are_inline:
            return None
        if not self._year:
            raise self._source.refusal(place, 'This date has no year. Add it, or put a heading such as "# 2021" above.')
        if self._day is None:
            self._dates_are_inline = bool(dateline.rest) and not is_heading
        return dateline

    def _is_unread_date(self, line: str, is_heading: bool) -> bool:
        """What follows such a line would take the date of the entry before it."""
        text = line.strip().strip(_DECORATION)
        if not self._has_dates or _dateline(line):
            return False
        if is_heading:
            # A file that is one day's has no other entry to take a date from.
            if self._day and not self._is_day_of_a_line:
                return _looks_like_date(text)
            is_later_day = self._has_entry and is_weekday(text)
            return is_later_day or _looks_like_date(text) or date_shape_in(text) is not None
        if line.lstrip().startswith(("- ", "* ", "|", ">")):
            return False
        starts = [start.date for start in _starts_of(line) if self._dates_are_inline or not start.rest]
        # A lone "3.5" may be anything.
        return any(_looks_like_date(start) and date_shape_in(start) for start in starts)

    def _unreadable(self, line: str, place: str) -> InvalidInputError:
        return self._source.refusal(
            place,
            f"{line.strip()[:60]!r} looks like a date, but can't be read as one. Start the line with a whole date, "
            "such as 2021-03-14. If it dates nothing, make it part of a sentence.",
        )

    def _add(self, line: str, place: str, *, is_body: bool) -> None:
        self._place = self._place if self._paragraph else place
        self._paragraph.append(line)
        self._chars += len(line) + 1
        self._has_body |= is_body
        self._has_entry |= is_body
        if self._chars > MAX_TEXT_BYTES:
            cause = f"The paragraph is over the limit of {MAX_TEXT_BYTES:,} bytes. Split it with blank lines."
            raise self._source.refusal(self._place, cause)

    def _end_paragraph(self, *, at_date: bool = False) -> Iterator[Found]:
        text = "\n".join(self._paragraph).strip()
        if text and self._day is None and self._has_dates:
            yield Skipped(self._place, "paragraphs above the first date")
        elif text and at_date and not self._has_body and _is_period(text):
            yield Skipped(self._place, "headings of a month or year")
        elif text and self._is_day_of_a_line and self._is_under_month():
            raise self._source.refusal(
                self._place,
                "This entry is under a month, and has no day. Put a whole date, such as 2021-03-14, above it.",
            )
        elif text:
            at = self._day and f"{self._day} {self._clock}".strip()
            yield Entry(
                self._place, {"text": text, "at": at, "conversation": self._source.given_conversation or "diary"}
            )
        self._paragraph, self._chars, self._has_body = [], 0, False

    def _is_under_month(self) -> bool:
        """Whether the paragraph opens with a line such as "April 2021", which ends the day before."""
        first = self._paragraph[0]
        return self._has_body and len(self._paragraph) > 1 and bool(_YEAR.search(first)) and _is_month(first)


def _is_month(line: str) -> bool:
    return len(line) < _DATE_CHARS and any(map(spelling_of, (f"1 {line}", f"1 {line} 2000", f"{line}1日")))


def _is_period(text: str) -> bool:
    return all(_YEAR.fullmatch(line.removesuffix("年")) or _is_month(line) for line in text.split("\n"))


READER = Reader("diary", _recognises, lambda source: _Diary(source).read())

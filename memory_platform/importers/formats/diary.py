"""Diaries in Markdown or plain text. Each paragraph is a message, dated by the heading above it or the file's name."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from memory_platform.importers.date_spelling import is_clock, spelling_of
from memory_platform.importers.reader import Entry, Found, Reader, Skipped
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_TEXT_BYTES

_SUFFIXES = ("", ".md", ".markdown", ".txt", ".text")
_LINES_SEARCHED = 40
_DATE_CHARS = 60
_HEADING = re.compile(r"#{1,6}\s|#{1,6}\d|\*\*.{1,200}\*\*:?$")
_RULE = re.compile(r"[-=*_ ]{3,}")
_LABEL = re.compile(r"(?:date|created|日期)\s?[:：]\s*", re.IGNORECASE)
_DECORATION = "#*_[]【】\"' \t"
# Where a date may end, in a line that goes on. In plain lines a space is not enough, as sentences start with dates.
_BREAK_IN_HEADING = re.compile(r"[\s,，|*\]】]|[:：](?!\d)|(?<=日)")
_BREAK_IN_LINE = re.compile(r":\s|：|\s[-–—|]\s|\*\*|[\]】]|(?<=[日一二三四五六天])\s")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# The writer's own words in brackets, which the date parser would pass over as it does a weekday.
_REMARK = re.compile(r"[(（](?!\w{3,6}day[)）])[^)）]{4}")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.年]?([01]\d)[-_.月]?([0-3]\d)(?!\d)")


class _Dateline(NamedTuple):
    date: str
    rest: str


def _dateline(line: str) -> _Dateline | None:
    text = _LABEL.sub("", line.strip().lstrip(_DECORATION).removeprefix("- "), count=1).lstrip(_DECORATION)
    start = text[:_DATE_CHARS]
    if not any(character.isdigit() for character in start[:30]):
        return None
    breaks = _BREAK_IN_HEADING if _HEADING.match(line.strip()) else _BREAK_IN_LINE
    for end in reversed([*(found.start() for found in breaks.finditer(start)), len(text)]):
        date = text[:end].strip(f"{_DECORATION}:：")
        spelling = None if _REMARK.search(date) else spelling_of(date)
        # In "March 14, 10 things to do", 10 is no year.
        if spelling and (not spelling.is_settled or _YEAR.search(date) or end == len(text)):
            return _Dateline(date, text[end:].lstrip(f"{_DECORATION}:：,，|-–—").rstrip())
    return None


def _date_in_name(source: Source) -> str | None:
    stem = PurePath(source.name).stem
    if found := _DATE_IN_NAME.search(stem):
        return "-".join(found.groups())
    return stem if spelling_of(stem) else None


def _recognises(source: Source) -> bool:
    if source.suffix not in _SUFFIXES or source.is_binary or not source.head.strip():
        return False
    lines = [line for line in source.head.split("\n") if line.strip()][:_LINES_SEARCHED]
    return bool(_date_in_name(source)) or any(_dateline(line) or _with_year(line, "2000") for line in lines)


def _with_year(line: str, year: str) -> str | None:
    """Completes a heading such as "## March 4"."""
    text = line.strip().strip(_DECORATION)
    dated = f"{year}年{text}" if "月" in text else f"{text} {year}"
    spelling = spelling_of(dated) if _HEADING.match(line.strip()) and not _YEAR.search(text) else None
    return dated if spelling and spelling.is_settled else None


class _Diary:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._day = _date_in_name(source)
        self._clock = self._year = ""
        self._paragraph: list[str] = []
        self._chars = 0
        self._place = ""
        self._has_body = self._in_code = self._dates_are_inline = False
        self._has_dates = _recognises(source)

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
            if dateline.rest:
                self._add(dateline.rest, place, is_body=not is_heading)
        elif is_heading and self._day and ":" not in self._day and is_clock(line.strip(_DECORATION)):
            yield from self._end_paragraph()
            self._clock = line.strip(_DECORATION)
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
            # Where dates stand on lines of their own, "2021-05-01: dentist" is something that the writer noted.
            return dateline if self._dates_are_inline or not is_inline else None
        if not (date := _with_year(line, self._year or "2000")):
            return None
        if not self._year:
            raise self._source.refusal(place, 'This date has no year. Add it, or put a heading such as "# 2021" above.')
        return _Dateline(date, "")

    def _add(self, line: str, place: str, *, is_body: bool) -> None:
        self._place = self._place if self._paragraph else place
        self._paragraph.append(line)
        self._chars += len(line) + 1
        self._has_body |= is_body
        if self._chars > MAX_TEXT_BYTES:
            cause = f"The paragraph is over the limit of {MAX_TEXT_BYTES:,} bytes. Split it with blank lines."
            raise self._source.refusal(self._place, cause)

    def _end_paragraph(self, *, at_date: bool = False) -> Iterator[Found]:
        text = "\n".join(self._paragraph).strip()
        if text and self._day is None and self._has_dates:
            yield Skipped(self._place, "paragraphs above the first date")
        elif text and at_date and not self._has_body and _is_period(text):
            yield Skipped(self._place, "headings of a month or year")
        elif text:
            at = self._day and f"{self._day} {self._clock}".strip()
            yield Entry(
                self._place, {"text": text, "at": at, "conversation": self._source.given_conversation or "diary"}
            )
        self._paragraph, self._chars, self._has_body = [], 0, False


def _is_period(text: str) -> bool:
    return all(
        _YEAR.fullmatch(line.removesuffix("年")) or any(map(spelling_of, (f"1 {line}", f"1 {line} 2000", f"{line}1日")))
        for line in text.split("\n")
    )


READER = Reader("diary", _recognises, lambda source: _Diary(source).read())

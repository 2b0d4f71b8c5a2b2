"""Reads JSON a record at a time, so that memory follows the largest record and not the file.

Python's own decoder does the parsing. ijson's C back end turns half a surrogate pair into another character, and its
Python one is eight times slower. Neither bounds a record's size, names the line of a fault, or takes a raw tab in text.
"""

import json
import os
import re
from collections.abc import Iterator

from memory_platform.errors import InvalidInputError
from memory_platform.importers.shapes import TOO_DEEP, Record, ShapeError, as_record
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_JSON_DEPTH, MAX_RECORD_CHARS

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
# A value that is cut off fails this near to the cut, unless it is a string.
_LONGEST_TOKEN = 32
_WHOLE_CHARS = 2_000_000
_CUT_SHORT = "The file is cut short: its JSON never closes. Download or export it again."


def parse_json(text: str) -> object:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ShapeError(f"Not valid JSON ({error.msg}: column {error.colno}). Mend it, or export it again.") from None
    except (RecursionError, ValueError) as error:
        raise ShapeError(_beyond_the_decoder(error)) from None
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _is_too_deep(value):
        raise ShapeError(TOO_DEEP)
    return value


def json_records(source: Source) -> Iterator[tuple[str, object]]:
    """With its place: each element of a list, each line of JSON Lines, or the file's one object."""
    if _is_json_lines(source):
        for number, line in source.lines():
            if line.strip():
                with source.at(f"line {number}"):
                    yield f"line {number}", parse_json(line)
        return
    stream = JsonStream(source)
    while opening := stream.peek():
        for _ in stream.elements() if opening == "[" else range(1):
            yield stream.place(), stream.value()


def json_objects(source: Source, what: str) -> Iterator[tuple[str, Record]]:
    """Numbered, as in "conversation 3". Each is emptied once the next is asked for, so two are never held."""
    for number, (_, value) in enumerate(json_records(source), start=1):
        place = f"{what} {number}"
        with source.at(place):
            record = as_record(value, f"A {what}")
        yield place, record
        record.clear()


class JsonStream:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._chunks = source.chunks()
        self._text = ""
        self._at = self._chars_dropped = 0
        # The line of the character at `_counted`.
        self._line, self._counted = 1, 0
        self._depth = 0
        self._refuse_if_cut_short()

    def place(self) -> str:
        self.peek()
        return f"line {self._line_at(self._at)}"

    def peek(self) -> str:
        """The next character that isn't a space; empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not error.msg.startswith("Unterminated") and error.pos < len(self._text) - _LONGEST_TOKEN:
                    raise self._invalid(error.msg, error.pos) from None
                if len(self._text) - self._at > _WHOLE_CHARS and self._text[self._at] in "[{":
                    break
                if self._read_more():
                    continue
                rest = self._text[error.pos :].rstrip()
                is_cut = error.msg.startswith("Unterminated") or not rest.endswith(("]", "}"))
                raise (self._refusal(_CUT_SHORT) if is_cut else self._invalid(error.msg, error.pos)) from None
            except (RecursionError, ValueError) as error:
                raise self._refusal(_beyond_the_decoder(error)) from None
            # A number may go on in the next chunk.
            if isinstance(value, int | float) and end > len(self._text) - _LONGEST_TOKEN and self._read_more():
                continue
            if _is_too_deep(value, self._depth):
                raise self._refusal(TOO_DEEP)
            self._at = end
            return value
        return self._in_pieces()

    def elements(self) -> Iterator[int]:
        """Stops before each element of a list, which the caller must then take."""
        return self._inside("[", "]")

    def fields(self) -> Iterator[str]:
        """Stops before each value of an object, which the caller must then take."""
        for _ in self._inside("{", "}"):
            self._expect('"', take=False)
            name = str(self.value())
            self._expect(":")
            yield name

    def finish(self) -> None:
        if self.peek():
            raise self._invalid("more follows its end", self._at)

    def _in_pieces(self) -> object:
        """Builds a long list or object without holding its text as well."""
        start = self._chars_dropped + self._at

        def piece() -> object:
            value = self.value()
            self._check_length(self._chars_dropped + self._at - start)
            return value

        if self.peek() == "[":
            return [piece() for _ in self.elements()]
        return {name: piece() for name in self.fields()}

    def _check_length(self, chars: int) -> None:
        if chars > MAX_RECORD_CHARS:
            raise self._refusal(f"A record here is over the limit of {MAX_RECORD_CHARS:,} characters. Remove it.")

    def _inside(self, opening: str, closing: str) -> Iterator[int]:
        self._expect(opening)
        self._depth += 1
        if self._depth > MAX_JSON_DEPTH:
            raise self._refusal(TOO_DEEP)
        number = 0
        while self.peek() != closing:
            if number:
                self._expect(",")
            number += 1
            yield number
        self._at += 1
        self._depth -= 1

    def _expect(self, character: str, *, take: bool = True) -> None:
        if (found := self.peek()) != character:
            raise self._invalid(f"Expecting {character!r}", self._at) if found else self._refusal(_CUT_SHORT)
        self._at += take

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long record is parsed only a few times over."""
        held = len(self._text) - self._at
        self._check_length(held)
        pieces, added = [], 0
        for chunk in self._chunks:
            pieces.append(chunk)
            added += len(chunk)
            if added >= held or held + added > MAX_RECORD_CHARS:
                break
        if pieces:
            self._line_at(self._at)
            self._chars_dropped += self._at
            self._text = "".join([self._text[self._at :], *pieces])
            self._at = self._counted = 0
        return bool(pieces)

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _invalid(self, cause: str, position: int) -> InvalidInputError:
        near = self._text[max(position - 20, 0) : position + 20]
        return self._source.refusal(
            f"line {self._line_at(position)}", f"Not valid JSON ({cause}, near {near!r}). Mend it, or export it again."
        )

    def _refusal(self, cause: str) -> InvalidInputError:
        return self._source.refusal(f"line {self._line_at(self._at)}", cause)

    def _refuse_if_cut_short(self) -> None:
        """Spares the wait for a gigabyte that cannot end well. A zip that is cut short doesn't open at all."""
        closing = {"[": b"]", "{": b"}"}.get(self._source.head.lstrip()[:1])
        if closing and not self._source.in_zip:
            with self._source.open() as file:
                file.seek(-min(self._source.size, 4096), os.SEEK_END)
                tail = file.read().rstrip(b"\0\t\n\r ")
            if tail and not tail.endswith(closing):
                raise self._source.refusal("", _CUT_SHORT)


def _is_json_lines(source: Source) -> bool:
    first, _, rest = source.head.strip().partition("\n")
    first = first.rstrip()
    if rest and first[:1] + first[-1:] in ("{}", "[]"):
        return True
    if first.startswith("[") or first == "{":
        return False
    # The first line may be the broken one.
    return source.suffix in (".jsonl", ".ndjson") or (rest.lstrip().startswith("{") and not first.endswith(("[", ",")))


def _is_too_deep(value: object, depth: int = 0) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_JSON_DEPTH - depth):
        if not level:
            break
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if type(inner) is dict or type(inner) is list
        ]
    return bool(level)


def _beyond_the_decoder(error: Exception) -> str:
    return TOO_DEEP if isinstance(error, RecursionError) else "A number is too long to read. Put it in quotes."

"""One file to be read, on disk or in a zip. Every reader gets its text from here."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import IO

from memory_platform.errors import InvalidInputError
from memory_platform.importers.encoding import detect_encoding
from memory_platform.importers.json_outline import outline_of
from memory_platform.importers.shapes import Record, ShapeError
from memory_platform.schemas.limits import MAX_LINE_BYTES

_HEAD_BYTES = 1 << 18
_CHUNK_CHARS = 1 << 20
_LINES_BETWEEN_REPORTS = 1_000
# Besides its own error, zipfile raises RuntimeError for a password or an unknown compression.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


class Neighbours:
    """The files beside a source. These are none; `neighbours.py` has those of a folder and of a zip."""

    def has(self, stem: str) -> bool:
        """Whether the name of a file or folder starts so."""
        return False

    def record(self, pattern: str) -> Record:
        """The JSON object in the first file at this relative path, whose last folder may be `*`. Else empty."""
        return {}


@dataclass
class Source:
    """Plugins may rely on `name`, `title`, `head`, `lines`, `open` and `refusal`."""

    # As errors show it.
    name: str
    # A name for the conversation, where the file gives none.
    title: str
    size: int
    opener: Callable[[], IO[bytes]]
    in_zip: bool = False
    # Whether it was picked from a zip or folder by its ending alone, and so may hold no history.
    is_optional: bool = False
    neighbours: Neighbours = field(default_factory=Neighbours)
    given_encoding: str | None = None
    given_conversation: str | None = None
    # The user's own choice of a column for a field.
    columns: Mapping[str, str] = field(default_factory=dict)
    on_position: Callable[[int], None] = lambda position: None

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @cached_property
    def start(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        with self.open() as file:
            return self.given_encoding or detect_encoding(file)

    @cached_property
    def head(self) -> str:
        """The text of the first 256 KiB, which may stop anywhere."""
        is_plain = self.start.isascii() and b"\0" not in self.start
        text = io.TextIOWrapper(io.BytesIO(self.start), "ascii" if is_plain else self.encoding, errors="replace")
        try:
            return text.read().lstrip("\ufeff")
        except UnicodeError:
            raise self._undecodable("") from None

    @property
    def is_binary(self) -> bool:
        return self.head.count("\0", 0, 1000) > 2

    @cached_property
    def outline(self) -> frozenset[str]:
        with self.at(""):
            return outline_of(self.head)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as file:
                yield file
        except RecursionError:
            raise
        except (OSError, *ZIP_ERRORS) as error:
            if self.in_zip:
                raise self.refusal("", f"Cannot unpack it ({error}). Download it again, or unzip it first.") from None
            if not isinstance(error, OSError):
                raise
            raise InvalidInputError(f"Cannot read {self.name}: {error.strerror}. Check the path.") from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, and without its ending."""
        with self._text() as (text, file):
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), start=1):
                if len(line) > MAX_LINE_BYTES:
                    cause = f"The line is over {MAX_LINE_BYTES >> 20} MiB. Put one message on each line."
                    raise self.refusal(f"line {number}", cause)
                self._check_decoded(line, number)
                if number % _LINES_BETWEEN_REPORTS == 0:
                    self.on_position(file.tell())
                # Files joined with `cat` have a byte order mark in the middle too.
                yield number, line.removesuffix("\n").lstrip("\ufeff")

    def chunks(self) -> Iterator[str]:
        """The text in pieces, for formats whose lines can be of any length."""
        line = 1
        with self._text() as (text, file):
            chunk = text.read(_CHUNK_CHARS).lstrip("\ufeff")
            while chunk:
                self._check_decoded(chunk, line)
                line += chunk.count("\n")
                self.on_position(file.tell())
                yield chunk
                chunk = text.read(_CHUNK_CHARS)

    def place(self, place: str) -> str:
        return f"{self.name}, {place}" if place else self.name

    def refusal(self, place: str, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.place(place)}: {cause}")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except ShapeError as error:
            raise self.refusal(place, str(error)) from None

    @contextmanager
    def _text(self) -> Iterator[tuple[IO[str], IO[bytes]]]:
        # Bad bytes are let through as surrogates, so that the error can name their line.
        errors = "surrogatepass" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        with self.open() as file:
            try:
                yield io.TextIOWrapper(file, self.encoding, errors=errors), file
            except UnicodeError:
                raise self._undecodable("") from None

    def _check_decoded(self, text: str, first_line: int) -> None:
        try:
            if not text.isascii():
                text.encode()
        except UnicodeEncodeError as error:
            line = first_line + text.count("\n", 0, error.start)
            raise self._undecodable(f"line {line}") from None

    def _undecodable(self, place: str) -> InvalidInputError:
        return self.refusal(
            place,
            f"This is not {self.encoding.upper()} text, or it is cut short. "
            "Save the file as UTF-8, or name its encoding with --encoding.",
        )

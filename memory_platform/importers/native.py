"""The native format: JSON Lines, one message a line."""

import codecs
import io
import json
from collections.abc import Iterator
from pathlib import Path

from memory_platform.errors import InvalidInputError
from memory_platform.importers.staging import Entry
from memory_platform.schemas.limits import MAX_FILE_BYTES, MAX_LINE_BYTES


def read_native(path: Path) -> Iterator[Entry]:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InvalidInputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it up.")
            is_utf16 = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # Bad bytes are let through as surrogates, so that the error can name their line.
            lines = io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8", errors="surrogateescape")
            for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE_BYTES + 1), ""), start=1):
                place = f"{path}, line {number}"
                # Files joined with `cat` have a byte order mark in the middle too.
                if line.strip().removeprefix("\ufeff"):
                    yield Entry(place, _parse(line.removeprefix("\ufeff"), place))
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InvalidInputError(f"{path} is not valid UTF-16. Save it as UTF-8.") from error


def _parse(line: str, place: str) -> object:
    if len(line) > MAX_LINE_BYTES:
        raise InvalidInputError(f"{place}: The line is over {MAX_LINE_BYTES >> 20} MiB. Put one message on each line.")
    try:
        line.encode()
        return json.loads(line, strict=False)
    except UnicodeEncodeError:
        raise InvalidInputError(f"{place}: This is not UTF-8 text. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at column {error.pos + 1}"
    except (RecursionError, ValueError):
        cause = "too deeply nested, or a number is too long"
    raise InvalidInputError(
        f'{place}: Not valid JSON ({cause}). Each line must be one object, such as {{"text": "Hi"}}.'
    )

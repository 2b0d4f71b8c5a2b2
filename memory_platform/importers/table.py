"""Rows of delimited text, whatever the separator and whatever stands above the header."""

import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memory_platform.importers.columns import plain_name
from memory_platform.importers.reader import Skipped
from memory_platform.importers.source import Source
from memory_platform.schemas.limits import MAX_LINE_BYTES

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 30


class Header(NamedTuple):
    # 0 for a table that has none.
    line: int
    separator: str
    names: list[str]


class Row(NamedTuple):
    place: str
    # It lacks the last columns if the line did.
    cells: dict[str, str]


def find_header(source: Source, score: Callable[[list[str]], int]) -> Header | None:
    """The early line that scores highest, and above zero, under any separator."""
    candidates = []
    for number, line in enumerate(source.head.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED], start=1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
                candidates.append((score(names), Header(number, separator, names)))
    best = max(candidates, key=lambda candidate: candidate[0], default=None)
    return best[1] if best and best[0] > 0 else None


def table_rows(source: Source, header: Header) -> Iterator[Row | Skipped]:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines = source.lines()
    for number, line in islice(lines, header.line):
        if number < header.line and line.strip(f'{_SEPARATORS} "') and not line.lower().startswith("sep="):
            yield Skipped(f"line {number}", "lines above the header")
    names = [f"{name} ({n + 1})" if name in header.names[:n] else name for n, name in enumerate(header.names)]
    names = [name if given else "" for name, given in zip(names, header.names, strict=True)]
    plain_names = [plain_name(name) for name in header.names]
    rows = csv.reader(
        (f"{line}\n" for _, line in lines), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    while True:
        place = f"line {header.line + rows.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            cause = (
                f"A quoted cell is not closed properly ({error}). Mend it, or export again if the file is cut short."
            )
            raise source.refusal(place, cause) from None
        if any(cells[len(names) :]):
            cause = f"The row has {len(cells)} cells, and the header {len(names)}."
            raise source.refusal(place, f"{cause} Put quotes around any text that holds {header.separator!r}.")
        # Joined files repeat their header.
        if len(names) > 1 and all(plain_name(cell) == name for cell, name in zip(cells, plain_names, strict=False)):
            if any(cells):
                yield Skipped(place, "repeats of the header")
        elif any(cells):
            yield Row(place, dict(zip(names, cells, strict=False)))


def require_cells(source: Source, row: Row, *names: str) -> None:
    for name in names:
        if name not in row.cells:
            cause = f'The row ends before its column "{name}". Mend or remove it, or export again if it is cut short.'
            raise source.refusal(row.place, cause)

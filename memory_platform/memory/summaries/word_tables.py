"""LemmInflect's tables, searched as sorted lines. Loading them through the library takes 0.4 s and 35 MB."""

import gzip
from bisect import bisect_left
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal

Table = Literal["lemma_lu.csv.gz", "lemma_overrides.csv", "infl_lu.csv.gz", "infl_overrides.csv"]


def rows_for(word: str, table: Table) -> list[list[str]]:
    """The columns after the word: its class, and then its forms."""
    lines = _lines(table)
    # The hyphen is the character after the comma.
    first, end = bisect_left(lines, f"{word},"), bisect_left(lines, f"{word}-")
    return [] if "," in word else [line.split(",")[1:] for line in lines[first:end]]


@cache
def _lines(table: Table) -> list[str]:
    content = Path(str(distribution("lemminflect").locate_file(f"lemminflect/resources/{table}"))).read_bytes()
    return sorted((gzip.decompress(content) if table.endswith(".gz") else content).decode().splitlines())

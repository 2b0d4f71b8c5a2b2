"""Printing: results on standard output, everything else on standard error, and no terminal escapes in either."""

from __future__ import annotations

import dataclasses
import io
import json
import logging
import re
import sys
import time
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from memory_platform.schemas.results import Check, Memory

AS_JSON = "memory_platform.as_json"

# Control characters, and those that reverse the direction of the text around them.
_CONTROLS = "\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_ESCAPES = re.compile(
    rf"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{{0,500}}(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f{_CONTROLS}]"
)
_UNSAFE_IN_JSON = re.compile(f"[{_CONTROLS}\ud800-\udfff]")


def prepare_streams() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def harmless(text: str) -> str:
    return _ESCAPES.sub("", text)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(AS_JSON))


def show(result: object, lines: Iterable[str], notes: Iterable[str] = ()) -> None:
    if wants_json():
        click.echo(as_json(result))
    else:
        for line in lines:
            click.echo(harmless(line))
    for each in notes:
        note(each)


def note(text: str) -> None:
    click.echo(harmless(text), err=True)


def stream(text: str) -> None:
    click.echo(harmless(text), nl=False)


def fail(message: str) -> None:
    if wants_json():
        click.echo(as_json({"error": message}))
    note(f"Error: {message}")


def as_json(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, default=_plain, allow_nan=False)
    except ValueError:
        # JSON has no NaN or Infinity, so they are given as strings, as Postgres gives them.
        return as_json(json.loads(json.dumps(value, default=_plain), parse_constant=str))
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show_notices() -> None:
    """Downloads and the like are announced through logging."""
    logger = logging.getLogger("memory_platform")
    if not logger.handlers:
        logger.addHandler(_Notices())
        logger.setLevel(logging.INFO)


def one_line(text: str, most_chars: int = 200) -> str:
    line = " ".join(harmless(text[: 4 * most_chars]).split())
    return line if len(line) <= most_chars and len(text) <= 4 * most_chars else line[: most_chars - 1] + "…"


def minute(moment: datetime) -> str:
    return moment.isoformat(timespec="minutes")


def memory_line(memory: Memory) -> str:
    who = "fact" if memory.kind == "fact" else memory.speaker or memory.role or memory.kind
    who = f"scene {memory.id}" if memory.kind == "scene" else f"{who} (hearsay)" if memory.hearsay else who
    start = memory.span[0] if memory.span and memory.span[1] > 200 else 0
    cut = "…" if start > 0 else ""
    return f"#{memory.seq:<5} {minute(memory.at)}  {one_line(who)}: {cut}{one_line(memory.text[start:])}"


def check_line(check: Check) -> str:
    return f"{verdict(check.passed)}{check.name}: {check.detail}"


def verdict(passed: bool | None) -> str:
    return {True: "ok", False: "FAILED", None: "-"}[passed].ljust(7)


class ProgressLine:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._shown_at >= (0.1 if self._is_terminal else 5):
            self._shown_at = time.monotonic()
            filled = 24 * min(done, total) // max(total, 1)
            line = f"{stage:<12}[{'#' * filled:<24}] {done:,} of {total:,}"
            click.echo(f"\r{line}\x1b[K" if self._is_terminal else line, nl=not self._is_terminal, err=True)

    def close(self) -> None:
        if self._is_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)

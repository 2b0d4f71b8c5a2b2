"""Checks that a parsed value has the shape that its format promises. Null counts as empty."""

from memory_platform.schemas.limits import MAX_JSON_DEPTH

Record = dict[str, object]

TOO_DEEP = f"It is nested past the limit of {MAX_JSON_DEPTH} levels. No export is, so check that it is the right file."


class ShapeError(Exception):
    """`Source.at` adds the file and the place."""


def as_record(value: object, what: str) -> Record:
    if value is None or isinstance(value, dict):
        return value or {}
    raise _wrong(what, "an object")


def as_list(value: object, what: str) -> list[object]:
    if value is None or isinstance(value, list):
        return value or []
    raise _wrong(what, "a list")


def as_records(value: object, what: str) -> list[Record]:
    return [as_record(each, f"Each of {what}") for each in as_list(value, what)]


def as_text(value: object, what: str) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A tool that passes JSON through floats writes the id 12 as 12.0.
        return str(value).removesuffix(".0")
    raise _wrong(what, "text")


def text_of(record: Record, *names: str) -> str:
    """The first of these fields that holds something."""
    return next((text for name in names if (text := as_text(record.get(name), f'"{name}"'))), "")


def _wrong(what: str, shape: str) -> ShapeError:
    return ShapeError(f"{what} should be {shape}. Export the file again, or name its format with --format.")

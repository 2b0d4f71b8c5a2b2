"""The field names in the start of a JSON file, by which its format is known before it is parsed."""

import re

from memory_platform.importers.shapes import TOO_DEEP, ShapeError
from memory_platform.schemas.limits import MAX_JSON_DEPTH

_LONGEST_PATH = 3
# A lone bracket is not enough: chat logs and Markdown start with one too.
_START = re.compile(r"\s*+(\{|\[\s*+(\[\s*+)?(\{|\]|\Z|\[\s*+\[))")
_TOKEN = re.compile(r'"((?:[^"\\]++|\\.?)*+)(?:"|\Z)\s*+(:)?|[\[\]{}]', re.DOTALL)


def looks_like_json(head: str) -> bool:
    return bool(_START.match(head))


def outline_of(head: str) -> frozenset[str]:
    """Paths such as "chats.list.name". Lists add nothing to a path, so one object and a list of them look alike."""
    paths = set()
    # The current field of each open object, and None for each open list.
    opened: list[str | None] = []
    for token in _TOKEN.finditer(head if looks_like_json(head) else ""):
        if token[0] in ("[", "{"):
            opened.append(None)
            if len(opened) > MAX_JSON_DEPTH:
                raise ShapeError(TOO_DEEP)
        elif token[0] in ("]", "}"):
            del opened[-1:]
        elif token[2] and opened:
            opened[-1] = token[1]
            names = [name for name in opened if name is not None]
            if len(names) <= _LONGEST_PATH:
                paths.add(".".join(names))
    return frozenset(paths)

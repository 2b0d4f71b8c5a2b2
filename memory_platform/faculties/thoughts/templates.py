"""A role's template: plain text and named slots. It has no expressions, so there is nothing in it that could run."""

import difflib
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.models.chat import defuse
from memory_platform.schemas.limits import MAX_TEMPLATE_CHARS, MAX_TEMPLATE_SLOTS

SEARCHES = ("memories", "knowledge", "causes", "warnings", "conclusions")
_SLOTS = ("input", "working_memory", *SEARCHES)
_SLOT = re.compile(r"\{\{([^{}]*)\}\}")
_UNCLOSED = re.compile(r"\{\{|\{%")


class Slot(NamedTuple):
    name: str
    # What a search looks for; with none, it looks for what bears on the input.
    query: str


def slots_in(template: str) -> list[Slot]:
    """Each once. A template that can't be filled is refused."""
    if len(template) > MAX_TEMPLATE_CHARS:
        raise InvalidInputError(f"The template is over the limit of {MAX_TEMPLATE_CHARS:,} characters. Shorten it.")
    slots = list(dict.fromkeys(map(_slot, _SLOT.finditer(template))))
    for name, query in slots:
        if name not in _SLOTS:
            guess = "".join(f' Did you mean "{each}"?' for each in difflib.get_close_matches(name, _SLOTS, n=1))
            raise InvalidInputError(f'There is no slot "{name[:40]}".{guess} The slots are: {", ".join(_SLOTS)}.')
        if query and name not in SEARCHES:
            raise InvalidInputError(f'The slot "{name}" is not a search. Take out what follows its colon.')
    if stray := _UNCLOSED.search(_SLOT.sub("", template)):
        raise InvalidInputError(f'The template has a "{stray[0]}" that opens no slot. Write a slot as {{{{input}}}}.')
    if Slot("input", "") not in slots:
        raise InvalidInputError("The template has no place for the item. Put {{input}} in it.")
    if len(slots) > MAX_TEMPLATE_SLOTS:
        raise InvalidInputError(f"The template has over {MAX_TEMPLATE_SLOTS} slots. Take some out.")
    return slots


def render(template: str, values: Mapping[Slot, str]) -> str:
    """In one pass, so a slot that a user's text spells out stays text."""
    return defuse(_SLOT.sub(lambda found: values[_slot(found)], template))


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _slot(found: re.Match[str]) -> Slot:
    name, _, query = found[1].replace("：", ":", 1).partition(":")
    return Slot(name.strip().lower(), query.strip())

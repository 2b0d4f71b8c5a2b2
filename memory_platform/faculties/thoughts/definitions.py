"""Checking roles and types as people write them, in a TOML file or in Python, and the templates of roles.

A template is plain text and named slots. It has no expressions, so there is nothing in it that could run.
"""

import difflib
import json
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from memory_platform.errors import InvalidInputError
from memory_platform.faculties.thoughts.registry import Definition, plain_name
from memory_platform.models.chat import defuse
from memory_platform.schemas.limits import MAX_TEMPLATE_CHARS, MAX_TEMPLATE_SLOTS
from memory_platform.schemas.thoughts import RoleDefined, TypeDefined
from memory_platform.schemas.values import storable

SEARCHES = ("memories", "knowledge", "causes", "warnings", "conclusions")
_SLOTS = ("input", "working_memory", *SEARCHES)
_SLOT = re.compile(r"\{\{([^{}]*)\}\}")
_UNCLOSED = re.compile(r"\{\{|\{%")


class TemplateSlot(NamedTuple):
    name: str
    # What a search looks for; with none, it looks for what bears on the input.
    query: str


def slots_in(template: str) -> list[TemplateSlot]:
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
    if TemplateSlot("input", "") not in slots:
        raise InvalidInputError("The template has no place for the item. Put {{input}} in it.")
    if len(slots) > MAX_TEMPLATE_SLOTS:
        raise InvalidInputError(f"The template has over {MAX_TEMPLATE_SLOTS} slots. Take some out.")
    return slots


def render(template: str, values: Mapping[TemplateSlot, str]) -> str:
    """In one pass, so a slot that a user's text spells out stays text."""
    return defuse(_SLOT.sub(lambda found: values[_slot(found)], template))


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _slot(found: re.Match[str]) -> TemplateSlot:
    name, _, query = found[1].replace("：", ":", 1).partition(":")
    return TemplateSlot(name.strip().lower(), query.strip())


_NAME = re.compile(r"[^\W_][\w-]{0,39}")


def _name(value: str) -> str:
    if not _NAME.fullmatch(name := plain_name(value)):
        raise ValueError("a name is up to 40 letters, digits and hyphens")
    return name


def _template(value: str) -> str:
    try:
        slots_in(value)
    except InvalidInputError as error:
        raise ValueError(str(error).removesuffix(".")) from None
    return storable(value).strip()


_Name = Annotated[str, AfterValidator(_name)]
_Names = Annotated[
    list[_Name], BeforeValidator(lambda each: re.split("[,，]", each) if isinstance(each, str) else each)
]
_Template = Annotated[str, AfterValidator(_template)]
_Line = Annotated[str, Field(min_length=1, max_length=300), AfterValidator(storable)]


class _DefinitionEntry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: _Name


class _RoleEntry(_DefinitionEntry):
    input: _Names = Field(min_length=1, max_length=20)
    output: _Name
    threshold: float = Field(default=6, ge=0, le=10)
    template: _Template
    chinese_template: _Template | None = None
    valence: float = Field(default=0, ge=-1, le=1)

    def body(self) -> Definition:
        return RoleDefined(
            name=self.name,
            inputs=tuple(self.input),
            output=self.output,
            threshold=round(100 * self.threshold),
            text=self.template,
            chinese_text=self.chinese_template,
            valence=round(1000 * self.valence),
        )


class _TypeEntry(_DefinitionEntry):
    meaning: _Line
    examples: list[_Line] = Field(default=[], max_length=20)

    def body(self) -> Definition:
        return TypeDefined(name=self.name, text=self.meaning, examples=tuple(self.examples))


_TABLES: dict[str, type[_RoleEntry | _TypeEntry]] = {"type": _TypeEntry, "role": _RoleEntry}


def checked_definition(table: str, fields: Mapping[str, Any]) -> Definition:
    """`table` is "role" or "type"."""
    try:
        return _TABLES[table].model_validate({str(key).lower(): value for key, value in fields.items()}).body()
    except ValidationError as error:
        # A misspelt key also leaves one missing, and is the more useful of the two to hear about.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        keys = ", ".join(_TABLES[table].model_fields)
        advice = {"extra_forbidden": f"There is no such key. The keys are: {keys}", "missing": "It is missing. Add it"}
        cause = advice.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        name = str(fields.get("name", "?"))[:40]
        raise InvalidInputError(f'The {table} "{name}", key "{str(fault["loc"][0])[:40]}": {cause}.') from None


def definitions_in(text: str) -> list[Definition]:
    """The types come first. A file with only one role needs no table header."""
    try:
        document = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInputError(
            f'This is not TOML: {error}. Start each role with [[role]], and write key = "value" in straight quotes.'
        ) from None
    if "name" in document:
        document = {"role": document}
    if unknown := sorted(document.keys() - _TABLES.keys()):
        raise InvalidInputError(f'"{unknown[0][:40]}" is not known here. Start each entry with [[role]] or [[type]].')
    definitions: dict[tuple[str, str], Definition] = {}
    for table in _TABLES:
        entries = document.get(table, [])
        for fields in entries if isinstance(entries, list) else [entries]:
            if not isinstance(fields, dict):
                raise InvalidInputError(f'"{table}" is not a table. Start each with [[{table}]] on a line of its own.')
            definition = checked_definition(table, fields)
            if definitions.setdefault((table, definition.name), definition) != definition:
                raise InvalidInputError(f'The {table} "{definition.name}" is defined twice. Keep one.')
    if not definitions:
        raise InvalidInputError("It defines nothing. Start each entry with [[role]] or [[type]].")
    return list(definitions.values())

"""Asks for JSON that fits a schema, and finds it in whatever the model wrote."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage, ChatRequest, defuse

T = TypeVar("T", bound=BaseModel)

_MAX_CANDIDATES = 50
_OPENING = re.compile(r"[{\[]")
# Models put raw line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)


class CutOffError(ModelError):
    """The answer didn't fit its tokens. A smaller question may succeed."""


def response_format(schema: type[BaseModel]) -> dict[str, Any]:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.__name__)[:64]
    return {"type": "json_schema", "json_schema": {"name": name, "schema": schema.model_json_schema()}}


def without_lengths(schema: Any) -> Any:
    """xgrammar allows no escape, such as \\", in a string whose length is bounded. The caller checks lengths anyway."""
    if isinstance(schema, list):
        return [without_lengths(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    bounds = ("minLength", "maxLength") if schema.get("type") == "string" else ()
    return {key: without_lengths(value) for key, value in schema.items() if key not in bounds}


def with_schema_in_prompt(request: ChatRequest, schema: type[BaseModel], fault: str = "") -> ChatRequest:
    """For a server that refuses or ignores response_format."""
    wanted = json.dumps(schema.model_json_schema(), ensure_ascii=False)
    instruction = f"Answer with only one JSON value that fits this JSON Schema: {wanted}"
    if fault:
        instruction += f"\nAn earlier answer was rejected: {defuse(fault)}."
    return replace(request, messages=(*request.messages, ChatMessage("user", instruction)))


def parse_json_reply(text: str, schema: type[T]) -> T:
    """The first JSON value in `text` that fits. Otherwise a ValueError, which says why without quoting values."""
    fault = "it holds no complete JSON value"
    for value in _json_values(text):
        readings = [value, value[0]] if isinstance(value, list) and len(value) == 1 else [value]
        for reading in readings:
            try:
                return schema.model_validate_json(json.dumps(reading))
            except ValidationError as error:
                problem = error.errors()[0]
                fault = f"{'.'.join(map(str, problem['loc'])) or 'the value'}: {problem['msg']}"[:200]
    raise ValueError(fault)


def _json_values(text: str) -> Iterator[object]:
    """Outermost values only. A part of a broken answer might fit the schema and mean something else."""
    position = 0
    for _ in range(_MAX_CANDIDATES):
        opening = _OPENING.search(text, position)
        if opening is None:
            return
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except (RecursionError, ValueError):
            position = _end_of_brackets(text, opening.start())
        else:
            yield value


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for mark in re.finditer(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', text[start:], re.DOTALL):
        depth += (mark[0] in ("{", "[")) - (mark[0] in ("}", "]"))
        if depth == 0:
            return start + mark.end()
    return len(text)

"""Users' and models' text, made safe to stand in a prompt or to be stored."""

import json
from collections.abc import Iterable

from memory_platform.memory.summaries.statements import clipped
from memory_platform.models.chat import defuse
from memory_platform.schemas.values import storable

_QUOTED_BYTES = 500


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def quoted(text: str) -> str:
    return json.dumps(defuse(clipped(one_line(text), _QUOTED_BYTES)), ensure_ascii=False)


def numbered(texts: Iterable[str]) -> str:
    return "".join(f"\n{number}. {quoted(text)}" for number, text in enumerate(texts, start=1))

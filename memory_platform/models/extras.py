"""Whatever a server sends beside the reply's text: tool calls, reasoning, usage, and fields that we don't know."""

import secrets
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

_OURS = frozenset({"id", "object", "created", "model", "choices", "obfuscation"})
_OURS_IN_CHOICE = frozenset({"index", "delta", "message", "text", "finish_reason"})
_OURS_IN_MESSAGE = frozenset({"role", "content"})
# Some servers repeat these in every piece.
_NEVER_SPLIT = frozenset({"id", "type", "name", "format"})


class CallNumbers:
    """Gives each piece of a tool call the number and id that clients need. Gemini gives no number, or 0 to all."""

    def __init__(self) -> None:
        # The server's own number and id for each call so far.
        self._calls: list[tuple[Any, Any]] = []

    def numbered(self, piece: Json) -> Json:
        index, id, function = piece.get("index"), piece.get("id"), piece.get("function")
        begins = not id and index is None and isinstance(function, dict) and function.get("name")
        for number, (its_index, its_id) in reversed(list(enumerate(self._calls))):
            if not begins and index in (None, its_index) and (not id or id == its_id):
                return piece | {"index": number}
        self._calls.append((index, id))
        own = {"index": len(self._calls) - 1, "id": id or f"call_{secrets.token_hex(12)}"}
        return piece | own | {"type": piece.get("type") or "function"}


@dataclass
class Extras:
    top: Json = field(default_factory=dict)
    choice: Json = field(default_factory=dict)
    message: Json = field(default_factory=dict)

    @classmethod
    def of(cls, event: Json, numbers: CallNumbers) -> "Extras":
        choice: Json = next(iter(event.get("choices") or ()), {})
        message = _without(choice.get("delta") or choice.get("message") or {}, _OURS_IN_MESSAGE)
        if isinstance(calls := message.get("tool_calls"), list):
            message["tool_calls"] = [numbers.numbered(call) for call in calls if isinstance(call, dict)]
        return cls(_without(event, _OURS), _without(choice, _OURS_IN_CHOICE), message)

    def add(self, more: "Extras") -> None:
        self.top |= more.top
        self.choice, self.message = _joined(self.choice, more.choice), _joined(self.message, more.message)

    @property
    def calls(self) -> Any:
        return self.message.get("tool_calls") or self.message.get("function_call")


def _without(fields: Json, names: frozenset[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in names and value not in (None, "", [])}


def _joined(earlier: Any, later: Any, name: str = "") -> Any:
    """Two pieces of a streamed value. It changes neither."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _joined(earlier.get(key), value, key) for key, value in later.items()}
    if isinstance(earlier, str) and isinstance(later, str):
        return later or earlier if name in _NEVER_SPLIT else earlier + later
    if isinstance(earlier, list) and isinstance(later, list):
        items = list(earlier)
        for item in later:
            if (place := _place_of(item, items)) is None:
                items.append(item)
            else:
                items[place] = _joined(items[place], item)
        return items
    return earlier if later is None else later


def _place_of(item: Any, items: list[Any]) -> int | None:
    if not isinstance(item, dict) or "index" not in item:
        return None
    numbers = [each.get("index") if isinstance(each, dict) else None for each in items]
    return numbers.index(item["index"]) if item["index"] in numbers else None

"""Puts messages into the order that strict chat templates demand, and into the forms that some servers ask for.

This changes only what is sent. The log keeps each message under its own role.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from memory_platform.models.chat import defuse
from memory_platform.models.extras import Json

# Stands for a turn that nobody took, in any language.
_SILENCE = "…"
_BREAK = "\n\n"
_CALL_FIELDS = ("tool_calls", "function_call")
_RESULT_ROLES = ("tool", "function")


def alternating(messages: Iterable[Json]) -> list[Json]:
    """At most one system message, first. Then the user and the assistant take turns, and the user begins."""
    system: list[Json] = []
    turns: list[Json] = []
    for message in map(_tidied, messages):
        is_instruction = message["role"] in ("system", "developer")
        if not (message["content"] or _has_calls(message) or message["role"] in ("user", *_RESULT_ROLES)):
            continue
        if is_instruction and not turns:
            _add(system, message | {"role": "system"})
        elif is_instruction:
            _add_instruction(turns, message | {"role": "user"})
        else:
            _add_turn(turns, message)
    if not turns:
        return [each | {"role": "user"} for each in system] or [{"role": "user", "content": _SILENCE}]
    return [*system, *turns]


def ends_in_prefill(messages: list[Json]) -> bool:
    return messages[-1]["role"] == "assistant" and not _has_calls(messages[-1])


def _add_turn(turns: list[Json], message: Json) -> None:
    if not turns and message["role"] != "user":
        turns.append({"role": "user", "content": _SILENCE})
    elif turns and message["role"] == "user" and turns[-1]["role"] in _RESULT_ROLES:
        turns.append({"role": "assistant", "content": _SILENCE})
    _add(turns, message)


def _add_instruction(turns: list[Json], message: Json) -> None:
    """Nothing may come between a tool's call, its result and the answer, so there it joins the user's last turn."""
    if turns[-1]["role"] in _RESULT_ROLES or _has_calls(turns[-1]):
        place = max(n for n, each in enumerate(turns) if each["role"] == "user")
        turns[place] = _joined(turns[place], message)
    else:
        _add(turns, message)


def _add(messages: list[Json], message: Json) -> None:
    is_same_turn = messages and messages[-1]["role"] == message["role"] and message["role"] not in _RESULT_ROLES
    messages.append(_joined(messages.pop(), message) if is_same_turn else message)


def _joined(first: Json, second: Json) -> Json:
    if first.get("name") != second.get("name"):
        first, second = _signed(first), _signed(second)
    joined = first | second | {"content": _concatenated(first["content"], _BREAK, second["content"])}
    if "tool_calls" in first and "tool_calls" in second:
        joined["tool_calls"] = [*_calls(first), *_calls(second)]
    return joined


def _signed(message: Json) -> Json:
    """With its speaker's name in the text, for a turn that several share."""
    unnamed = {field: value for field, value in message.items() if field != "name"}
    if not (message.get("name") and message["content"]):
        return unnamed
    return unnamed | {"content": _concatenated(defuse(f"{message['name']}:"), " ", message["content"])}


def _concatenated(first: Any, between: str, second: Any) -> Any:
    if not (first and second):
        return first or second
    if isinstance(first, str) and isinstance(second, str):
        return first + between + second
    return [*_parts(first), *_parts(second)]


def _parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _tidied(message: Json) -> Json:
    """Templates take an empty list of calls for a call, and many can't read text that comes in parts."""
    tidied = {field: value for field, value in message.items() if value or field not in _CALL_FIELDS}
    content = message.get("content")
    if isinstance(content, list) and all(set(part) <= {"type", "text"} and "text" in part for part in content):
        content = "\n".join(part["text"] for part in content)
    return tidied | {"content": content if _has_calls(message) else content or ""}


def _has_calls(message: Json) -> bool:
    return any(message.get(field) for field in _CALL_FIELDS)


def _calls(message: Json) -> list[Json]:
    calls = message.get("tool_calls")
    return [each for each in calls if isinstance(each, dict)] if isinstance(calls, list) else []


def _with_calls_changed(messages: list[Json], change: Callable[[Json], Json]) -> list[Json]:
    return [each | {"tool_calls": [*map(change, _calls(each))]} if _calls(each) else each for each in messages]


def _without_system(messages: list[Json]) -> list[Json]:
    return alternating(each | {"role": "user"} if each["role"] == "system" else each for each in messages)


def _with_short_ids(messages: list[Json]) -> list[Json]:
    def shortened(holder: Json, field: str) -> Json:
        if field not in holder:
            return holder
        return holder | {field: hashlib.sha256(json.dumps(holder[field]).encode()).hexdigest()[:9]}

    messages = _with_calls_changed(messages, lambda call: shortened(call, "id"))
    return [shortened(each, "tool_call_id") for each in messages]


def _with_tools_as_text(messages: list[Json]) -> list[Json]:
    def as_text(message: Json) -> Json:
        if message["role"] in _RESULT_ROLES:
            return {"role": "user", "content": _concatenated("Result of the tool:", " ", message["content"])}
        if not _has_calls(message):
            return message
        called = [each.get("function") for each in _calls(message)] or message.get("function_call")
        note = defuse(f"Calling: {json.dumps(called, ensure_ascii=False)}")
        return {"role": "assistant", "content": _concatenated(message["content"], _BREAK, note)}

    return alternating(map(as_text, messages))


def _with_reasoning(messages: list[Json]) -> list[Json]:
    blank = [each["role"] == "assistant" and not each.get("reasoning_content") for each in messages]
    return [each | {"reasoning_content": " "} if lacks else each for each, lacks in zip(messages, blank, strict=True)]


def _with_signatures(messages: list[Json]) -> list[Json]:
    # Google's own value for a call whose signature is not at hand.
    unsigned = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
    return _with_calls_changed(messages, lambda call: unsigned | call)


def _with_user_last(messages: list[Json]) -> list[Json]:
    nudge = {"role": "user", "content": "Go on from exactly where your last message stops. Don't repeat any of it."}
    return [*messages, nudge] if ends_in_prefill(messages) else messages


class Reshaping(NamedTuple):
    """What to do about a refusal that matches `complaint`. Each costs something, so none is done unasked."""

    complaint: re.Pattern[str]
    apply: Callable[[list[Json]], list[Json]]


RESHAPINGS = tuple(
    Reshaping(re.compile(complaint, re.IGNORECASE), apply)
    for complaint, apply in (
        (r"system (role|message)s? (is |are )?not supported|developer instruction is not", _without_system),
        (r"tool call id.{0,100}length (of )?9", _with_short_ids),
        (r"roles must alternate|only user and assistant roles|invalid content type", _with_tools_as_text),
        (r"reasoning_content.{0,60}(passed back|missing)|missing.{0,20}reasoning_content", _with_reasoning),
        (r"thought_signature", _with_signatures),
        (r"prefill|last role|must end with a user|last message must", _with_user_last),
    )
)

"""OpenAI's chat format: a request's body, what its headers add, and the answer, in chunks and whole."""

import math
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import Header
from pydantic import BaseModel, ConfigDict, Field, model_validator

from memory_platform.models.chat import Completion, Relay
from memory_platform.models.extras import Extras, Json
from memory_platform.schemas.limits import MAX_CHAT_MESSAGES, MAX_CHOICES, MAX_JSON_DEPTH
from memory_platform.schemas.results import Memory
from memory_platform.schemas.turns import Turn
from memory_platform.schemas.values import checked_label
from memory_platform.server.gateway.alignment import Naming
from memory_platform.server.streaming import Listener

Mode = Literal["on", "read", "off", "required"]

# Open WebUI's ids for the chats that its user has marked as temporary.
_TEMPORARY = ("local:", "temporary:")


class ClientMessage(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    # Any, so that half a surrogate pair is mended instead of making the whole chat unusable.
    content: Any = Field(default=None, json_schema_extra={"type": ["string", "array", "null"]})

    @model_validator(mode="after")
    def _check_content(self) -> "ClientMessage":
        parts = self.content if isinstance(self.content, list) else []
        are_parts = all(isinstance(part, dict) and isinstance(part.get("text", ""), str) for part in parts)
        if not (isinstance(self.content, str | list | None) and are_parts):
            raise ValueError('the content must be a string, or a list of parts such as {"type": "text", "text": "Hi"}')
        return self


def checked_json(body: Any) -> Any:
    level = [body]
    for _ in range(MAX_JSON_DEPTH):
        if any(isinstance(each, float) and not math.isfinite(each) for each in level):
            raise ValueError("The body holds NaN or Infinity, which JSON doesn't allow. Give a number.")
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        if not (level := [inner for each in containers for inner in each]):
            return body
    raise ValueError(f"The body is nested more than {MAX_JSON_DEPTH} deep. Flatten it.")


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatCall(BaseModel):
    """Any other field goes to the model's server as it is."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description="A persona; or a template, with `user`.")
    messages: list[ClientMessage] = Field(min_length=1, max_length=MAX_CHAT_MESSAGES)
    user: str | None = Field(default=None, description="The end user's id. Each user has a memory of their own.")
    safety_identifier: str | None = Field(default=None, description="In place of `user`.")
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = Field(default=None, ge=1, le=MAX_CHOICES)
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_json(cls, body: Any) -> Any:
        return checked_json(body)

    @property
    def passed_on(self) -> Json:
        # The salt keeps personas' caches apart, and is not the client's to choose.
        extra = {name: value for name, value in (self.model_extra or {}).items() if name != "cache_salt"}
        ids = {"user": self.user, "safety_identifier": self.safety_identifier}
        return extra | {name: value for name, value in ids.items() if value}

    @property
    def sampling(self) -> Json:
        """Some clients send 0 or -1 for no limit."""
        most = max(0, self.max_completion_tokens or self.max_tokens or 0) or None
        given = {"temperature": self.temperature, "top_p": self.top_p, "max_tokens": most}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def is_structured(self) -> bool:
        wanted = self.passed_on.get("response_format") or {"type": "text"}
        return wanted != {"type": "text"} or bool(self.passed_on.get("logprobs"))


@dataclass(frozen=True)
class Hints:
    mode: Mode
    conversation: str | None
    # Open WebUI sends its history from the first message on.
    naming: Naming
    # It is Open WebUI's temporary chat.
    is_temporary: bool
    is_task: bool
    user: str | None
    speaker: str | None


async def read_hints(
    mode: Annotated[
        Mode,
        Header(
            alias="X-Memory",
            description="read: recall, but store nothing. off: the bare model. required: never the bare model.",
        ),
    ] = "on",
    conversation: Annotated[str | None, Header(alias="X-Conversation-Id")] = None,
    chat: Annotated[str | None, Header(alias="X-OpenWebUI-Chat-Id")] = None,
    user: Annotated[str | None, Header(alias="X-OpenWebUI-User-Id")] = None,
    speaker: Annotated[str | None, Header(alias="X-OpenWebUI-User-Name")] = None,
    task: Annotated[str | None, Header(alias="X-Task", description="Any value marks a side request.")] = None,
) -> Hints:
    name = checked_label(_as_utf8(conversation or chat), "conversation")
    return Hints(
        mode=mode,
        conversation=name,
        naming="unnamed" if name is None else "whole" if chat else "named",
        is_temporary=chat is not None and (chat == "local" or chat.startswith(_TEMPORARY)),
        is_task=bool(task),
        user=_as_utf8(user),
        speaker=checked_label(unquote(_as_utf8(speaker) or ""), "speaker"),
    )


def _as_utf8(header: str | None) -> str | None:
    """Headers are decoded as Latin-1, though most clients send UTF-8."""
    try:
        return header.encode("latin-1").decode() if header else None
    except UnicodeError:
        return header


class Output:
    """Choices are written one after another."""

    def __init__(self, call: ChatCall, listener: Listener) -> None:
        self._call = call
        self._listener = listener
        self._heading = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": call.model}
        self._choices: list[Json] = []
        self._completions: list[Completion] = []
        self._memory: Json = {}
        self.has_begun_choice = False
        self.cancellation = listener.cancellation

    @property
    def usage(self) -> Json:
        return _usage(self._completions)

    @property
    def choices_left(self) -> range:
        return range(len(self._choices), self._call.n or 1)

    def relay(self, *, continues: bool) -> Relay:
        return Relay(self._call.passed_on, self._send_extras, self.cancellation, continues)

    def send_text(self, text: str) -> None:
        self._send({"content": text})

    def end_choice(self, text: str, completion: Completion, memory: Json) -> None:
        extras, reason = completion.extras, completion.finish_reason
        self._send({}, {"finish_reason": reason}, _without_usage(extras.top) | {"memory": memory})
        message = {"role": "assistant", "content": text or (None if extras.calls else "")} | extras.message
        if isinstance(calls := message.get("tool_calls"), list):
            message["tool_calls"] = [_without_index(each) for each in calls]
        self._choices.append({"index": len(self._choices), "message": message, "finish_reason": reason} | extras.choice)
        self._completions.append(completion)
        self._memory = self._memory or memory
        self.has_begun_choice = False

    def finish(self) -> None:
        usage, top = self.usage, self._completions[0].extras.top
        if self._call.stream_options and self._call.stream_options.include_usage:
            self._listener.send(self._heading | {"object": "chat.completion.chunk", "choices": [], "usage": usage})
        whole = {"object": "chat.completion", "choices": self._choices, "usage": usage, "memory": self._memory}
        self._listener.finish(top | self._heading | whole)

    def _send_extras(self, extras: Extras) -> None:
        self._send(extras.message, extras.choice)

    def _send(self, delta: Json, choice: Json | None = None, top: Json | None = None) -> None:
        delta = delta if self.has_begun_choice else {"role": "assistant"} | delta
        self.has_begun_choice = self._listener.streams
        piece = {"index": len(self._choices), "delta": delta, "finish_reason": None} | (choice or {})
        self._listener.send((top or {}) | self._heading | {"object": "chat.completion.chunk", "choices": [piece]})


def report(
    mode: str, persona: str | None = None, conversation: str | None = None, turn: Turn | None = None, *notes: str
) -> Json:
    """The field `memory`, which is ours: what was injected, and where the turn is in the log."""
    return {
        "mode": mode,
        "persona": persona,
        "conversation": conversation,
        "message_seq": turn.message_seq if turn and mode == "on" else None,
        "seq": (turn and turn.seq) or None,
        "memories": [_brief(memory) for memory in turn.memories] if turn else [],
        "notes": [*notes, *(turn.notes if turn else ())],
    }


def _brief(memory: Memory) -> Json:
    fields = {name: getattr(memory, name) for name in ("seq", "kind", "conversation", "speaker", "text", "score")}
    return fields | {"at": memory.at.isoformat()}


def _usage(completions: Sequence[Completion]) -> Json:
    prompt, written = completions[0].prompt_tokens or 0, sum(each.completion_tokens or 0 for each in completions)
    details = completions[0].extras.top.get("usage", {}) if len(completions) == 1 else {}
    return {**details, "prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}


def _without_usage(top: Json) -> Json:
    return {name: value for name, value in top.items() if name != "usage"}


def _without_index(call: Any) -> Any:
    return {name: value for name, value in call.items() if name != "index"} if isinstance(call, dict) else call

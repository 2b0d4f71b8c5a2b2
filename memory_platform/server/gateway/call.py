"""A chat client's request: its body, and what its headers add."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import Header
from pydantic import BaseModel, ConfigDict, Field, model_validator

from memory_platform.models.extras import Json
from memory_platform.schemas.limits import MAX_CHAT_MESSAGES, MAX_CHOICES, MAX_JSON_DEPTH
from memory_platform.schemas.values import checked_label
from memory_platform.server.gateway.alignment import Naming

Mode = Literal["on", "read", "off", "required"]

# Open WebUI's ids for the chats that its user has marked as temporary.
_TEMPORARY = ("local:", "temporary:")


class Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    # Any, so that half a surrogate pair is mended instead of making the whole chat unusable.
    content: Any = Field(default=None, json_schema_extra={"type": ["string", "array", "null"]})

    @model_validator(mode="after")
    def _check_content(self) -> "Message":
        parts = self.content if isinstance(self.content, list) else []
        are_parts = all(isinstance(part, dict) and isinstance(part.get("text", ""), str) for part in parts)
        if not (isinstance(self.content, str | list | None) and are_parts):
            raise ValueError('the content must be a string, or a list of parts such as {"type": "text", "text": "Hi"}')
        return self


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatCall(BaseModel):
    """Any other field goes to the model's server as it is."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description="A persona; or a template, with `user`.")
    messages: list[Message] = Field(min_length=1, max_length=MAX_CHAT_MESSAGES)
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

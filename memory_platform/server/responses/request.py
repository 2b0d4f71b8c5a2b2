"""A request's body, and the same request in the chat format."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from memory_platform.errors import InvalidInputError
from memory_platform.models.extras import Json
from memory_platform.schemas.limits import MAX_CHAT_MESSAGES
from memory_platform.server.gateway.protocol import ChatCall, checked_json

# These ask for what only OpenAI's own servers keep or run.
_REFUSED = {
    "conversation": "Send previous_response_id, or the header X-Conversation-Id",
    "prompt": "Send its text as instructions",
    "background": "Ask for a stream instead",
}
# These have no counterpart in the chat format, and an answer means the same without them.
_IGNORED = ("include", "truncation", "max_tool_calls", "stream_options", "context_management", "top_logprobs", "n")
_TEXT_PARTS = {"input_text": "text", "output_text": "text", "text": "text", "refusal": "refusal"}


class InputItem(BaseModel):
    """A message, a function's call or output, or a reference to an earlier output item."""

    model_config = ConfigDict(extra="ignore")

    type: Literal["message", "function_call", "function_call_output", "item_reference", "reasoning"] = "message"
    id: str | None = None
    role: Literal["system", "developer", "user", "assistant"] | None = None
    # Any, so that half a surrogate pair is mended instead of making the whole chat unusable.
    content: Any = Field(default=None, json_schema_extra={"type": ["string", "array", "null"]})
    output: Any = Field(default=None, json_schema_extra={"type": ["string", "array", "null"]})
    call_id: str | None = None
    name: str | None = None
    arguments: str = "{}"
    # Gemini's signature of a call.
    extra_content: Json | None = None

    @model_validator(mode="after")
    def _check_fields(self) -> "InputItem":
        needed = {
            "message": ("role",),
            "function_call": ("call_id", "name"),
            "function_call_output": ("call_id",),
            "item_reference": ("id",),
        }
        for name in needed.get(self.type, ()):
            if not getattr(self, name):
                raise ValueError(f"an item of type {self.type} needs its {name}")
        return self

    def as_message(self) -> Json:
        if self.type == "function_call":
            call = {
                "id": self.call_id,
                "type": "function",
                "function": {"name": self.name, "arguments": self.arguments},
            }
            signature = {"extra_content": self.extra_content} if self.extra_content else {}
            return {"role": "assistant", "content": None, "tool_calls": [call | signature]}
        if self.type == "function_call_output":
            return {"role": "tool", "tool_call_id": self.call_id, "content": _as_chat_content(self.output)}
        return {"role": self.role, "content": _as_chat_content(self.content)}


class TextOptions(BaseModel):
    format: Json | None = None
    verbosity: str | None = None


class ReasoningOptions(BaseModel):
    effort: str | None = None


class ResponsesCall(BaseModel):
    """Any field that OpenAI doesn't define goes to the model's server as it is."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description="A persona; or a template, with `user`.")
    input: list[InputItem] = Field(default=[], max_length=MAX_CHAT_MESSAGES, description="Or one message, as a string.")
    instructions: str | None = None
    previous_response_id: str | None = Field(default=None, max_length=200)
    store: bool | None = Field(default=None, description="If false, no request can go on from this response.")
    user: str | None = Field(default=None, description="The end user's id. Each user has a memory of their own.")
    safety_identifier: str | None = Field(default=None, description="In place of `user`.")
    stream: bool | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    reasoning: ReasoningOptions | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = None
    metadata: Json | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_shorthand(cls, body: Any) -> Any:
        if isinstance(checked_json(body), dict) and isinstance(body.get("input"), str):
            return body | {"input": [{"role": "user", "content": body["input"]}]}
        return body

    def as_chat(self, messages: Sequence[Json]) -> ChatCall:
        """`messages` are the earlier ones, and then those of the input."""
        extra = self.model_extra or {}
        for name, remedy in _REFUSED.items():
            if extra.get(name):
                raise InvalidInputError(f"The field {name} is not supported. {remedy}.")
        opening = [{"role": "system", "content": self.instructions}] if self.instructions else []
        whole = [*opening, *_with_calls_gathered(messages)]
        if not 0 < len(whole) <= MAX_CHAT_MESSAGES:
            raise InvalidInputError(f"The input must hold from 1 to {MAX_CHAT_MESSAGES:,} messages.")
        fields = {name: value for name, value in extra.items() if name not in (*_REFUSED, *_IGNORED)}
        fields |= self.model_dump(include={"model", "user", "safety_identifier", "stream", "temperature", "top_p"})
        fields |= self._tool_fields() | self._answer_fields()
        given = {name: value for name, value in fields.items() if value is not None}
        try:
            return ChatCall.model_validate(given | {"messages": whole})
        except ValidationError as error:
            raise InvalidInputError(f"The request can't be read: {error.errors()[0]['msg']}.") from None

    def _tool_fields(self) -> Json:
        if not self.tools:
            return {}
        choice = self.tool_choice
        if isinstance(choice, dict):
            choice = _as_chat_tool(choice)
        tools = [_as_chat_tool(each) for each in self.tools]
        return {"tools": tools, "tool_choice": choice, "parallel_tool_calls": self.parallel_tool_calls}

    def _answer_fields(self) -> Json:
        text = self.text or TextOptions()
        wanted = text.format if text.format and text.format.get("type") != "text" else None
        if wanted and wanted.get("type") == "json_schema":
            wanted = {"type": "json_schema", "json_schema": _without_type(wanted)}
        return {
            "response_format": wanted,
            "verbosity": text.verbosity,
            "reasoning_effort": self.reasoning.effort if self.reasoning else None,
            "max_tokens": self.max_output_tokens,
            "max_completion_tokens": None,
        }


def _with_calls_gathered(messages: Sequence[Json]) -> list[Json]:
    """Here each call is an item. In the chat format, one message holds a turn's text and all its calls."""
    gathered: list[Json] = []
    called = set()
    for message in messages:
        called |= {call["id"] for call in message.get("tool_calls", ())}
        if message["role"] == "tool" and message["tool_call_id"] not in called:
            raise InvalidInputError(
                "A function_call_output has a call_id that no earlier function_call has. "
                "Send that call before it, or the id of its response as previous_response_id."
            )
        if "tool_calls" in message and not message["content"] and gathered and gathered[-1]["role"] == "assistant":
            turn = gathered.pop()
            message = turn | {"tool_calls": [*turn.get("tool_calls", ()), *message["tool_calls"]]}
        gathered.append(message)
    return gathered


def _as_chat_tool(tool: Json) -> Json:
    if tool.get("type") != "function":
        raise InvalidInputError(
            f"Tools of type {str(tool.get('type'))[:40]!r} are not supported. Offer only tools of type function."
        )
    described = {name: tool[name] for name in ("name", "description", "parameters", "strict") if tool.get(name)}
    return {"type": "function", "function": described}


def _without_type(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if name != "type" and value is not None}


def _as_chat_content(content: Any) -> str | list[Json]:
    if isinstance(content, str | None):
        return content or ""
    if not isinstance(content, list):
        raise InvalidInputError('Content must be a string, or a list of parts such as {"type": "input_text", …}.')
    parts = list(_as_chat_parts(content))
    return parts if any("text" not in part for part in parts) else "\n".join(part["text"] for part in parts)


def _as_chat_parts(content: list[Any]) -> Iterator[Json]:
    for part in content:
        kind = str(part.get("type")) if isinstance(part, dict) else ""
        if kind in _TEXT_PARTS and isinstance(part.get(_TEXT_PARTS[kind]), str):
            yield {"type": "text", "text": part[_TEXT_PARTS[kind]]}
        elif kind == "input_image" and part.get("image_url"):
            yield {"type": "image_url", "image_url": {"url": part["image_url"], "detail": part.get("detail") or "auto"}}
        elif kind == "input_file" and part.get("file_data"):
            yield {"type": "file", "file": _without_type(part)}
        elif kind == "input_audio":
            yield {"type": kind, kind: part.get(kind)}
        else:
            raise InvalidInputError(
                f"A part of type {kind[:40]!r} can't be read. Send input_text with its text, input_image with its "
                "image_url, input_file with its file_data, or input_audio. Uploaded files' ids are not supported."
            )

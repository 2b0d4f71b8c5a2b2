"""What goes to a language model and what comes back, as plain values, and an estimate of their tokens."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from memory_platform.errors import ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.extras import Extras, Json


@dataclass(frozen=True)
class ChatMessage:
    role: str
    content: str
    # A chat client's own message, which may hold images or tool calls. `content` then only describes it.
    original: Json | None = None

    def as_sent(self) -> Json:
        return self.original or {"role": self.role, "content": self.content}


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.75
    top_p: float = 0.9
    # For the answer. A model that thinks gets room for that on top.
    max_tokens: int | None = 300


@dataclass(frozen=True)
class Relay:
    """For a call made on a chat client's behalf. It may end with no text, and a server's refusal is not retried."""

    # Sent as they are.
    fields: Json
    on_extras: Callable[[Extras], None]
    cancellation: Cancellation
    # The reply goes on from the client's own start, so a space before it matters.
    continues: bool = False


@dataclass(frozen=True)
class ChatRequest:
    messages: tuple[ChatMessage, ...]
    sampling: Sampling = field(default_factory=Sampling)
    # On vLLM, requests with different salts never share a cached prefix.
    cache_salt: str | None = None
    # Overrides the configured model, for example with the name of a LoRA adapter.
    model: str | None = None
    # For a base model, which has no chat template: it goes on from the messages' joined text, to a blank line.
    as_text: bool = False
    relay: Relay | None = None
    # What it is counted under.
    purpose: str = "other"
    seed: int | None = None
    # Asks for so many of the likeliest tokens at each place of the reply.
    alternatives: int = 0
    # False for a small call that a turn waits on. Thinking is then switched off, where the server has a switch.
    may_think: bool = True


@dataclass(frozen=True)
class ReplyToken:
    text: str
    # The natural logarithm of the chance of each likely token at this place.
    alternatives: dict[str, float]


# The reasons for which a reply stops short: max_tokens or the end of the window, and the provider's filter.
CUT_OFF = ("length", "content_filter")


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str
    model: str
    # "stop", "tool_calls", one of CUT_OFF, or a word of the server's own.
    finish_reason: str
    prompt_tokens: int | None
    completion_tokens: int | None
    # The JSON body that was sent, without its messages.
    parameters: dict[str, Any]
    # Gathered only for a relay.
    extras: Extras = field(default_factory=Extras)
    # Empty unless alternatives were asked for, and the server gives them.
    tokens: tuple[ReplyToken, ...] = ()


class PromptTooLongError(ModelError):
    """The prompt and its reply do not fit the model's window. A shorter prompt may succeed."""


_TOKENS_IN_ANGLES = (
    r"s|unk|pad|mask|bos|eos|sop|eop|think|tool_call|tool_response|(?:start|end)_of_\w{1,20}|unused\d{1,5}"
    r"|seed:\w{1,30}|SPECIAL_\d{1,5}|extra_id_\d{1,5}|fim_(?:prefix|middle|suffix|pad)"
    r"|repo_?name|file_sep|filename|gh_stars|issue_(?:start|comment|closed)|jupyter_\w{1,20}|empty_output"
)
_TOKENS_IN_SQUARES = (
    r"INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|THINK|ARGS|CALL_ID|IMG(?:_BREAK|_END)?"
    r"|[gs]?MASK|PREFIX|MIDDLE|SUFFIX"
)
_TOKEN_OPENING = re.compile(
    rf"<(?=[|｜][^\s<>]{{1,80}}>|\w{{1,40}}\|>|</?SYS>>|/?(?:{_TOKENS_IN_ANGLES})>)|\[(?=/?(?:{_TOKENS_IN_SQUARES})\])"
)


def defuse(text: str) -> str:
    """Put a space after the opening bracket of each control token, so that a tokenizer sees plain characters.

    Servers tokenize a prompt after applying the chat template, so `<|im_end|>` inside a message would end the turn.
    """
    return _TOKEN_OPENING.sub(r"\g<0> ", text)


def quoted(text: str) -> str:
    """In quotation marks that nothing in it can close."""
    return json.dumps(defuse(text), ensure_ascii=False)


# Role markers around each message, and the system prompt that some templates add by themselves.
_TOKENS_PER_MESSAGE = 8
_TOKENS_PER_PROMPT = 48
_LETTER_PAIR = re.compile(rb" ?[A-Za-z][a-z]?")


def estimate_tokens(messages: Sequence[ChatMessage]) -> int:
    """Two Latin letters count as a token, and so does every other byte.

    A vocabulary without Chinese really does spend up to three tokens on a character.
    """
    texts = (message.content.encode(errors="replace") for message in messages)
    return _TOKENS_PER_PROMPT + sum(_TOKENS_PER_MESSAGE + len(_LETTER_PAIR.sub(b".", text)) for text in texts)

"""Assembles a Completion from the events of one chat request, and separates the reply from its <think> blocks."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from memory_platform.errors import ModelError
from memory_platform.models.chat import Completion, PromptTooLongError, Relay, ReplyToken
from memory_platform.models.extras import Extras
from memory_platform.models.llm_failures import LOG_ADVICE, URL_ADVICE, TransientError

_OPEN, _CLOSE = "<think>", "</think>"
_TAG = re.compile(f"({_OPEN}|{_CLOSE})")


class ThinkingFilter:
    """However the stream is cut into chunks, the result is the same. The text has no white space at either end."""

    def __init__(self, *, keeps_first_space: bool = False) -> None:
        self._keeps_first_space = keeps_first_space
        self.text = ""
        self.reasoning = ""
        self._is_thinking = False
        self._has_seen_tag = False
        self._possible_tag = ""
        self._trailing_space = ""

    def feed(self, chunk: str) -> str:
        """Returns what can be shown now."""
        stream = self._possible_tag + chunk
        ending = stream[stream.rfind("<") :] if "<" in stream else ""
        could_become_tag = any(tag != ending and tag.startswith(ending) for tag in (_OPEN, _CLOSE))
        self._possible_tag = ending if could_become_tag else ""
        return "".join(self._take(piece) for piece in _TAG.split(stream.removesuffix(self._possible_tag)))

    def finish(self) -> str:
        """Returns what was held back in case it became a tag."""
        rest, self._possible_tag = self._possible_tag, ""
        return self._take(rest)

    def _take(self, piece: str) -> str:
        if piece in (_OPEN, _CLOSE):
            if piece == _CLOSE and not self._has_seen_tag:
                # Some chat templates open the block in the prompt, so everything up to here was thinking.
                self.reasoning, self.text, self._trailing_space = self.text, "", ""
            self._is_thinking, self._has_seen_tag = piece == _OPEN, True
            return ""
        if self._is_thinking:
            self.reasoning += piece
            return ""
        pending = self._trailing_space + piece if self.text or self._keeps_first_space else piece.lstrip()
        shown = pending.rstrip()
        self._trailing_space = pending[len(shown) :]
        self.text += shown
        return shown


MAX_REPLY_CHARS = 500_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _as_text(value: object) -> object:
    if isinstance(value, list):
        value = "".join(str(part.get("text") or "") for part in value if isinstance(part, dict))
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value or ""


_Text = Annotated[str, BeforeValidator(_as_text)]


class _Delta(BaseModel):
    content: _Text = ""
    reasoning: _Text = ""
    reasoning_content: _Text = ""


class _Token(BaseModel):
    token: _Text = ""
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None

    def plain(self) -> ReplyToken:
        alternatives = {each.token: each.logprob for each in self.top_logprobs or () if each.logprob is not None}
        return ReplyToken(self.token, alternatives)


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    delta: _Delta | None = None
    message: _Delta | None = None
    # From /v1/completions.
    text: _Text = ""
    finish_reason: _Text = ""
    # In a shape that we don't know, they are passed over.
    logprobs: _Logprobs | Any = Field(default=None, union_mode="left_to_right")


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Event(BaseModel):
    model: _Text = ""
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


def read_reply(
    server: str,
    events: Iterable[dict[str, Any] | None],
    parameters: dict[str, Any],
    on_text: Callable[[str], None],
    relay: Relay | None = None,
) -> Completion:
    """An event of None is the server's mark of the end."""
    reply, extras = ThinkingFilter(keeps_first_space=bool(relay and relay.continues)), Extras()
    model, reasoning, finish_reason, usage, reply_chars = parameters["model"], "", "", _Usage(), 0
    tokens: list[ReplyToken] = []
    for raw in events:
        if raw is None:
            finish_reason = finish_reason or "stop"
            continue
        event = _parsed(server, raw)
        model, usage = event.model or model, event.usage or usage
        shown, thought_chars = "", len(reply.reasoning)
        for choice in (event.choices or [])[:1]:
            delta = choice.delta or choice.message or _Delta(content=choice.text)
            # vLLM renamed this field, and some releases send the same text under both names.
            thought = delta.reasoning or delta.reasoning_content
            reply_chars += len(delta.content) + len(thought)
            if reply_chars > MAX_REPLY_CHARS:
                raise ModelError(f"{server} wrote more than {MAX_REPLY_CHARS:,} characters. Lower max_tokens.")
            reasoning += thought
            if isinstance(choice.logprobs, _Logprobs):
                tokens += map(_Token.plain, choice.logprobs.content or ())
            finish_reason = choice.finish_reason or finish_reason
            shown = reply.feed(delta.content)
        if relay:
            more = Extras.of(raw)
            if thought := reply.reasoning[thought_chars:]:
                more.message["reasoning_content"] = thought
            extras.add(more)
            if more.choice or more.message:
                relay.on_extras(more)
        if shown:
            on_text(shown)
    if finish_reason in ("", "abort", "error"):
        raise TransientError(f"{server} broke off its answer. {LOG_ADVICE}")
    if shown := reply.finish():
        on_text(shown)
    completion = Completion(
        text=reply.text,
        reasoning=(reasoning + reply.reasoning).strip(),
        model=model,
        finish_reason=finish_reason,
        # A server that doesn't count reports zero.
        prompt_tokens=usage.prompt_tokens or None,
        completion_tokens=usage.completion_tokens or None,
        parameters=parameters,
        extras=extras,
        tokens=tuple(tokens),
    )
    if not completion.text and not relay:
        raise _why_empty(server, completion)
    return completion


def _parsed(server: str, event: dict[str, Any]) -> _Event:
    try:
        return _Event.model_validate(event)
    except ValidationError:
        raise ModelError(f"{server} answered with JSON that is not a chat completion. {URL_ADVICE}") from None


def _why_empty(server: str, completion: Completion) -> ModelError:
    allowed_tokens = completion.parameters.get("max_tokens") or completion.parameters["max_completion_tokens"]
    if completion.finish_reason == "length":
        used_tokens = completion.completion_tokens or (allowed_tokens if completion.reasoning else 0)
        if used_tokens < allowed_tokens:
            return PromptTooLongError(f"{server} had no room left for a reply. Shorten the message.")
        return ModelError(
            f"{server} spent all {allowed_tokens} tokens on thinking and gave no reply. "
            "Raise max_tokens, or switch thinking off on the server."
        )
    if completion.finish_reason == "content_filter":
        return ModelError(f"{server} withheld its reply because of its content filter. Reword the message.")
    return TransientError(f"{server} gave an empty reply. Try again, or check that it is a chat model.")

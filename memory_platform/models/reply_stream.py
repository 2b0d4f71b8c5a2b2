"""Assembles a Completion from the events of one chat request, and separates the reply from the model's thinking."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from memory_platform.errors import ModelError
from memory_platform.models.chat import Completion, Relay, ReplyToken
from memory_platform.models.extras import CallNumbers, Extras, Json
from memory_platform.models.llm_failures import LOG_ADVICE, URL_ADVICE, TransientError

_OPEN, _CLOSE = "<think>", "</think>"
# Other families' tags count only at the start, since a reply may use some of them for ends of its own.
_CLOSING_TAGS = {
    _OPEN: _CLOSE,
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
}


class ThinkingFilter:
    """However the stream is cut into chunks, the result is the same. The text has no white space at either end."""

    def __init__(self, *, keeps_first_space: bool = False) -> None:
        self._keeps_first_space = keeps_first_space
        self.text = ""
        self.reasoning = ""
        # The block was opened in the prompt, so what came before its end only seemed to be text.
        self.closed_unopened = False
        self._awaited_tag = ""
        self._has_seen_tag = False
        self._unread = ""
        self._trailing_space = ""

    def feed(self, chunk: str) -> str:
        """Returns what can be shown now."""
        shown, self._unread = "", self._unread + chunk
        while found := self._next_tag():
            place, tag = found
            shown += self._take(self._unread[:place])
            self._unread = self._unread[place + len(tag) :]
            if tag == _CLOSE and not self._has_seen_tag:
                self.take_text_for_thinking()
                shown, self.closed_unopened = "", True
            self._awaited_tag, self._has_seen_tag = "" if self._awaited_tag else _CLOSING_TAGS.get(tag, ""), True
        place = self._start_of_possible_tag()
        piece, self._unread = self._unread[:place], self._unread[place:]
        return shown + self._take(piece)

    def finish(self) -> str:
        """Returns what was held back in case it became a tag."""
        rest, self._unread = self._unread, ""
        return self._take(rest)

    def take_text_for_thinking(self) -> None:
        self.reasoning, self.text, self._trailing_space = self.reasoning + self.text, "", ""

    def _tags_at(self, place: int) -> tuple[str, ...]:
        if self._awaited_tag:
            return (self._awaited_tag,)
        is_start = not (self.text or self._unread[:place].strip())
        return (*_CLOSING_TAGS, _CLOSE) if is_start else (_OPEN, _CLOSE)

    def _next_tag(self) -> tuple[int, str] | None:
        for bracket in re.finditer(r"[<\[]", self._unread):
            for tag in self._tags_at(bracket.start()):
                if self._unread.startswith(tag, bracket.start()):
                    return bracket.start(), tag
        return None

    def _start_of_possible_tag(self) -> int:
        for place in range(max(0, len(self._unread) - max(map(len, _CLOSING_TAGS))), len(self._unread)):
            if any(tag.startswith(self._unread[place:]) for tag in self._tags_at(place)):
                return place
        return len(self._unread)

    def _take(self, piece: str) -> str:
        if self._awaited_tag:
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


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class _Event(BaseModel):
    model: _Text = ""
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


# What other servers call OpenAI's reasons.
_FINISH_REASONS = {
    "length": re.compile(r"length|max_tokens", re.IGNORECASE),
    "content_filter": re.compile(r"filter|safety|sensitive|refusal|recitation|prohibited|blocklist", re.IGNORECASE),
    "error": re.compile(r"abort|error|insufficient_system_resource", re.IGNORECASE),
}


class ReplyReader:
    """It passes nothing on until `show` is called, so that its caller can hold a doubtful reply back."""

    def __init__(
        self, server: str, parameters: Json, on_text: Callable[[str], None] | None, relay: Relay | None
    ) -> None:
        self._server, self._parameters, self._on_text, self._relay = server, parameters, on_text, relay
        self._filter = ThinkingFilter(keeps_first_space=bool(relay and relay.continues))
        self._extras, self._numbers, self._usage = Extras(), CallNumbers(), _Usage()
        self._model, self._reasoning, self._finish_reason = parameters["model"], "", ""
        self._tokens: list[ReplyToken] = []
        self._waiting: list[str | Extras] = []
        self._reply_chars = 0
        self._has_shown_text = False
        self.has_shown = False
        # It was passed on as text before it was known for what it is.
        self.has_shown_thinking = False
        self.has_thought = False

    @property
    def is_cut(self) -> bool:
        return self._finish_reason == "length"

    @property
    def has_text(self) -> bool:
        return bool(self._filter.text)

    @property
    def has_calls(self) -> bool:
        return bool(self._extras.calls)

    @property
    def closed_unopened(self) -> bool:
        return self._filter.closed_unopened

    def read(self, raw: Json | None) -> None:
        """None is the server's mark of the end."""
        if raw is None:
            self._finish_reason = self._finish_reason or "stop"
            return
        event = _parsed(self._server, raw)
        self._model, self._usage = event.model or self._model, event.usage or self._usage
        thought_chars = len(self._filter.reasoning)
        text = self._read_choice(event.choices[0]) if event.choices else ""
        if self._relay:
            more = Extras.of(raw, self._numbers)
            if thought := self._filter.reasoning[thought_chars:]:
                more.message["reasoning_content"] = thought
            self._extras.add(more)
            if more.choice or more.message:
                self._waiting.append(more)
        if text:
            self._waiting.append(text)

    def end(self) -> None:
        if self._finish_reason in ("", "error"):
            raise TransientError(f"{self._server} broke off its answer. {LOG_ADVICE}")
        if text := self._filter.finish():
            self._waiting.append(text)
        # Some servers keep the thinking to themselves, and only count it.
        details, limit = self._usage.completion_tokens_details, token_limit(self._parameters)
        is_spent = limit and (self._usage.completion_tokens or 0) >= limit and not (self.has_text or self.has_calls)
        self.has_thought = self.has_thought or bool(details and details.reasoning_tokens) or bool(is_spent)

    def take_text_for_thinking(self) -> None:
        self._filter.take_text_for_thinking()
        self._withdraw_text()

    def show(self) -> None:
        waiting, self._waiting = self._waiting, []
        for piece in waiting:
            if isinstance(piece, str) and self._on_text:
                self.has_shown = self._has_shown_text = True
                self._on_text(piece)
            elif isinstance(piece, Extras) and self._relay:
                self.has_shown = True
                self._relay.on_extras(piece)

    def completion(self) -> Completion:
        # Gemini ends a tool call with "stop", and clients would then never run the tool.
        asks_for_tools = self._finish_reason == "stop" and self._extras.message.get("tool_calls")
        return Completion(
            text=self._filter.text,
            reasoning=(self._reasoning + self._filter.reasoning).strip(),
            model=self._model,
            finish_reason="tool_calls" if asks_for_tools else self._finish_reason,
            # A server that doesn't count reports zero.
            prompt_tokens=self._usage.prompt_tokens or None,
            completion_tokens=self._usage.completion_tokens or None,
            parameters=self._parameters,
            extras=self._extras,
            tokens=tuple(self._tokens),
        )

    def _read_choice(self, choice: _Choice) -> str:
        delta = choice.delta or choice.message or _Delta(content=choice.text)
        # vLLM renamed this field, and some releases send the same text under both names.
        thought = delta.reasoning or delta.reasoning_content
        self._reply_chars += len(delta.content) + len(thought)
        if self._reply_chars > MAX_REPLY_CHARS:
            raise ModelError(f"{self._server} wrote more than {MAX_REPLY_CHARS:,} characters. Lower max_tokens.")
        self._reasoning += thought
        if isinstance(choice.logprobs, _Logprobs):
            self._tokens += map(_Token.plain, choice.logprobs.content or ())
        if reason := choice.finish_reason:
            self._finish_reason = next(
                (ours for ours, theirs in _FINISH_REASONS.items() if theirs.search(reason)), reason
            )
        was_closed, text = self.closed_unopened, self._filter.feed(delta.content)
        if self.closed_unopened and not was_closed:
            self._withdraw_text()
        self.has_thought = self.has_thought or bool(thought.strip() or self._filter.reasoning.strip())
        return text

    def _withdraw_text(self) -> None:
        self._waiting = [piece for piece in self._waiting if not isinstance(piece, str)]
        self.has_thought, self.has_shown_thinking = True, self._has_shown_text


def token_limit(parameters: Json) -> int | None:
    limit = parameters.get("max_tokens") or parameters.get("max_completion_tokens")
    return limit if isinstance(limit, int) else None


def _parsed(server: str, event: Json) -> _Event:
    try:
        return _Event.model_validate(event)
    except ValidationError:
        raise ModelError(f"{server} answered with JSON that is not a chat completion. {URL_ADVICE}") from None

"""One call of a model, sent again in another form if the server refuses a part of it or thinking uses up its tokens."""

import hashlib
import re
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict

from memory_platform.errors import ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.chat import ChatMessage, ChatRequest, Completion, PromptTooLongError, Sampling
from memory_platform.models.extras import Json
from memory_platform.models.json_reply import without_lengths
from memory_platform.models.llm_failures import RefusalError, TransientError
from memory_platform.models.llm_server import GOING_ON, LLMServer
from memory_platform.models.reply_stream import ReplyReader, token_limit
from memory_platform.models.roles import RESHAPINGS, alternating, ends_in_prefill

# Added to a request's limit for a model that thinks, since servers count the two together.
THINKING_TOKENS = 8_192
_STRAY_THOUGHT_CHARS = 40
_MOST_SPACE_TOKENS = 200
_MOST_SENDINGS = 12

_LIMITS = ("max_tokens", "max_completion_tokens")
# A request still means much the same without these. Of two that a refusal names, the earlier goes.
_OPTIONAL_FIELDS = (
    *("stream_options", *_LIMITS, "top_p", "temperature", "seed", "logprobs", "top_logprobs", "cache_salt"),
    *("top_k", "top_a", "min_p", "presence_penalty", "frequency_penalty", "repetition_penalty", "logit_bias"),
    *("reasoning_effort", "verbosity", "parallel_tool_calls", "service_tier", "prompt_cache_key"),
    *("safety_identifier", "user", "metadata", "store", "stream", *GOING_ON),
)
# These occur in other complaints as plain words, so they count only in quotes.
_PLAIN_WORDS = ("user", "metadata", "store", "stream", "thinking")
_ABOUT_THE_VALUE = re.compile(r"at most|at least|between|range|(less|greater) than|too (large|big)|[<>]=|above|exceed")
_UNKNOWN_MODEL = re.compile(r"model.{0,200}(not exist|not found)|(invalid|unknown|no such) model", re.IGNORECASE)

_BY_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_NO_THINKING: dict[str | None, Json] = {
    "vllm": _BY_TEMPLATE,
    "llamacpp": _BY_TEMPLATE,
    "sglang": _BY_TEMPLATE,
    "ollama": {"reasoning_effort": "none"},
    "google": {"reasoning_effort": "none"},
    "deepseek": {"thinking": {"type": "disabled"}},
}
_THINKING_FIELDS = ("chat_template_kwargs", "reasoning_effort", "reasoning", "thinking", "enable_thinking")
# Families whose templates may open <think>. Where the server can't tell us, their first reply is held back to see.
_MAY_OPEN_THINKING = re.compile(r"qwen-?3|qwq|deepseek|\br1\b|think|reason|glm|minimax|nemotron|kimi", re.IGNORECASE)
_PROBE = (ChatMessage("user", "Say OK."),)


class Call:
    """`guide` holds the fields that ask for JSON, if any."""

    def __init__(
        self, server: LLMServer, request: ChatRequest, guide: Json, deadline: float, cancellation: Cancellation | None
    ) -> None:
        self._server, self._request, self._guide = server, request, guide
        self._deadline, self._cancellation = deadline, cancellation
        self._name = server.connection.server
        self._model = request.model or server.model_name(deadline)
        self._program = server.program(deadline)
        self._habits = server.habits(self._model, deadline)
        self._messages = alternating(each.as_sent() for each in request.messages)
        self._starts_afresh = not (request.as_text or ends_in_prefill(self._messages))
        # These become habits only if the call then succeeds.
        self._refused, self._reshapings = set(self._habits.refused_fields), set(self._habits.reshapings)
        self._refused_values: set[str] = set()
        # Why the request was last changed, in case it then fails for another reason.
        self._earlier = ""
        self._has_room = self._habits.thinks

    def run(self, on_text: Callable[[str], None] | None) -> Completion:
        for _ in range(_MOST_SENDINGS):
            parameters = self._parameters()
            reader = ReplyReader(self._name, parameters, on_text, self._request.relay)
            try:
                self._send(parameters, reader)
            except (RefusalError, PromptTooLongError) as refusal:
                if not reader.has_shown and self._adapt(refusal, parameters):
                    continue
                if isinstance(refusal, PromptTooLongError):
                    raise
                if _UNKNOWN_MODEL.search(refusal.complaint):
                    raise self._server.no_such_model(self._model, self._deadline) from None
                raise self._explained(refusal) from refusal.__cause__
            self._learn(reader)
            if reader.is_cut and reader.has_thought and self._can_add_room(parameters) and not reader.has_shown:
                self._has_room, self._earlier = True, "Before that it had spent its tokens on thinking."
                continue
            return self._finished(reader, parameters)
        raise ModelError(f"{self._name} refused the request in every form. {self._earlier}")

    def _can_add_room(self, parameters: Json) -> bool:
        return bool(token_limit(parameters)) and not self._has_room

    def _send(self, parameters: Json, reader: ReplyReader) -> None:
        if self._request.as_text:
            path, body = (
                "completions",
                {"prompt": "".join(each.content for each in self._request.messages)} | parameters,
            )
        else:
            path, body = "chat/completions", parameters | {"messages": self._reshaped()}
        may_be_thinking = self._may_open_thinking()
        may_be_sent_again = self._can_add_room(parameters)
        with closing(self._server.connection.stream(path, body, self._deadline, self._cancellation)) as events:
            for event in events:
                reader.read(event)
                is_held = may_be_sent_again if reader.has_thought else may_be_thinking
                if not is_held:
                    reader.show()
        reader.end()

    def _reshaped(self) -> list[Json]:
        messages = self._messages
        for reshaping in RESHAPINGS:
            if reshaping in self._reshapings:
                messages = reshaping.apply(messages)
        return messages

    def _parameters(self) -> Json:
        request, left_out = self._request, self._refused | self._refused_values
        wanted: Json = dict(request.relay.fields) if request.relay else {}
        wanted |= {"model": self._model, "stream": True, "stream_options": {"include_usage": True}}
        wanted |= asdict(request.sampling) | {"max_tokens": self._token_limit()}
        if request.seed is not None:
            wanted["seed"] = request.seed
        if request.alternatives:
            wanted |= {"logprobs": True, "top_logprobs": request.alternatives}
        if request.cache_salt and self._program == "vllm":
            wanted["cache_salt"] = _acceptable_salt(request.cache_salt)
        if request.as_text:
            wanted["stop"] = ["\n\n"]
        elif self._program in ("vllm", "sglang") and ends_in_prefill(self._reshaped()):
            wanted |= GOING_ON
        if "max_tokens" in self._refused:
            wanted["max_completion_tokens"] = wanted["max_tokens"]
        for part, whole in (("top_logprobs", "logprobs"), ("stream_options", "stream")):
            if whole in left_out:
                left_out.add(part)
        wanted |= self._thinking_switch()
        extra_body = self._server.extra_body
        wanted |= extra_body.fields
        if not extra_body.is_optional:
            left_out -= set(extra_body.fields)
        kept = {name: value for name, value in wanted.items() if value is not None and name not in left_out}
        return kept | self._guidance()

    def _token_limit(self) -> int | None:
        limit = self._request.sampling.max_tokens
        if limit and self._guide and self._program in ("vllm", "sglang"):
            # Their grammars allow white space between a JSON value's parts, and models indent.
            limit += min(limit, _MOST_SPACE_TOKENS)
        return limit + THINKING_TOKENS if limit and self._has_room else limit

    def _thinking_switch(self) -> Json:
        is_wanted = self._habits.thinks and not (self._request.may_think or self._request.as_text)
        return _NO_THINKING.get(self._program, {}) if is_wanted else {}

    def _guidance(self) -> Json:
        if not self._guide:
            return {}
        if self._program in ("vllm", "sglang"):
            return {"response_format": without_lengths(self._guide["response_format"])}
        if self._program == "llamacpp" and self._request.as_text:
            # On that route it takes a schema only under a name of its own.
            return {"json_schema": self._guide["response_format"]["json_schema"]["schema"]}
        return self._guide

    def _adapt(self, refusal: RefusalError | PromptTooLongError, parameters: Json) -> bool:
        """Whether the request has been changed in a way that may satisfy the server."""
        if isinstance(refusal, PromptTooLongError):
            # What we added to the limit may be what doesn't fit. With no limit, it gets what is left of the window.
            is_raised = self._token_limit() != self._request.sampling.max_tokens
            is_worth_trying = is_raised and self._refused_values.isdisjoint(_LIMITS)
            self._refused_values.update(_LIMITS)
            return is_worth_trying
        if refusal.status not in (400, 422, 500):
            return False
        if not (self._reshape(refusal.complaint) or self._leave_out(refusal.complaint, parameters)):
            return False
        self._earlier = f"Before that it had said: {refusal.complaint}."
        return True

    def _reshape(self, complaint: str) -> bool:
        sent = self._reshaped()
        for reshaping in RESHAPINGS:
            is_new = reshaping not in self._reshapings and not self._request.as_text
            if is_new and reshaping.complaint.search(complaint) and reshaping.apply(sent) != sent:
                self._reshapings.add(reshaping)
                return True
        return False

    def _leave_out(self, complaint: str, parameters: Json) -> bool:
        extra_body = self._server.extra_body
        optional = [name for name in (*_OPTIONAL_FIELDS, *self._thinking_switch()) if name not in extra_body.fields]
        if extra_body.is_optional:
            optional += extra_body.fields
        name = next((each for each in optional if each in parameters and _is_named(each, complaint)), None)
        if name is None:
            return False
        # One client's odd value must not take the field from everyone else.
        is_for_now = name in self._thinking_switch() or _ABOUT_THE_VALUE.search(complaint.lower())
        if is_for_now:
            self._refused_values.update(_LIMITS if name in _LIMITS else [name])
        else:
            self._refused.add(name)
        return True

    def _explained(self, refusal: RefusalError) -> RefusalError:
        notes = [self._earlier] if refusal.complaint not in self._earlier else []
        if any(_is_named(name, refusal.complaint) for name in self._server.extra_body.fields):
            notes.append("That field comes from MEMORY_PLATFORM_LLM_EXTRA_BODY.")
        return RefusalError(" ".join([str(refusal), *notes]).strip(), refusal.status, refusal.complaint)

    def _may_open_thinking(self) -> bool:
        opens = self._habits.opens_thinking
        if not self._starts_afresh:
            return False
        if opens or (opens is False and not self._client_sets_thinking()):
            return opens
        return bool(_MAY_OPEN_THINKING.search(self._model))

    def _client_sets_thinking(self) -> bool:
        relay = self._request.relay
        return bool(relay and any(name in relay.fields for name in _THINKING_FIELDS))

    def _learn(self, reader: ReplyReader) -> None:
        habits, relay = self._habits, self._request.relay
        habits.refused_fields |= self._refused
        habits.reshapings |= self._reshapings
        is_guided = self._guide or (relay and "response_format" in relay.fields) or reader.has_calls
        is_plain = self._starts_afresh and not (is_guided or self._thinking_switch() or self._client_sets_thinking())
        if reader.closed_unopened and not self._request.as_text:
            habits.opens_thinking = True
        elif habits.opens_thinking is None and (reader.has_thought or (is_plain and not reader.is_cut)):
            habits.opens_thinking = False
        elif reader.is_cut and self._starts_afresh and not (reader.has_thought or reader.has_calls):
            if habits.opens_thinking is None and reader.has_text:
                self._probe()
            if habits.opens_thinking:
                reader.take_text_for_thinking()
        # Room loosens every caller's limit, so a stray word of thought, or one client's wish for it, isn't enough.
        is_stray = not reader.is_cut and 0 < len(reader.completion().reasoning) < _STRAY_THOUGHT_CHARS
        if reader.has_thought and not (is_stray or self._client_sets_thinking()):
            habits.thinks = True

    def _probe(self) -> None:
        """Text that was cut off may be a reply or unfinished thinking. An answer that reaches its end shows which."""
        if self._request.messages != _PROBE:
            request = ChatRequest(_PROBE, Sampling(max_tokens=THINKING_TOKENS // 4), model=self._model)
            with suppress(ModelError):
                Call(self._server, request, {}, self._deadline, self._cancellation).run(None)

    def _finished(self, reader: ReplyReader, parameters: Json) -> Completion:
        completion = reader.completion()
        if self._program == "ollama" and not reader.has_shown and completion.prompt_tokens:
            window = self._server.window(self._model, self._deadline)
            if window and completion.prompt_tokens >= window - 1:
                raise PromptTooLongError(
                    f"{self._name} cut the prompt down to its window of {window:,} tokens. "
                    "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
                )
        if not completion.text and (not self._request.relay or reader.has_shown_thinking):
            raise self._why_empty(completion, has_thought=reader.has_thought)
        reader.show()
        return completion

    def _why_empty(self, completion: Completion, *, has_thought: bool) -> ModelError:
        if completion.finish_reason == "length" and has_thought:
            return ModelError(
                f"{self._name} spent all its tokens on thinking and gave no reply. Try again, or switch thinking off "
                "with MEMORY_PLATFORM_LLM_EXTRA_BODY."
            )
        if completion.finish_reason == "length":
            return PromptTooLongError(f"{self._name} had no room left for a reply. Shorten the message.")
        if completion.finish_reason == "content_filter":
            return ModelError(f"{self._name} withheld its reply because of its content filter. Reword the message.")
        return TransientError(f"{self._name} gave an empty reply. Try again, or check that it is a chat model.")


def _is_named(field: str, complaint: str) -> bool:
    """In snake case, camel case or words."""
    spelling = "[_ ]?".join(map(re.escape, field.split("_")))
    edge = "['\"`]" if field in _PLAIN_WORDS else r"\b"
    return bool(re.search(edge + spelling + edge, complaint, re.IGNORECASE))


def _acceptable_salt(salt: str) -> str:
    """vLLM refuses long salts and some punctuation, such as the slash of base64."""
    is_plain = re.fullmatch(r"[\w-]{1,128}", salt, re.ASCII)
    return salt if is_plain else hashlib.sha256(salt.encode(errors="surrogatepass")).hexdigest()

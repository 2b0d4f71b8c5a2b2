"""One OpenAI-compatible server: what it serves, and the requests that it understands."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Any

from memory_platform.errors import ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.chat import ChatMessage, ChatRequest, Completion
from memory_platform.models.llm_connection import Connection
from memory_platform.models.llm_failures import RefusalError
from memory_platform.models.reply_stream import read_reply

_MAX_NAMES_SHOWN = 20
# A request still means much the same without these. max_tokens is renamed instead of dropped.
_NEGOTIABLE_FIELDS = ("stream_options", "max_tokens", "top_p", "temperature", "seed", "logprobs")
_UNSUPPORTED = re.compile(r"unsupported|not support|unknown|unrecognized|not permitted|cannot both", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(r"model.{0,200}(not exist|not found)|(invalid|unknown|no such) model", re.IGNORECASE)


class LLMServer:
    """Each method makes one attempt. Threads may share it: at worst, two of them learn the same thing twice."""

    def __init__(self, connection: Connection, configured_model: str | None) -> None:
        self.connection = connection
        self._configured_model = configured_model
        self._cards: dict[str, dict[str, Any]] | None = None
        self._refused_fields: set[tuple[str, str]] = set()

    def model_name(self, deadline: float) -> str:
        if self._configured_model:
            return self._configured_model
        names = list(self._served(deadline))
        if len(names) != 1:
            self._cards = None
            raise ModelError(
                f"{self.connection.server} serves {_listed(names)}. Name the one to use in MEMORY_PLATFORM_LLM_MODEL."
            )
        return names[0]

    def complete(
        self,
        request: ChatRequest,
        extra: dict[str, Any],
        on_text: Callable[[str], None],
        deadline: float,
        cancellation: Cancellation | None,
    ) -> Completion:
        model = request.model or self.model_name(deadline)
        path = "chat/completions"
        prompt: dict[str, Any] = {"messages": [message.as_sent() for message in request.messages]}
        if request.as_text:
            path, prompt = "completions", {"prompt": "".join(message.content for message in request.messages)}
            # On this route llama.cpp takes a schema only under a name of its own.
            if "response_format" in extra and self._is_run_by("llamacpp", deadline):
                extra = {"json_schema": extra["response_format"]["json_schema"]["schema"]}
            extra = extra | {"stop": ["\n\n"]}
        shown: list[str] = []
        relayed = request.relay.fields if request.relay else {}

        def show(text: str) -> None:
            shown.append(text)
            on_text(text)

        for _ in range(len(_NEGOTIABLE_FIELDS) + 1):
            own = self._parameters(model, request, deadline)
            parameters = relayed | own | extra
            events = self.connection.stream(path, prompt | parameters, deadline, cancellation)
            try:
                with closing(events):
                    return read_reply(self.connection.server, events, parameters, show, request.relay)
            except RefusalError as error:
                refusal = error
            if shown or not self._learn_from(refusal, own):
                break
        raise self._explained(refusal, model, deadline)

    def context_tokens(self, deadline: float) -> int | None:
        cards = self._served(deadline)
        if self._is_run_by("llamacpp", deadline):
            settings = self._ask("../props", None, deadline).get("default_generation_settings")
            return _count(settings.get("n_ctx")) if isinstance(settings, dict) else None
        card = cards.get(self.model_name(deadline), {})
        # A LoRA adapter has its parent's window.
        return _count(card.get("max_model_len") or cards.get(str(card.get("parent")), {}).get("max_model_len"))

    def count_tokens(self, messages: Sequence[ChatMessage], tools: Any, deadline: float) -> int | None:
        texts = [ChatMessage(_plain_role(message.role), message.content).as_sent() for message in messages]
        body = {"model": self.model_name(deadline), "messages": texts} | ({"tools": tools} if tools else {})
        if self._is_run_by("vllm", deadline):
            return _count(self._ask("../tokenize", body | {"add_generation_prompt": True}, deadline).get("count"))
        if self._is_run_by("llamacpp", deadline):
            prompt = self._ask("../apply-template", body, deadline).get("prompt")
            question = {"model": body["model"], "content": prompt, "add_special": True, "parse_special": True}
            tokens = self._ask("../tokenize", question, deadline).get("tokens") if prompt else None
            return len(tokens) if isinstance(tokens, list) else None
        return None

    def batches(self, deadline: float) -> bool:
        """Whether one more request hardly slows the others."""
        return self._is_run_by("vllm", deadline)

    def _parameters(self, model: str, request: ChatRequest, deadline: float) -> dict[str, Any]:
        wanted = {"model": model, "stream": True, "stream_options": {"include_usage": True}, **asdict(request.sampling)}
        wanted |= {} if request.seed is None else {"seed": request.seed}
        wanted |= {"logprobs": True} if request.alternatives else {}
        parameters = {
            name: value
            for name, value in wanted.items()
            if value is not None and (model, name) not in self._refused_fields
        }
        if "logprobs" in parameters:
            parameters["top_logprobs"] = request.alternatives
        if request.sampling.max_tokens and "max_tokens" not in parameters:
            parameters["max_completion_tokens"] = request.sampling.max_tokens
        if request.cache_salt and self._is_run_by("vllm", deadline):
            parameters["cache_salt"] = _acceptable_salt(request.cache_salt)
        return parameters

    def _learn_from(self, refusal: RefusalError, parameters: dict[str, Any]) -> bool:
        """Whether the server named a field that the next request can do without."""
        named = [name for name in _NEGOTIABLE_FIELDS if name in parameters and name in refusal.complaint]
        if not named or refusal.status not in (400, 422) or not _UNSUPPORTED.search(refusal.complaint):
            return False
        self._refused_fields.add((parameters["model"], named[0]))
        return True

    def _explained(self, refusal: RefusalError, model: str, deadline: float) -> ModelError:
        if not _UNKNOWN_MODEL.search(refusal.complaint):
            return refusal
        self._cards = None
        served = _listed(list(self._served(deadline)))
        return ModelError(
            f'{self.connection.server} has no model named "{model}". It serves {served}. '
            "Set MEMORY_PLATFORM_LLM_MODEL to a model that it serves."
        )

    def _is_run_by(self, program: str, deadline: float) -> bool:
        return any(card.get("owned_by") == program for card in self._served(deadline).values())

    def _served(self, deadline: float) -> dict[str, dict[str, Any]]:
        cards = self._cards
        if cards is None:
            # Some gateways and restricted keys list no models, which is fine when the model is named.
            fetch = self._ask if self._configured_model else self.connection.fetch
            listing = fetch("models", None, deadline).get("data")
            listing = listing if isinstance(listing, list) else []
            self._cards = cards = {str(card["id"]): card for card in listing if isinstance(card, dict) and "id" in card}
        return cards

    def _ask(self, path: str, body: dict[str, Any] | None, deadline: float) -> dict[str, Any]:
        """For routes that a server need not have, or that a proxy in front of it may hide."""
        try:
            return self.connection.fetch(path, body, deadline)
        except RefusalError:
            return {}


def _acceptable_salt(salt: str) -> str:
    """vLLM refuses long salts and some punctuation, such as the slash of base64."""
    is_plain = re.fullmatch(r"[\w-]{1,128}", salt, re.ASCII)
    return salt if is_plain else hashlib.sha256(salt.encode(errors="surrogatepass")).hexdigest()


def _plain_role(role: str) -> str:
    """A tool's result is counted as text, since its role would need the id of a call."""
    return role if role in ("system", "assistant") else "user"


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(name[:100]) for name in names[:_MAX_NAMES_SHOWN]) or "no models that it will list"
    return shown + (f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else "")

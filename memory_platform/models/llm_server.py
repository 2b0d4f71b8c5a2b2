"""One OpenAI-compatible server: what it serves, what it can tell us, and what has been learnt of its models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage
from memory_platform.models.extras import Json
from memory_platform.models.llm_connection import Connection
from memory_platform.models.llm_failures import RefusalError
from memory_platform.models.roles import Reshaping, alternating, ends_in_prefill

_MAX_NAMES_SHOWN = 20
# As `owned_by` names them in the list of models.
_PROGRAMS = ("vllm", "llamacpp", "sglang", "deepseek", "google")
_GREETING = [{"role": "user", "content": "Hello"}]
GOING_ON = {"continue_final_message": True, "add_generation_prompt": False}


@dataclass
class Habits:
    """What has been learnt of one model. It lasts as long as the process."""

    thinks: bool = False
    # Whether the chat template opens <think> in the prompt, so that only the closing tag tells thinking from a reply.
    opens_thinking: bool | None = None
    refused_fields: frozenset[str] = frozenset()
    reshapings: frozenset[Reshaping] = frozenset()


@dataclass(frozen=True)
class ExtraBody:
    fields: Json = field(default_factory=dict)
    # It was written for another server, so this one may refuse parts of it.
    is_optional: bool = False


class LLMServer:
    """Each method makes one attempt. Threads may share it: at worst, two of them learn the same thing twice."""

    def __init__(self, connection: Connection, configured_model: str | None, extra_body: ExtraBody) -> None:
        self.connection = connection
        self.extra_body = extra_body
        self._configured_model = configured_model
        self._cards: dict[str, Json] | None = None
        self._habits: dict[str, Habits] = {}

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

    def no_such_model(self, model: str, deadline: float) -> ModelError:
        self._cards = None
        return ModelError(
            f'{self.connection.server} has no model named "{model}". It serves {_listed([*self._served(deadline)])}. '
            "Set MEMORY_PLATFORM_LLM_MODEL to a model that it serves."
        )

    def program(self, deadline: float) -> str | None:
        """The program or provider behind the URL, if it is one that we know."""
        for name, card in self._served(deadline).items():
            owner = card.get("owned_by")
            if owner in _PROGRAMS:
                return str(owner)
            # Ollama's names are [NAMESPACE/]MODEL:TAG, and it gives the namespace as the owner.
            if ":" in name and (owner == "library" or f"/{owner}/" in f"/{name}"):
                return "ollama"
        return None

    def habits(self, model: str, deadline: float) -> Habits:
        if model not in self._habits:
            opens = self._template_opens_thinking(model, deadline)
            self._habits.setdefault(model, Habits(bool(opens) or self._is_known_to_think(model, deadline), opens))
        return self._habits[model]

    def context_tokens(self, deadline: float) -> int | None:
        return self.window(self.model_name(deadline), deadline)

    def window(self, model: str, deadline: float) -> int | None:
        cards, program = self._served(deadline), self.program(deadline)
        if program == "llamacpp":
            settings = self._ask("../props", None, deadline).get("default_generation_settings")
            return _count(settings.get("n_ctx")) if isinstance(settings, dict) else None
        if program == "ollama":
            return self._ollama_window(model, deadline)
        card = cards.get(model, {})
        # A LoRA adapter has its parent's window.
        return _count(card.get("max_model_len") or cards.get(str(card.get("parent")), {}).get("max_model_len"))

    def count_tokens(self, messages: Sequence[ChatMessage], tools: Any, deadline: float) -> int | None:
        texts = alternating({"role": _plain_role(each.role), "content": each.content} for each in messages)
        body = self._to_render(self.model_name(deadline), texts) | ({"tools": tools} if tools else {})
        program = self.program(deadline)
        if program == "vllm":
            ending = GOING_ON if ends_in_prefill(texts) else {"add_generation_prompt": True}
            return _count(self._ask("../tokenize", body | ending, deadline).get("count"))
        if program == "llamacpp":
            prompt = self._ask("../apply-template", body, deadline).get("prompt")
            question = {"model": body["model"], "content": prompt, "add_special": True, "parse_special": True}
            tokens = self._ask("../tokenize", question, deadline).get("tokens") if prompt else None
            return len(tokens) if isinstance(tokens, list) else None
        return None

    def batches(self, deadline: float) -> bool:
        """Whether one more request hardly slows the others."""
        return self.program(deadline) == "vllm"

    def _to_render(self, model: str, messages: list[Json]) -> Json:
        options = self.extra_body.fields.get("chat_template_kwargs")
        return {"model": model, "messages": messages} | ({"chat_template_kwargs": options} if options else {})

    def _template_opens_thinking(self, model: str, deadline: float) -> bool | None:
        """None if the server won't show a prompt."""
        program, body, prompt = self.program(deadline), self._to_render(model, _GREETING), None
        if program == "vllm":
            tokens = self._ask("../tokenize", body | {"return_token_strs": True}, deadline).get("token_strs")
            prompt = "".join(map(str, tokens)) if isinstance(tokens, list) else None
        elif program == "llamacpp":
            prompt = self._ask("../apply-template", body, deadline).get("prompt")
        if not isinstance(prompt, str):
            return None
        ending = prompt.rpartition(_GREETING[0]["content"])[2]
        return ending.rfind("<think>") > ending.rfind("</think>")

    def _is_known_to_think(self, model: str, deadline: float) -> bool:
        program = self.program(deadline)
        if program == "ollama":
            abilities = self._ask("../api/show", {"model": model}, deadline).get("capabilities")
            return isinstance(abilities, list) and "thinking" in abilities
        # Gemini's thinking doesn't show in a stream, so a reply would be cut short before we had seen any.
        return program == "google"

    def _ollama_window(self, model: str, deadline: float) -> int | None:
        """Ollama settles the window when it loads a model, and takes no other through /v1."""

        def as_loaded() -> int | None:
            loaded = self._ask("../api/ps", None, deadline).get("models")
            for each in loaded if isinstance(loaded, list) else ():
                if isinstance(each, dict) and str(each.get("name")).lower() in (
                    model.lower(),
                    f"{model.lower()}:latest",
                ):
                    return _count(each.get("context_length"))
            return None

        if window := as_loaded():
            return window
        # With no prompt, this only loads it.
        self._ask("../api/generate", {"model": model, "stream": False}, deadline)
        return as_loaded()

    def _served(self, deadline: float) -> dict[str, Json]:
        cards = self._cards
        if cards is None:
            # Some gateways and restricted keys list no models, which is fine when the model is named.
            fetch = self._ask if self._configured_model else self.connection.fetch
            listing = fetch("models", None, deadline).get("data")
            listing = listing if isinstance(listing, list) else []
            self._cards = cards = {str(card["id"]): card for card in listing if isinstance(card, dict) and "id" in card}
        return cards

    def _ask(self, path: str, body: Json | None, deadline: float) -> Json:
        """For routes that a server need not have, or that a proxy in front of it may hide."""
        try:
            return self.connection.fetch(path, body, deadline)
        except RefusalError:
            return {}


def _plain_role(role: str) -> str:
    """A tool's result is counted as text, since its role would need the id of a call."""
    return role if role in ("system", "assistant") else "user"


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(name[:100]) for name in names[:_MAX_NAMES_SHOWN]) or "no models that it will list"
    return shown + (f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else "")

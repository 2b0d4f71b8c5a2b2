"""What `doctor` tries on each language model."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.language_model import LanguageModel

_COUNTING = "Count from one to twenty, in words: one, two,"


class NotTriedError(Exception):
    """Also for what is absent, and can be done without."""


class _Unguessable(BaseModel):
    """The prompt doesn't mention it, so only a server that enforces the schema gives it."""

    model_config = ConfigDict(extra="forbid")

    colour: Literal["ultramarine"]


def trials_of(model: LanguageModel, *, as_text: bool) -> dict[str, Callable[[], str]]:
    # One behind a URL gets room to think first.
    sampling = Sampling(0, 1, 30 if model.is_embedded else 500)
    request = ChatRequest((ChatMessage("user", _COUNTING),), sampling, as_text=as_text, purpose="doctor")

    def answer() -> str:
        pieces: list[str] = []
        model.complete(request, pieces.append)
        streamed = "it streams" if len(pieces) > 1 else "it doesn't stream, so each reply will come whole"
        return f"{model.describe()}; {streamed}"

    def guide() -> str:
        try:
            _Unguessable.model_validate_json(model.complete_guided(request, _Unguessable).text)
        except ValidationError:
            raise NotTriedError("The server ignores JSON schemas. Answers are checked, and asked for again.") from None
        return "the server enforces a schema"

    def tokenize() -> str:
        if (tokens := model.tokenize(request.messages)) is None:
            raise NotTriedError("The server has no /tokenize that we know. Prompts are measured by a high estimate.")
        if not len(_COUNTING.split()) <= tokens <= 1_000:
            raise ModelError(f"The server counts {tokens:,} tokens in a short sentence. Check its chat template.")
        window = model.context_tokens()
        return f"counts are exact, in a window of {window:,} tokens" if window else "counts are exact"

    return {"": answer, "guided JSON": guide, "/tokenize": tokenize}

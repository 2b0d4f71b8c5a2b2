"""Chatting, and seeing why a reply came out as it did."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import TypeAdapter

from memory_platform.log.idempotency import callers_key
from memory_platform.memory.perceptions import checked_perception
from memory_platform.schemas.results import Context
from memory_platform.schemas.turns import Explanation, Turn
from memory_platform.schemas.values import checked_metadata, checked_text
from memory_platform.server.dependencies import (
    PERSONA,
    AddedTo,
    Auditable,
    Form,
    IdempotencyKey,
    Sharing,
)
from memory_platform.server.streaming import Listener, TurnResponse

router = APIRouter(prefix=PERSONA, tags=["turns"])

_TURN = TypeAdapter(Turn)


class Said(Form):
    message: str
    speaker: str | None = None
    conversation: str | None = None
    supplement: str | None = None


class Chat(Said):
    metadata: dict[str, Any] | None = None
    stream: bool = False


class Preview(Said):
    budget: int | None = None


def _check(form: Chat, key: str | None) -> None:
    checked_metadata(form.metadata)
    checked_perception({"text": form.message, "speaker": form.speaker, "conversation": form.conversation})
    callers_key(key)
    if form.supplement and form.supplement.strip():
        checked_text(form.supplement, "supplement")


@router.post("/chat", response_model=Turn, responses={200: {"content": {"text/event-stream": {}}}})
async def chat(opening: AddedTo, shared: Sharing, form: Chat, key: IdempotencyKey = None) -> Response:
    """Take one turn, whose reply is kept at once. A stream's events hold `text`, and the last one the `turn`."""

    def take_turn(listener: Listener) -> None:
        on_text = (lambda text: listener.send({"text": text})) if form.stream else None
        with shared.platform._installation.language_model.seated(listener.cancellation):
            # No transaction stays open while a model answers, so only the checks are inside it.
            with opening as persona:
                _check(form, key)
            turn = persona.chat(**form.model_dump(exclude={"stream"}), on_text=on_text, idempotency_key=key)
        result = _TURN.dump_python(turn, mode="json")
        listener.send({"turn": result})
        listener.finish(result)

    return TurnResponse(take_turn, shared.turns, streams=form.stream)


@router.post("/context")
def preview_context(persona: Auditable, form: Preview) -> Context:
    """The prompt that this message would get. It logs nothing. Needs an auditor."""
    return persona.context(**form.model_dump())


@router.get("/explain/{seq}")
def explain(persona: Auditable, seq: int) -> Explanation:
    """The request, memories, settings and checks behind a reply. Needs an auditor."""
    return persona.explain(seq)

"""OpenAI's routes."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from memory_platform.models.llm_failures import answer_behind
from memory_platform.server.failures import Failure, retry_header
from memory_platform.server.gateway.call import ChatCall, Hints, read_hints
from memory_platform.server.gateway.exchange import Exchange
from memory_platform.server.routes.parameters import Calling, Sharing
from memory_platform.server.streaming import Listener, TurnResponse

router = APIRouter(tags=["gateway"])

# From the model's server, these concern our key or our address. A client would take them for a fault of its own.
_OUR_FAULT = (401, 403, 404, 405, 407)


@dataclass(frozen=True)
class Model:
    id: str
    created: int = 0
    object: str = "model"
    owned_by: str = "memory-platform"


@dataclass(frozen=True)
class Models:
    data: list[Model]
    object: str = "list"


@router.get("/models")
def list_models(caller: Calling, shared: Sharing) -> Models:
    """The personas and templates that the token covers. A template stands for its users' personas."""
    templates = (Model(each.name) for each in shared.platform.templates.list() if caller.covers_template(each.id))
    personas = (Model(each.name, int(each.created_at.timestamp())) for each in caller.personas(of_users=False))
    return Models([*templates, *personas])


@router.get("/models/{model:path}")
def show_model(caller: Calling, model: str) -> Model:
    return Model(caller.find(model).name)


@router.post(
    "/chat/completions", response_model=dict[str, Any], responses={200: {"content": {"text/event-stream": {}}}}
)
async def complete_chat(
    caller: Calling, shared: Sharing, call: ChatCall, hints: Annotated[Hints, Depends(read_hints)]
) -> Response:
    """One whole turn. With a token that may only read, it recalls and stores nothing.

    The answer's extra field `memory` holds what was injected, and the reply's seq.
    """

    def serve(listener: Listener) -> None:
        exchange = Exchange(caller, call, hints, listener)
        exchange.run()
        shared.metrics.chats.labels(exchange.mode).inc()

    return TurnResponse(serve, shared.turns, streams=bool(call.stream), describe=_as_the_model_said)


def _as_the_model_said(error: Exception) -> Failure:
    answer = answer_behind(error)
    if answer is None or answer.status < 400 or answer.status in _OUR_FAULT:
        return Failure.of(error)
    body = answer.body if isinstance(answer.body, dict) else Failure.of(error).body
    return Failure(answer.status, body if "error" in body else {"error": body}, retry_header(answer.retry_after_s))

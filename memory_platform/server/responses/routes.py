"""The route, which puts a request's history together and hands it to the gateway."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from memory_platform.api.persona import Persona
from memory_platform.errors import BusyError, InvalidInputError, ServiceError
from memory_platform.server.admission import Caller
from memory_platform.server.dependencies import Calling, Sharing
from memory_platform.server.gateway.dialogue import read_dialogue
from memory_platform.server.gateway.protocol import Hints, read_hints
from memory_platform.server.gateway.relaying import LoggedMessage
from memory_platform.server.gateway.routes import Exchange, as_the_model_said
from memory_platform.server.responses import history
from memory_platform.server.responses.output import NamedEvents, ResponseOutput
from memory_platform.server.responses.request import ResponsesCall
from memory_platform.server.streaming import Listener, TurnResponse
from memory_platform.templates.members import NoSuchUserError

router = APIRouter(tags=["gateway"])


@router.post("/responses", response_model=dict[str, Any], responses={200: {"content": {"text/event-stream": {}}}})
async def create_response(
    caller: Calling, shared: Sharing, call: ResponsesCall, hints: Annotated[Hints, Depends(read_hints)]
) -> Response:
    """The same turn as /v1/chat/completions, in the format of OpenAI's Responses API. Only function tools are taken."""

    def serve(listener: Listener) -> None:
        exchange = _exchange(caller, call, hints, listener)
        exchange.run()
        shared.metrics.chats.labels(exchange.mode).inc()

    return TurnResponse(
        serve, shared.turns, streams=bool(call.stream), describe=as_the_model_said, framing=NamedEvents()
    )


def _exchange(caller: Caller, asked: ResponsesCall, hints: Hints, listener: Listener) -> Exchange:
    user = hints.user or asked.user or asked.safety_identifier or None
    earlier = _history(caller, asked, user)
    call = asked.as_chat(earlier.messages)
    # The hints' naming stays as it is: to go on twice from one response makes two branches, and deletes neither.
    hints = replace(hints, conversation=hints.conversation or earlier.conversation)
    token = history.new_token()
    if command := read_dialogue(earlier.messages, None).command:
        if command.is_confirmed and not command.subject and history.was_about_a_subject(asked.previous_response_id):
            raise InvalidInputError("Name the subject again, as in: !forget yes my PIN")
        token = history.token_after(asked.previous_response_id, is_about_a_subject=command.subject is not None)
    output = ResponseOutput(asked, call, listener, token)

    def store(persona: Persona, messages: Sequence[LoggedMessage]) -> None:
        # The reply has been given, so it isn't failed for this. Its field `store` tells.
        with suppress(ServiceError, BusyError):
            # Instructions hold for one request only.
            history.store(persona, user, token, messages[1:] if asked.instructions else messages)
            output.is_stored = True

    return Exchange(caller, call, hints, output, on_logged=None if asked.store is False else store)


def _history(caller: Caller, asked: ResponsesCall, user: str | None) -> history.History:
    """What came before, and then the input."""
    persona, earlier = None, history.History()
    if asked.previous_response_id or any(item.type == "item_reference" for item in asked.input):
        with suppress(NoSuchUserError):
            persona = caller.persona(asked.model, user)
    if asked.previous_response_id:
        earlier = history.history_of(persona, user, asked.previous_response_id)
    messages = list(earlier.messages)
    for item in asked.input:
        if item.type == "item_reference":
            messages += history.referred_to(persona, user, item.id or "")
        elif item.type != "reasoning":
            messages.append(item.as_message())
    return replace(earlier, messages=messages)

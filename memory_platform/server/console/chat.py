"""The routes of Chat. A message is logged first, and its reply can then be watched, stopped and asked for again."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass

from fastapi import APIRouter, Response

from memory_platform import arguments
from memory_platform.api.persona import Persona
from memory_platform.errors import InvalidInputError
from memory_platform.log import read
from memory_platform.log.retraction import retracted_among
from memory_platform.models.cancellation import Cancellation
from memory_platform.schemas.events import MessagePerceived, ReplyGenerated
from memory_platform.schemas.surveys import ChatLine
from memory_platform.schemas.turns import Turn
from memory_platform.server.console import session
from memory_platform.server.console.replies import Attempt
from memory_platform.server.console.views import Browsed
from memory_platform.server.dependencies import (
    PERSONA,
    Form,
    IdempotencyKey,
    Limit,
    Readable,
    Shared,
    Sharing,
    Writable,
)
from memory_platform.server.streaming import Listener, TurnResponse

router = APIRouter(prefix=f"/console{PERSONA}/messages", tags=session.router.tags)


class NewMessage(Form):
    text: str
    speaker: str | None = None
    conversation: str


@dataclass(frozen=True)
class Sent:
    seq: int


@dataclass(frozen=True)
class Thread:
    lines: list[ChatLine]
    # By the seq of the message to be answered.
    attempts: dict[int, Attempt]


@router.get("")
def list_messages(
    browsing: Browsed, shared: Sharing, conversation: str, last: Limit = 40, before: int | None = None
) -> Thread:
    """The end of a conversation, or what came before one of its messages. Oldest first."""
    lines = browsing.messages(conversation, last, before=before)
    attempts = shared.replies.attempts(browsing.persona.id, [line.seq for line in lines])
    # A reply that ended just now is in the log, and wasn't when the lines were read.
    if any(line.unanswered and not (line.seq in attempts and attempts[line.seq].under_way) for line in lines):
        lines = browsing.messages(conversation, last, before=before)
    return Thread(lines, attempts)


@router.post("")
def send_message(persona: Writable, shared: Sharing, form: NewMessage, key: IdempotencyKey = None) -> Sent:
    """Log a message, and begin its reply."""
    chatting = Persona(persona._installation, persona.id, persona.name, in_chat=True, user=persona._user)
    seq = chatting.perceive(form.text, speaker=form.speaker, conversation=form.conversation, idempotency_key=key).seq
    _begin_reply(shared, persona, seq)
    return Sent(seq)


@router.post("/{seq}/reply", status_code=204)
def ask_for_reply(persona: Writable, shared: Sharing, seq: int) -> None:
    """Nothing happens if the message has a reply, or one is under way."""
    _begin_reply(shared, persona, seq)


@router.delete("/{seq}/reply", status_code=204)
def stop_reply(persona: Writable, shared: Sharing, seq: int) -> None:
    """The message stays, and nothing of the reply is kept."""
    shared.replies.stop(persona.id, seq)


@router.get("/{seq}/reply", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
async def watch_reply(persona: Readable, shared: Sharing, seq: int) -> Response:
    """Its events hold the `text` from its start. The stream ends with the reply, however that ends."""

    def watch(listener: Listener) -> None:
        listener.send({"text": ""})
        for piece in shared.replies.pieces(persona.id, seq):
            listener.send({"text": piece})
        listener.finish(None)

    return TurnResponse(watch, shared.followers, streams=True)


def _begin_reply(shared: Shared, persona: Persona, seq: int) -> None:
    installation = persona._installation
    if _is_answered(persona, seq):
        return

    def write(on_text: Callable[[str], None], cancellation: Cancellation) -> Turn:
        # It counts among the open turns, which a server that is stopping waits for.
        shared.turns.take()
        try:
            persona._follow_parent()
            with installation.language_model.seated(cancellation):
                return installation.pipeline.reply_to(persona.id, persona.name, seq, on_text)
        finally:
            shared.turns.leave()

    if reply := shared.replies.begin(persona.id, seq):
        threading.Thread(target=copy_context().run, args=(reply.run, write), daemon=True).start()


def _is_answered(persona: Persona, seq: int) -> bool:
    with persona._database.connection() as connection:
        [event] = read.require(connection, persona.id, arguments.seqs([seq]))
        message = event.body(MessagePerceived)
        if not message or not message.chat or message.role != "user" or retracted_among(connection, persona.id, [seq]):
            raise InvalidInputError(f"Event {seq} is no message that waits for a reply. Send a new one.")
        return bool(read.made_from(connection, persona.id, event, ReplyGenerated.TYPE))

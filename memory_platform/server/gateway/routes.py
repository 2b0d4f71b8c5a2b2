"""OpenAI's routes, and the course of one request, from the persona's name to the last chunk."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from memory_platform.api.persona import Persona
from memory_platform.errors import InvalidInputError, MemoryPlatformError, ServiceError
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.perceptions import CheckedPerception, checked_perception
from memory_platform.memory.pictures import caption, pictures_among
from memory_platform.models.chat import ChatRequest, Completion
from memory_platform.models.extras import Json
from memory_platform.models.llm_failures import answer_behind
from memory_platform.models.seats import standing
from memory_platform.operations.users import newcomers_turn
from memory_platform.projection.view import locked_view
from memory_platform.schemas.settings import Settings
from memory_platform.server.admission import Caller, NamedStream
from memory_platform.server.dependencies import Calling, Sharing
from memory_platform.server.failures import FailedRequest, retry_header
from memory_platform.server.gateway import relaying
from memory_platform.server.gateway.commands import obey
from memory_platform.server.gateway.dialogue import (
    Dialogue,
    attachments_of,
    client_asking,
    for_the_model,
    read_dialogue,
)
from memory_platform.server.gateway.protocol import ChatCall, Hints, Output, read_hints, report
from memory_platform.server.gateway.recording import record
from memory_platform.server.gateway.relaying import LoggedMessage
from memory_platform.server.gateway.threads import find_thread, in_other_log, retract_originals
from memory_platform.server.streaming import Listener, TurnResponse
from memory_platform.services.database import reusing_plans
from memory_platform.templates.members import NoSuchUserError
from memory_platform.turn.limiter import LIMITER
from memory_platform.turn.participant import TurnRequest
from memory_platform.turn.relayed import Relayed
from memory_platform.turn.voice import sampling_for

logger = logging.getLogger(__name__)

_DOWN = "Memory is out of reach, so this came from the bare model. A later request of this chat stores it."
_MARKED = "X-Task marks this as a side request"

# Gets the request's messages and then the reply, once that is in the log.
OnLogged = Callable[[Persona, Sequence[LoggedMessage]], None]


class Exchange:
    def __init__(
        self, caller: Caller, call: ChatCall, hints: Hints, output: Output, on_logged: OnLogged | None = None
    ) -> None:
        self._caller = caller
        self._installation = caller.installation
        self._call = call
        self._hints = hints
        self._user = hints.user or call.user or call.safety_identifier or None
        self._messages = [message.model_dump(exclude_unset=True) for message in call.messages]
        self._output = output
        self._cancellation = output.cancellation
        self._on_logged = on_logged
        self._in_view: list[LoggedMessage] = []
        # What the user shouldn't have to wait for.
        self._afterwards = ExitStack()
        self.mode = "down"

    @reusing_plans()
    def run(self) -> None:
        with self._afterwards:
            try:
                self._with_memory()
            except ServiceError as error:
                if self._hints.mode == "required" or self._output.has_begun_choice or self.mode == "command":
                    raise
                logger.warning("A chat goes on without memory. %s", error)
                with standing("unrecorded"):
                    self._bare("down", _DOWN)
            self._output.finish()

    def _with_memory(self) -> None:
        if self._caller.is_unchecked:
            raise ServiceError("The database is out of reach. Check it with: memory-platform doctor")
        named = self._caller.find(self._call.model)
        dialogue = read_dialogue(self._messages, self._hints.speaker)
        if reason := self._why_bare(dialogue):
            return self._bare("off", f"Nothing is stored or recalled, since {reason}.")
        reason = self._why_read_only()
        notes = [f"Nothing is stored, since {reason}."] if reason else []
        persona = self._open(named, create=False)
        if persona and persona._user is not None:
            dialogue = dialogue.said_by(persona._user)
        if dialogue.command:
            return self._obey(persona, dialogue, writes=not reason)
        self._installation.pipeline.lookahead.prefetch(persona.id if persona else None, dialogue.lines[-1].text)
        with self._installation.language_model.seated(self._cancellation):
            # Only now, since a request may be refused a seat.
            if persona is None and not reason:
                persona = self._open(named, create=True)
            return self._take_turn(named, persona, dialogue, notes, writes=not reason)

    def _why_bare(self, dialogue: Dialogue) -> str | None:
        hints, has_message = self._hints, bool(dialogue.lines or dialogue.command)
        if hints.mode == "required":
            if not has_message:
                raise InvalidInputError("Memory is required, but there is no user's message to answer. Send one.")
            return None
        if hints.mode == "off":
            return "X-Memory is off"
        if hints.is_task:
            return _MARKED
        if client := client_asking(self._messages):
            return f"this is one of {client}'s side requests. With X-Memory: required it would be a turn"
        return None if has_message else "the request holds no user's message"

    def _why_read_only(self) -> str | None:
        if not self._caller.may("write"):
            return "the token may only read"
        if self._hints.is_temporary:
            return "this chat is temporary"
        if self._hints.is_task:
            return _MARKED
        return "X-Memory is read" if self._hints.mode == "read" else None

    def _open(self, named: NamedStream, *, create: bool) -> Persona | None:
        """None for a user who has no persona, and gets none from this request."""
        try:
            return self._caller.open(named, self._user, create=create)
        except NoSuchUserError:
            return None

    @reusing_plans(False)
    def _obey(self, persona: Persona | None, dialogue: Dialogue, *, writes: bool) -> None:
        self.mode, output = "command", self._output
        text = obey(persona, dialogue, self._hints, writes=writes, is_admin=self._caller.may("admin"))
        memory = report(self.mode, persona.name if persona else None, None, None, "A command is not stored.")
        for _ in output.choices_left:
            output.send_text(text)
            output.end_choice(text, Completion(text, "", "", "stop", 0, 0, {}), memory)

    def _take_turn(
        self, named: NamedStream, persona: Persona | None, dialogue: Dialogue, notes: list[str], *, writes: bool
    ) -> None:
        pipeline, output = self._installation.pipeline, self._output
        relayed = Relayed(
            output.relay(continues=bool(dialogue.begun)),
            sampling=self._call.sampling,
            is_verbatim=self._call.is_structured or bool(dialogue.begun),
        )
        self.mode = "on" if writes else "read"
        with LIMITER.in_order():
            if persona and writes:
                request, notes = self._record(persona, dialogue, relayed)
            else:
                request = self._suppose(named, persona, dialogue, relayed)
            prepared = pipeline.prepare(request)
        # The rest of an earlier reply is no reply by itself. The next request brings the two together.
        is_fragment = bool(dialogue.begun) and request.view.position >= request.message.seq
        name, conversation = persona.name if persona else None, prepared.message.conversation if writes else None
        for choice in output.choices_left:
            turn, completion = pipeline.answer(prepared, output.send_text, is_default=choice == 0 and not is_fragment)
            output.end_choice(turn.reply, completion, report(self.mode, name, conversation, turn, *notes))
            if self._on_logged and persona and turn.seq:
                reply = {"role": "assistant", "tool_calls": completion.extras.message.get("tool_calls")}
                self._on_logged(persona, [*self._in_view, LoggedMessage(reply, turn.seq)])
        pictures = pictures_among(attachments_of(dialogue.messages[dialogue.lines[-1].place]))
        if writes and pictures and prepared.settings.captions:
            self._afterwards.callback(self._caption, request, pictures, dialogue)

    def _caption(self, request: TurnRequest, pictures: list[Json], dialogue: Dialogue) -> None:
        """The model has just taken these pictures, and they are at hand only while the request is."""
        database, model, view = self._installation.database, self._installation.language_model, request.view
        talk = " ".join(line.text for line in dialogue.lines[-3:-1])
        try:
            caption(database, model, view.persona, view.settings, request.message, pictures, talk)
        except MemoryPlatformError as error:
            logger.warning("A picture got no caption. %s", error)

    def _record(self, persona: Persona, dialogue: Dialogue, relayed: Relayed) -> tuple[TurnRequest, list[str]]:
        installation = self._installation
        with locked_view(installation.runtime, persona.id, MESSAGES) as (connection, view):
            settings = view.settings
            quiet = timedelta(minutes=settings.scene_quiet_minutes)
            thread = find_thread(connection, persona.id, dialogue, self._hints, quiet)
            other = in_other_log(connection, persona.id, dialogue, self._hints, quiet, unless=thread)
            recorded = record(connection, installation.keeping, view, thread, dialogue, other)
            layout = relaying.Layout.of(dialogue, settings.client_history)
            relayed, self._in_view = relaying.logged(connection, persona.id, layout, recorded, relayed)
            message = relayed.events[recorded.seqs[layout.latest]]
            if recorded.again_at is None and message.seq == view.position + 1:
                view = view.before(message)
            else:
                view = view.moved_to(connection, recorded.again_at or message.seq - 1)
        if recorded.edited_originals:
            retract_originals(installation.database, persona.id, dialogue, recorded.edited_originals)
        self._afterwards.callback(self._tidy_up, persona)
        return TurnRequest(view, persona.name, message, "provisional", relayed=relayed), recorded.notes

    def _tidy_up(self, persona: Persona) -> None:
        pipeline = self._installation.pipeline
        with suppress(MemoryPlatformError):
            with LIMITER.in_order():
                is_alone = pipeline.tidy_up(persona.id)
            if not is_alone:
                pipeline.lookahead.get_ahead(persona.id)

    def _suppose(
        self, named: NamedStream, persona: Persona | None, dialogue: Dialogue, relayed: Relayed
    ) -> TurnRequest:
        installation, said = self._installation, self._latest(dialogue)
        if persona:
            request = installation.pipeline.suppose(persona.id, persona.name, said)
        else:
            assert self._user is not None
            request = newcomers_turn(installation, named.id, named.name, self._user, said, named.is_template)
        layout = relaying.Layout.of(dialogue, request.view.settings.client_history)
        return replace(request, relayed=relaying.unlogged(layout, relayed))

    def _latest(self, dialogue: Dialogue) -> CheckedPerception:
        line, conversation = dialogue.lines[-1], self._hints.conversation or "unrecorded"
        return checked_perception({"text": line.text, "speaker": line.speaker, "conversation": conversation})

    def _bare(self, mode: str, *notes: str) -> None:
        self.mode, output = mode, self._output
        request = ChatRequest(
            tuple(map(for_the_model, self._messages)),
            sampling_for(Settings(), self._call.sampling),
            cache_salt=f"{self._caller.actor}{self._call.model}{self._user}",
            relay=output.relay(continues=self._messages[-1]["role"] == "assistant"),
            purpose="side request",
        )
        for _ in output.choices_left:
            completion = self._installation.language_model.complete(request, output.send_text)
            output.end_choice(completion.text, completion, report(mode, None, None, None, *notes))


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
        exchange = Exchange(caller, call, hints, Output(call, listener))
        exchange.run()
        shared.metrics.chats.labels(exchange.mode).inc()

    return TurnResponse(serve, shared.turns, streams=bool(call.stream), describe=as_the_model_said)


def as_the_model_said(error: Exception) -> FailedRequest:
    answer = answer_behind(error)
    if answer is None or answer.status < 400 or answer.status in _OUR_FAULT:
        return FailedRequest.of(error)
    body = answer.body if isinstance(answer.body, dict) else FailedRequest.of(error).body
    return FailedRequest(
        answer.status, body if "error" in body else {"error": body}, retry_header(answer.retry_after_s)
    )

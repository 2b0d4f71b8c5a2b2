"""One request to the gateway, from the persona's name to the last chunk."""

import logging
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta

from memory_platform.api.persona import Persona
from memory_platform.emotion.sensing import foresee
from memory_platform.errors import MemoryPlatformError, ServiceError
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.perceptions import checked_perception
from memory_platform.models.chat import ChatRequest, Completion
from memory_platform.models.seats import standing
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.responder.material import Asked, Material
from memory_platform.responder.pacing import PACING
from memory_platform.responder.relayed import Relayed
from memory_platform.responder.voice import sampling_for
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label
from memory_platform.server.callers import Caller
from memory_platform.server.gateway import relaying
from memory_platform.server.gateway.call import ChatCall, Hints
from memory_platform.server.gateway.dialogue import Dialogue, read_dialogue
from memory_platform.server.gateway.messages import for_the_model
from memory_platform.server.gateway.obeying import obey
from memory_platform.server.gateway.output import Output, report
from memory_platform.server.gateway.recording import record
from memory_platform.server.gateway.side_requests import is_side_request
from memory_platform.server.gateway.threads import find_thread
from memory_platform.server.streaming import Listener
from memory_platform.services.database import reusing_plans

logger = logging.getLogger(__name__)

_DOWN = "Memory is out of reach, so this came from the bare model. A later request of this chat stores it."


class Exchange:
    def __init__(self, caller: Caller, call: ChatCall, hints: Hints, listener: Listener) -> None:
        self._caller = caller
        self._installation = caller.installation
        self._call = call
        self._hints = hints
        self._messages = [message.model_dump(exclude_unset=True) for message in call.messages]
        self._output = Output(call, listener)
        self._hangup = listener.hangup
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
        named, hints = self._caller.find(self._call.model), self._hints
        speaker = hints.speaker or (None if named.is_template else checked_label(self._call.user, "user"))
        dialogue = read_dialogue(self._messages, speaker)
        if hints.mode == "off" or is_side_request(self._messages) or not (dialogue.lines or dialogue.command):
            return self._bare("off")
        persona = self._caller.open(named, hints.user or self._call.user or None)
        writes = self._caller.may("write") and hints.mode != "read"
        if dialogue.command:
            self.mode = "command"
            text = obey(self._installation, persona, dialogue, hints, writes=writes)
            for _ in self._output.choices_left:
                self._output.send_text(text)
                self._output.end_choice(
                    text, Completion(text, "", "", "stop", 0, 0, {}), report("command", persona.name)
                )
            return None
        foresee(dialogue.lines[-1].text)
        with self._installation.language_model.seated(self._hangup):
            return self._take_turn(persona, dialogue, writes=writes)

    def _take_turn(self, persona: Persona, dialogue: Dialogue, *, writes: bool) -> None:
        responder, output = self._installation.responder, self._output
        relayed = Relayed(
            output.relay(continues=bool(dialogue.begun)),
            sampling=self._call.sampling,
            is_verbatim=self._call.is_structured or bool(dialogue.begun),
        )
        self.mode = "on" if writes else "read"
        with PACING.in_order():
            asked = self._record(persona, dialogue, relayed) if writes else self._suppose(persona, dialogue, relayed)
            material = responder.prepare(asked, logs=writes)
        # The rest of an earlier reply is no reply by itself. The next request brings the two together.
        is_fragment = bool(dialogue.begun and asked.again_at)
        for choice in output.choices_left:
            material = _for_choice(material, is_default=choice == 0 and not is_fragment)
            turn, completion = responder.answer(persona.id, material, output.send_text, logs=writes)
            conversation = material.message.conversation if writes else None
            output.end_choice(turn.reply, completion, report(self.mode, persona.name, conversation, turn))

    def _record(self, persona: Persona, dialogue: Dialogue, relayed: Relayed) -> Asked:
        installation, lines = self._installation, dialogue.lines
        with installation.runtime.level_and_locked(persona.id, MESSAGES, READ_WAIT_S) as connection:
            settings = read_settings(connection, persona.id)
            quiet = timedelta(minutes=settings.scene_quiet_minutes)
            goes_on = dialogue.has_tool_results or bool(dialogue.begun)
            thread = find_thread(connection, persona.id, lines, self._hints, quiet, goes_on=goes_on)
            recorded = record(connection, installation.keeping, persona.id, settings, thread, lines)
            layout = relaying.Layout.of(dialogue, settings.client_history)
            relayed = relaying.logged(connection, persona.id, layout, recorded, relayed)
        self._afterwards.callback(self._settle, persona, settings, recorded.kept)
        message = relayed.events[recorded.seqs[layout.latest]]
        return Asked(persona.id, persona.name, settings, message, None, recorded.again_at, relayed)

    def _settle(self, persona: Persona, settings: Settings, kept: list[Event]) -> None:
        with PACING.in_order(), suppress(MemoryPlatformError):
            self._installation.keeping.take_effect(persona.id, settings, kept)
            self._installation.responder.tidy_up(persona.id)

    def _suppose(self, persona: Persona, dialogue: Dialogue, relayed: Relayed) -> Asked:
        line = dialogue.lines[-1]
        said = {"text": line.text, "speaker": line.speaker, "conversation": self._hints.conversation or "unrecorded"}
        asked = self._installation.responder.suppose(persona.id, persona.name, checked_perception(said), None)
        layout = relaying.Layout.of(dialogue, asked.settings.client_history)
        return replace(asked, relayed=relaying.unlogged(layout, relayed))

    def _bare(self, mode: str, *notes: str) -> None:
        self.mode, output = mode, self._output
        request = ChatRequest(
            tuple(map(for_the_model, self._messages)),
            sampling_for(Settings(), self._call.sampling),
            cache_salt=f"{self._caller.actor}{self._call.model}{self._hints.user or self._call.user}",
            relay=output.relay(continues=self._messages[-1]["role"] == "assistant"),
            purpose="side request",
        )
        for _ in output.choices_left:
            completion = self._installation.language_model.complete(request, output.send_text)
            output.end_choice(completion.text, completion, report(mode, None, None, None, *notes))


def _for_choice(material: Material, *, is_default: bool) -> Material:
    assert material.relayed is not None
    return replace(material, relayed=replace(material.relayed, is_default=is_default))

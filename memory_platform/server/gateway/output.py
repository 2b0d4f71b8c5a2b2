"""The answer in OpenAI's format: chunks as they come, and the whole at the end."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from memory_platform.models.chat import Completion, Relay
from memory_platform.models.extras import Extras, Json
from memory_platform.schemas.results import Memory
from memory_platform.schemas.turns import Turn
from memory_platform.server.gateway.call import ChatCall
from memory_platform.server.streaming import Listener


class Output:
    """Choices are written one after another."""

    def __init__(self, call: ChatCall, listener: Listener) -> None:
        self._call = call
        self._listener = listener
        self._heading = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": call.model}
        self._choices: list[Json] = []
        self._completions: list[Completion] = []
        self._memory: Json = {}
        self.has_begun_choice = False

    @property
    def choices_left(self) -> range:
        return range(len(self._choices), self._call.n or 1)

    def relay(self, *, continues: bool) -> Relay:
        return Relay(self._call.passed_on, self._send_extras, self._listener.cancellation, continues)

    def send_text(self, text: str) -> None:
        self._send({"content": text})

    def end_choice(self, text: str, completion: Completion, memory: Json) -> None:
        extras, reason = completion.extras, completion.finish_reason
        self._send({}, {"finish_reason": reason}, _without_usage(extras.top) | {"memory": memory})
        message = {"role": "assistant", "content": text or (None if extras.calls else "")} | extras.message
        if isinstance(calls := message.get("tool_calls"), list):
            message["tool_calls"] = [_without_index(each) for each in calls]
        self._choices.append({"index": len(self._choices), "message": message, "finish_reason": reason} | extras.choice)
        self._completions.append(completion)
        self._memory = self._memory or memory
        self.has_begun_choice = False

    def finish(self) -> None:
        usage, top = _usage(self._completions), self._completions[0].extras.top
        if self._call.stream_options and self._call.stream_options.include_usage:
            self._listener.send(self._heading | {"object": "chat.completion.chunk", "choices": [], "usage": usage})
        whole = {"object": "chat.completion", "choices": self._choices, "usage": usage, "memory": self._memory}
        self._listener.finish(top | self._heading | whole)

    def _send_extras(self, extras: Extras) -> None:
        self._send(extras.message, extras.choice)

    def _send(self, delta: Json, choice: Json | None = None, top: Json | None = None) -> None:
        delta = delta if self.has_begun_choice else {"role": "assistant"} | delta
        self.has_begun_choice = self._listener.streams
        piece = {"index": len(self._choices), "delta": delta, "finish_reason": None} | (choice or {})
        self._listener.send((top or {}) | self._heading | {"object": "chat.completion.chunk", "choices": [piece]})


def report(
    mode: str, persona: str | None = None, conversation: str | None = None, turn: Turn | None = None, *notes: str
) -> Json:
    """The field `memory`, which is ours: what was injected, and where the turn is in the log."""
    return {
        "mode": mode,
        "persona": persona,
        "conversation": conversation,
        "message_seq": turn.message_seq if turn and mode == "on" else None,
        "seq": (turn and turn.seq) or None,
        "memories": [_brief(memory) for memory in turn.memories] if turn else [],
        "notes": [*notes, *(turn.notes if turn else ())],
    }


def _brief(memory: Memory) -> Json:
    fields = {name: getattr(memory, name) for name in ("seq", "kind", "conversation", "speaker", "text", "score")}
    return fields | {"at": memory.at.isoformat()}


def _usage(completions: Sequence[Completion]) -> Json:
    prompt, written = completions[0].prompt_tokens or 0, sum(each.completion_tokens or 0 for each in completions)
    details = completions[0].extras.top.get("usage", {}) if len(completions) == 1 else {}
    return {**details, "prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}


def _without_usage(top: Json) -> Json:
    return {name: value for name, value in top.items() if name != "usage"}


def _without_index(call: Any) -> Any:
    return {name: value for name, value in call.items() if name != "index"} if isinstance(call, dict) else call

"""A draft as the voice gave it, and the events that record it."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from memory_platform.log.append import Appended, NewEvent
from memory_platform.models.chat import Completion
from memory_platform.schemas.events import ReplyGenerated
from memory_platform.schemas.identity import FaultFound, IdentityCheck, IdentityChecked
from memory_platform.schemas.values import storable
from memory_platform.turn.context import Composition
from memory_platform.turn.material import Material

_LONGEST_PARAMETER_CHARS = 1_000


@dataclass(frozen=True)
class Spoken:
    text: str
    material: Material
    composition: Composition
    context: Appended
    completion: Completion
    # Which of the turn's drafts it is.
    number: int = 1
    check: IdentityCheck | None = None
    notes: Sequence[str] = ()


def reply_of(spoken: Spoken) -> ReplyGenerated:
    material, completion, message = spoken.material, spoken.completion, spoken.material.message
    at, calls = max(material.settings.now(), message.at), completion.extras.calls
    is_default = material.relayed and material.relayed.is_default and spoken.text and not calls
    return ReplyGenerated(
        text=spoken.text,
        speaker=material.name,
        conversation=message.conversation or "",
        at=at,
        message_seq=message.seq,
        context_seq=spoken.context.seq,
        model=storable(completion.model),
        parameters={storable(name): _abridged(value) for name, value in completion.parameters.items()},
        finish_reason=storable(completion.finish_reason),
        reasoning=storable(completion.reasoning) or None,
        prompt_tokens=completion.prompt_tokens,
        completion_tokens=completion.completion_tokens,
        relayed=material.relayed is not None,
        keep_at=at + timedelta(minutes=material.settings.scene_quiet_minutes) if is_default else None,
        tool_calls=storable(json.dumps(calls, ensure_ascii=False)) if calls else None,
    )


def check_of(spoken: Spoken, subject: Appended, *, is_reply: bool) -> list[NewEvent]:
    if (check := spoken.check) is None:
        return []
    body = IdentityChecked(
        subject_seq=subject.seq,
        message_seq=spoken.material.message.seq,
        is_reply=is_reply,
        draft=spoken.number,
        level=spoken.material.settings.verifier,
        score_thousandths=round(1000 * check.score),
        faults=tuple(FaultFound.model_validate(vars(fault)) for fault in check.faults),
        upheld=tuple(check.upheld),
        reinforced=spoken.material.character.slipping is not None,
        complete=not check.notes,
        judge=check.judge and storable(check.judge),
    )
    return [NewEvent(body, sources=[subject.uid])]


def _abridged(value: Any) -> Any:
    """A client sends the same long list of tools with every request, and may send what Postgres can't hold."""
    text = json.dumps(value)
    if len(text) <= _LONGEST_PARAMETER_CHARS and not re.search(r"\\u(0000|d[89a-f])", text):
        return value
    return f"[{len(text):,} characters, SHA-256 {hashlib.sha256(text.encode()).hexdigest()}]"

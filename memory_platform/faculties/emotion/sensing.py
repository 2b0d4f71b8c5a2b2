"""The state that a message meets and leaves, and what is heard of it."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from memory_platform.config import usable_cores
from memory_platform.errors import ModelError
from memory_platform.faculties.emotion import queries, salience
from memory_platform.faculties.emotion.appraisal import appraise
from memory_platform.faculties.emotion.derivers import appraisal_of, is_rated, push_of
from memory_platform.faculties.emotion.dynamics import Openness
from memory_platform.faculties.emotion.mood import felt_with, moved, read_stored
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.log.event import Event
from memory_platform.log.read import LAST_SEQ
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.emotion import Affect, Appraised, HeardFragment
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.settings import Settings

_LIVE_BATCH = 32
# A fragment is appraised by its opening.
_FRAGMENT_CHARS = 300
_FORESEEING = threading.Semaphore()


@dataclass(frozen=True)
class Sensed:
    appraisal: Appraised
    state: Affect
    fragments: tuple[HeardFragment, ...]

    @property
    def openness(self) -> Openness:
        return Openness.of(self.state)


def appraise_live(runtime: Runtime, deriver: Deriver | None, persona: UUID, through: int) -> bool:
    """Work the live perceptions up to here into the mood, ahead of any history. Returns whether all are in.

    With no deriver, it logs nothing.
    """
    deadline = time.monotonic() + READ_WAIT_S
    tried, wanted = None, through
    while not runtime.advance(persona, [EMOTION], through=wanted, within_s=READ_WAIT_S).lag([EMOTION]):
        with runtime.database.connection() as connection:
            subjects = queries.live_unappraised(connection, persona, through, _LIVE_BATCH)
        if not subjects:
            return True
        if deriver is None or subjects == tried or time.monotonic() > deadline:
            break
        deriving.answer_subjects(runtime.database, persona, deriver, tried := subjects)
        wanted = LAST_SEQ
    return False


def foresee(text: str) -> None:
    """Start on the vectors that `sense` will want, so that another core makes them while the turn reads and writes."""

    def embed() -> None:
        try:
            # If the embedder fails, `sense` finds that out for itself.
            with suppress(ModelError):
                for each in (
                    text,
                    *(part[:_FRAGMENT_CHARS] for part in _parts_of(text, salience.fragment_spans(text))),
                ):
                    embed_passages([each])
        finally:
            _FORESEEING.release()

    # When turns overlap, no core is idle.
    if usable_cores() > 1 and _FORESEEING.acquire(blocking=False):
        threading.Thread(target=embed).start()


def sense(runtime: Runtime, persona: UUID, settings: Settings, event: Event) -> Sensed:
    """The state is worked out here as the projector will work it out, which saves the turn from waiting for that."""
    message = event.body(MessagePerceived)
    assert message is not None
    spans = salience.fragment_spans(message.text)
    parts = _parts_of(message.text, spans) if settings.hearing != "off" else []
    texts = [*(part[:_FRAGMENT_CHARS] for part in parts), *([] if is_rated(message) else [message.text])]
    estimates = appraise(texts, embed_passages(texts))
    appraisal = appraisal_of(event.seq, message, estimates[-1] if estimates else None)
    with runtime.database.connection() as connection:
        before = read_stored(connection, persona, event.seq - 1).state_at(event.happened_at, settings)
    state = felt_with(moved(before, push_of(appraisal), settings), settings)
    if parts:
        saliences = list(map(salience.salience, parts, estimates))
    else:
        spans = [(0, len(message.text))]
        saliences = [salience.salience(message.text, Affect(appraisal.valence / 1000, appraisal.arousal / 1000))]
    return Sensed(appraisal, state, salience.hear(spans, saliences, Openness.of(state).threshold))


def _parts_of(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    return [text[start:end] for start, end in spans] if len(spans) > 1 else []

"""The state that a message meets and leaves, and what is heard of it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.faculties.emotion import queries, salience
from memory_platform.faculties.emotion.appraisal import Floats, appraise
from memory_platform.faculties.emotion.derivers import appraisal_of, is_rated, push_of
from memory_platform.faculties.emotion.dynamics import PLAIN_AROUSAL, Openness
from memory_platform.faculties.emotion.mood import felt_with, moved, read_stored
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.log.event import Event
from memory_platform.log.read import LAST_SEQ
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.models.recent_vectors import RecentVectors
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.emotion import Affect, Appraised, HeardFragment
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.settings import Settings

_LIVE_BATCH = 32
# A fragment is appraised by its opening.
_FRAGMENT_CHARS = 300
# What `foresee` has worked out, for the turn to find.
_RECENT = RecentVectors[tuple[str, str]]()
_FLAT = Affect(0, 0)
_AT_REST = Affect(0, PLAIN_AROUSAL)


@dataclass(frozen=True)
class Hearing:
    """A fragment's own vector costs a run of the embedder, so it gets one only if a prompt depends on its tone."""

    text: str
    spans: Sequence[tuple[int, int]]
    # The whole message's appraisal, and the state that it meets.
    felt: Affect
    state: Affect
    # A model will be shown the fragments in the order of their salience.
    is_ranked: bool = False

    @cached_property
    def heard(self) -> list[str]:
        """The whole text if all of it gets through, or else the fragments that do."""
        kept = [self.text[each.start : each.end] for each in self._hear(self._in_doubt) if each.kept]
        return [self.text] if len(kept) == len(self.spans) else kept

    @cached_property
    def fragments(self) -> tuple[HeardFragment, ...]:
        return self._hear(self.spans)

    @property
    def by_salience(self) -> list[str]:
        """The fragments that get through, with the most salient last."""
        return [self.text[start:end] for start, end in salience.most_salient_last(self.fragments)]

    @cached_property
    def _in_doubt(self) -> list[tuple[int, int]]:
        """Its tone only adds to a fragment's salience, so the others are heard whatever theirs is."""
        threshold = Openness.of(self.state).threshold
        return [span for span in self.spans if salience.salience(self.text[slice(*span)], _FLAT) < threshold]

    def _hear(self, appraised: Sequence[tuple[int, int]]) -> tuple[HeardFragment, ...]:
        # A lone fragment is the message. The message also stands in if the embedder has failed since.
        felt = dict.fromkeys(appraised, self.felt)
        if appraised and len(self.spans) > 1:
            texts = [self.text[start:end][:_FRAGMENT_CHARS] for start, end in appraised]
            # Any other is judged by its own words, and by the meaning of the whole message.
            meant = (
                text if self.is_ranked or span in self._in_doubt else self.text
                for span, text in zip(appraised, texts, strict=True)
            )
            with suppress(ModelError):
                felt = dict(zip(appraised, _appraised(texts, list(meant)), strict=True))
        saliences = [salience.salience(self.text[slice(*span)], felt.get(span, _FLAT)) for span in self.spans]
        return salience.hear(self.spans, saliences, Openness.of(self.state).threshold)


@dataclass(frozen=True)
class Sensed:
    appraisal: Appraised
    state: Affect
    hearing: Hearing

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


def foresee(text: str) -> str:
    """Appraises what a turn will want of this message, and gives what a persona at rest would hear of it."""
    _appraised([text], [text])
    return " ".join(Hearing(text, _spans_of(text), _AT_REST, _AT_REST).heard)


def sense(runtime: Runtime, persona: UUID, settings: Settings, event: Event, *, is_ranked: bool) -> Sensed:
    """The state is worked out here as the projector will work it out, which saves the turn from waiting for that."""
    message = event.body(MessagePerceived)
    assert message is not None
    with runtime.database.connection() as connection:
        before = read_stored(connection, persona, event.seq - 1).state_at(event.happened_at, settings)
    text = message.text
    estimate = None if is_rated(message) else _appraised([text], [text])[0]
    appraisal = appraisal_of(event.seq, message, estimate)
    state = felt_with(moved(before, push_of(appraisal), settings), settings)
    spans = [(0, len(text))] if settings.hearing == "off" else _spans_of(text)
    felt = Affect(appraisal.valence / 1000, appraisal.arousal / 1000)
    return Sensed(appraisal, state, Hearing(text, spans, felt, state, is_ranked))


def _appraised(texts: Sequence[str], meant: Sequence[str]) -> list[Affect]:
    """Each text by its own words, and by the vectors of its fellow in `meant`."""

    def estimate(pairs: list[tuple[str, str]]) -> Floats:
        found = appraise([text for text, _ in pairs], embed_passages([text for _, text in pairs]))
        return np.array([(each.valence, each.arousal) for each in found], np.float32)

    return [Affect(*row) for row in _RECENT.get(list(zip(texts, meant, strict=True)), estimate).tolist()]


def _spans_of(text: str) -> list[tuple[int, int]]:
    spans = salience.fragment_spans(text)
    return spans if len(spans) > 1 else [(0, len(text))]

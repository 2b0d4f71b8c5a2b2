"""One persona's mood and emotional edges."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import FilePath, Position, Time
from memory_platform.errors import InvalidInputError, ModelError
from memory_platform.faculties.emotion import dynamics, queries
from memory_platform.faculties.emotion.association import associations_of, reach_from
from memory_platform.faculties.emotion.dynamics import Openness, hops_for
from memory_platform.faculties.emotion.edges import Activated
from memory_platform.faculties.emotion.faculty import appraiser_of
from memory_platform.faculties.emotion.mood import felt_with, read_history, read_stored
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.faculties.emotion.sensing import appraise_live
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.retraction import retracted_among
from memory_platform.log.settings import read_settings
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.emotion import Affect, Association, Mood, TrainingData
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.limits import MAX_RECALLED

logger = logging.getLogger(__name__)

_MOST_HOPS_ON_REQUEST = 10
_OFF = "Emotion is switched off. Switch it on with: memory-platform persona set emotion on"


class Emotion:
    """Get it as `persona.emotion`."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._runtime = installation.runtime
        self._database = installation.database
        self._appraising = appraiser_of(installation)
        self._persona = persona

    def mood(self, *, as_of: Time | None = None, known_at: Position | None = None, history: int = 60) -> Mood:
        """The state now, at a time, or at a point of the log. `history` is how many of its moves to list."""
        arguments.whole_number(history, "length of the history", 0, 100_000)
        with self._database.connection() as connection:
            settings = read_settings(connection, self._persona)
            position = arguments.position(connection, self._persona, known_at, settings)
        true_at = arguments.moment(as_of, settings, day_end=True)
        through = read.LAST_SEQ if position is None else position
        notes = self._take_in_live(through, settings.emotion)
        with self._database.snapshot() as connection:
            moment = true_at or datetime.now(UTC)
            if position is not None and true_at is None:
                moment = read.require(connection, self._persona, [max(position, 1)])[0].recorded_at
            recorded = min(through, read.position_at(connection, self._persona, true_at)) if true_at else through
            settings = read_settings(connection, self._persona, recorded)
            state = read_stored(connection, self._persona, through, true_at).state_at(moment, settings)
            narrative = queries.latest_narrative(connection, self._persona, recorded)
            felt = felt_with(state, settings)
            openness, layers = Openness.of(felt), dynamics.layers(state, dynamics.temperament_of(settings))
            return Mood(
                **vars(_rounded(felt)),
                openness=round(openness.value, 3),
                layers={name: _rounded(layer) for name, layer in layers.items()},
                threshold=round(openness.threshold, 3),
                hops=hops_for(openness.breadth),
                mode=openness.modes[0],
                ruminating=queries.read_rumination(connection, self._persona, recorded).circled,
                narrative=narrative[1] if narrative else None,
                history=read_history(connection, self._persona, through, true_at, history),
                notes=notes,
            )

    def associate(self, seq: int, k: int = 10, *, hops: int | None = None) -> list[Association]:
        """The memories that edges lead to from this one, strongest first. It goes as far as the present mood allows."""
        [seq] = arguments.seqs([seq])
        arguments.whole_number(k, "number of memories", 1, MAX_RECALLED)
        with self._database.connection() as connection:
            [event] = read.require(connection, self._persona, [seq])
            if event.body(MessagePerceived) is None or retracted_among(connection, self._persona, [seq]):
                what = "has been erased or retracted" if event.type == MessagePerceived.TYPE else f"is a {event.type}"
                raise InvalidInputError(
                    f"Event {seq} {what}, and only perceived messages have edges. Find one with: memory-platform recall"
                )
            if not read_settings(connection, self._persona).emotion:
                raise InvalidInputError(_OFF)
        if hops is None:
            hops = self.mood(history=0).hops
        arguments.whole_number(hops, "number of hops", 1, _MOST_HOPS_ON_REQUEST)
        self._take_in_history()
        with self._database.snapshot() as connection:
            reached = reach_from(connection, self._persona, {seq: Activated(1, 0, seq)}, hops)
            return associations_of(connection, self._persona, reached, k)

    def export_turns(self, path: FilePath) -> TrainingData:
        """Write the good turns as JSON Lines, to train a LoRA for the voice. A file that is there is replaced."""
        from memory_platform.faculties.emotion.training import write_training_data

        target = Path(path).absolute()
        if not target.parent.is_dir() or target.is_dir():
            raise InvalidInputError(f"Cannot write {target}. Give a file's name, in a folder that exists.")
        self._runtime.advance(self._persona, [MESSAGES])
        with self._database.snapshot() as connection:
            return write_training_data(connection, self._persona, target)

    def _take_in_live(self, through: int, is_on: bool) -> list[str]:
        try:
            is_current = appraise_live(self._runtime, self._appraising if is_on else None, self._persona, through)
        except ModelError as error:
            return [f"The latest perceptions are not appraised. {error}"]
        if not is_on:
            return [_OFF]
        return [] if is_current else ["The latest perceptions are not appraised yet. Start: memory-platform up"]

    def _take_in_history(self) -> None:
        """For a bounded time. What is left over waits for the workers."""
        runtime, cache = self._runtime, self._appraising.waits_for
        if cache:
            runtime.advance(self._persona, [*cache.follows, cache], within_s=READ_WAIT_S)
        runtime.settle(self._persona, [EMOTION], within_s=READ_WAIT_S)
        with self._database.connection() as connection:
            if waiting := queries.count_unappraised(connection, self._persona):
                logger.warning("%s perceptions have no edges yet. Start: memory-platform up", f"{waiting:,}")


def _rounded(affect: Affect) -> Affect:
    return Affect(round(affect.valence, 3) + 0.0, round(affect.arousal, 3))

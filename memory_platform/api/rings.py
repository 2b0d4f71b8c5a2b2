"""One persona's scenes, chapters and rings, and its waking."""

from collections.abc import Iterable
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import Position, Time
from memory_platform.errors import ConflictError, InvalidInputError
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.settings import read_settings
from memory_platform.memory.axioms import AXIOMS
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.messages import MESSAGES
from memory_platform.memory.rings import queries
from memory_platform.memory.rings.preview import Preview, logged, preview
from memory_platform.memory.rings.projector import RINGS
from memory_platform.memory.rings.queries import LAYERS, worst_summaries
from memory_platform.memory.rings.scene_writing import waiting_calls
from memory_platform.memory.rings.writing import Backlog, Call
from memory_platform.projection import deriving
from memory_platform.projection.runtime import READ_WAIT_S, OnProgress
from memory_platform.schemas.limits import MAX_REDONE_SCENES, MAX_STAGE_CHARS
from memory_platform.schemas.rings import (
    Chapter,
    HistoryRequested,
    RefusedSummary,
    Ring,
    RingPage,
    RingRequested,
    Scene,
    SummariesWritten,
    SummaryLoss,
    SummaryRefused,
    SummaryRequested,
    Waking,
)
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label
from memory_platform.turn.waking import waking_text

_LAST_NUMBER = 2**31 - 1
_MOST_ROOM = 8
_OFF = "Rings are switched off for this persona. Switch them on with: memory-platform persona set rings on"
_BEHIND = (
    "The latest messages are not summarised yet. Workers do that, once no open transaction holds the persona. "
    "Start them with: memory-platform up"
)


class Rings:
    """Get it as `persona.rings`. Each read first summarises what is new, for up to two seconds."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._installation = installation
        self._database = installation.database
        self._persona = persona

    def page(self, *, as_of: Time | None = None, known_at: Position | None = None) -> RingPage:
        """The whole life; or the life up to `as_of`; or as the log had it at `known_at`."""
        settings, notes = _settled(self._installation, self._persona)
        with self._database.snapshot() as connection:
            position = arguments.position(connection, self._persona, known_at, settings)
            page, rings = queries.read_rings(
                connection,
                self._persona,
                settings,
                read.LAST_SEQ if position is None else position,
                arguments.moment(as_of, settings, day_end=True),
            )
        return RingPage(page, rings, notes)

    def chapter(self, ring: int) -> Chapter:
        arguments.whole_number(ring, "ring's number", 1, _LAST_NUMBER)
        _, notes = _settled(self._installation, self._persona)
        with self._database.snapshot() as connection:
            return queries.read_chapter(connection, self._persona, ring, notes)

    def scene(self, number: int) -> Scene:
        """Its messages, word for word."""
        arguments.whole_number(number, "scene's number", 1, _LAST_NUMBER)
        settings, _ = _settled(self._installation, self._persona)
        with self._database.snapshot() as connection:
            return queries.read_scene(connection, self._persona, number, settings)

    def open(self, stage: str | None = None) -> Ring:
        """Close the newest ring and open another. It is named after its scenes unless `stage` names it."""
        stage = checked_label(stage, "stage's name", MAX_STAGE_CHARS)
        self._require_level()
        rings = self.page().rings
        if not rings or not rings[-1].scenes:
            raise ConflictError("There is no stage to close: the newest has no scenes yet. Add some messages first.")
        with self._database.connection(self._persona) as connection:
            append_one(connection, self._persona, NewEvent(RingRequested(text=stage and " ".join(stage.split()))))
        self._require_level()
        return self.page().rings[-1]

    def losses(self, worst: int = 10, *, layer: str | None = None) -> list[SummaryLoss]:
        """The summaries that say what their sources don't, and then those that keep least of their key content."""
        arguments.whole_number(worst, "number of summaries", 1, MAX_REDONE_SCENES)
        if layer is not None and layer not in LAYERS:
            raise InvalidInputError(f"Unknown layer {layer!r}. The layers are: {', '.join(LAYERS)}.")
        _settled(self._installation, self._persona)
        with self._database.snapshot() as connection:
            return worst_summaries(connection, self._persona, [layer] if layer else LAYERS, worst)

    def summarise_again(self, scenes: Iterable[int], *, room: int = 2, by_model: bool = False) -> list[Scene]:
        """Log new summaries, `room` times the usual length. Their chapters follow; closed rings stay as they are.

        With `by_model`, the model writes them now, at one call each and outside the daily budget.
        """
        numbers = sorted({arguments.whole_number(each, "scene's number", 1, _LAST_NUMBER) for each in scenes})
        arguments.whole_number(len(numbers), "count of scenes", 1, MAX_REDONE_SCENES)
        arguments.whole_number(room, "room", 1, _MOST_ROOM)
        self._require_level()
        self._scenes(numbers)
        with self._database.connection(self._persona) as connection:
            request = SummaryRequested(scenes=tuple(numbers), room=room, by_model=by_model)
            append_one(connection, self._persona, NewEvent(request))
        self._require_level()
        with self._database.connection() as connection:
            waiting = [subject for call in waiting_calls(connection, self._persona) for subject in call]
        for subject in waiting:
            if by_model and subject.seq in numbers:
                self._make(Call(self._installation.summary_writing.scenes, [subject]))
        return self._scenes(numbers)

    def write(
        self, *, history: bool = False, calls: int = 100, preview: bool = False, on_progress: OnProgress | None = None
    ) -> SummariesWritten:
        """Have the model write the scenes, chapters, rings and eras that wait, now and outside the daily budget.

        With `history`, the scenes imported so far wait too. It stops after `calls` calls, and each answer is kept as it
        comes, so the workers or another run go on from there. `preview` only counts.
        """
        arguments.whole_number(calls, "number of calls", 0, read.LAST_SEQ)
        self._require_level()
        writing = self._installation.summary_writing
        with self._database.connection(self._persona) as connection:
            start = read.head(connection, self._persona)
            backlog = writing.backlog(connection, self._persona, with_history=history)
            if preview:
                return SummariesWritten(0, 0, 0, 0, [], *backlog)
            if history and backlog != writing.backlog(connection, self._persona):
                append_one(connection, self._persona, NewEvent(HistoryRequested()))
        self._require_level()
        made, tried = 0, set[tuple[str, int]]()
        while made < calls:
            with self._database.connection() as connection:
                call = writing.next_call(connection, self._persona, tried)
            if call is None:
                break
            self._make(call)
            made += 1
            tried.update((call.deriver.name, subject.seq) for subject in call.subjects)
            if on_progress:
                on_progress("summaries", made, min(calls, made + self._backlog().calls))
        with self._database.connection() as connection:
            refusals = read.of_types(connection, self._persona, [SummaryRefused.TYPE], after=start)
        refused = [RefusedSummary(**vars(body)) for event in refusals if (body := event.body(SummaryRefused))]
        scenes, rings, eras = (sum(name == each.name for name, _ in tried) for each in writing.derivers)
        return SummariesWritten(made, scenes, rings, eras, refused, *self._backlog())

    def _make(self, call: Call) -> None:
        with deriving.claimed(self._database, self._persona, call.deriver, call.subjects):
            deriving.answer_subjects(self._database, self._persona, call.deriver, call.subjects)
        self._require_level()

    def _backlog(self) -> Backlog:
        with self._database.connection() as connection:
            return self._installation.summary_writing.backlog(connection, self._persona)

    def _scenes(self, numbers: Iterable[int]) -> list[Scene]:
        with self._database.snapshot() as connection:
            settings = read_settings(connection, self._persona)
            return [queries.read_scene(connection, self._persona, number, settings) for number in numbers]

    def _require_level(self) -> None:
        for note in _settled(self._installation, self._persona, within_s=60)[1]:
            raise ConflictError(note)


def wake(installation: Installation, persona: UUID, name: str, hand_over: str | None) -> Waking:
    briefing = [faculty for faculty in installation.faculties if faculty.brief]
    briefs = [faculty.brief for faculty in briefing if faculty.brief]
    theirs = [projector for faculty in briefing for projector in faculty.projectors]
    deriving_for = [projector for faculty in briefing if faculty.derives_for_brief for projector in faculty.projectors]
    is_level = installation.runtime.settle(
        persona, (MESSAGES, RINGS, AXIOMS, *deriving_for), within_s=READ_WAIT_S, along=[FACTS, *theirs]
    )
    with installation.database.snapshot() as connection:
        settings = read_settings(connection, persona)
        life = None if settings.rings else Preview([], None, {})
        if settings.rings and is_level:
            life = preview(connection, persona, settings)
        if life:
            return Waking(waking_text(connection, persona, name, hand_over, briefs, life), [])
    notes = _settled(installation, persona)[1] if is_level else [_BEHIND]
    with installation.database.snapshot() as connection:
        life = logged(connection, persona, settings)
        return Waking(waking_text(connection, persona, name, hand_over, briefs, life), notes)


def _settled(installation: Installation, persona: UUID, within_s: float = READ_WAIT_S) -> tuple[Settings, list[str]]:
    is_level = installation.runtime.settle(persona, (MESSAGES, RINGS), within_s=within_s, early=True, along=[FACTS])
    with installation.database.connection() as connection:
        settings = read_settings(connection, persona)
    return settings, [_OFF] if not settings.rings else [] if is_level else [_BEHIND]

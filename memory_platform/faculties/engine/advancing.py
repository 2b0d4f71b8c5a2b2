"""Brings a persona's run up to date. A turn, a command and the engine worker all run this same code."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from memory_platform.errors import ConflictError
from memory_platform.faculties.engine import leases, self_patches
from memory_platform.faculties.engine.inputs import InputReader, Inputs, MoodReader, Well, read_wells
from memory_platform.faculties.engine.journal import RunJournal, last_known_tick, load, log_run, mark_of
from memory_platform.faculties.engine.projector import ENGINE
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.self_patches import Detector
from memory_platform.faculties.engine.states import saved, started
from memory_platform.faculties.engine.ticks import shifted, tick_due, ticked, tuning_of
from memory_platform.log.append import FallenSourceError
from memory_platform.log.read import LAST_SEQ
from memory_platform.log.settings import settings_with_sources
from memory_platform.log.stream_state import read_state
from memory_platform.memory.recall.cache import SizedCache
from memory_platform.projection.kinds import Projector
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.projection.view import LastingRead, View
from memory_platform.schemas.engine import Clock, FieldFed, Tuning

_CACHE_BYTES = 50_000_000
# Bounds what a reader must compute again where no engine runs, and so no state falls due.
_MOST_UNSAVED_FEEDS = 25
_ATTEMPTS = 5


class Advancer:
    """The clock runs only while an engine worker does. Without one, the log alone decides the state."""

    def __init__(
        self,
        runtime: Runtime,
        inputs: Sequence[Projector],
        read_mood: MoodReader,
        wells: LastingRead,
        open_detector: Callable[[UUID], Detector],
    ) -> None:
        self.database = runtime.database
        self._runtime = runtime
        self._inputs = (*inputs, ENGINE)
        self._read_mood = read_mood
        self._lasting_wells = wells
        self._open_detector = open_detector
        self._journals = SizedCache[RunJournal](_CACHE_BYTES)

    def look(self, persona: UUID, through: int | None = None, view: View | None = None) -> FieldRun | None:
        """The run as it is now, with the perceptions up to `through`; None if it is switched off. It logs nothing."""
        return self._present(persona, through, view).run

    def advance(self, persona: UUID, through: int | None = None, view: View | None = None) -> FieldRun | None:
        """The same, logged."""
        return self._logged(persona, through, view, lambda run: run if run.intake else replace(run, unlogged=()))

    def tick(self, persona: UUID, count: int) -> FieldRun | None:
        """So many ticks besides those of the clock."""

        def further(run: FieldRun) -> FieldRun:
            run = ticked(replace(run, clock=shifted(run.clock, count)), run.tick + count)
            return run if run.is_just_saved else saved(run)

        run = self._logged(persona, None, None, further)
        if run:
            self.review(persona)
        return run

    def review(self, persona: UUID) -> None:
        standing = self._runtime.advance(persona, self._inputs, within_s=READ_WAIT_S)
        self_patches.review(self.database, persona, standing.head - standing.lag(self._inputs), self._open_detector)
        self._runtime.advance(persona, [ENGINE], within_s=READ_WAIT_S)

    def informed(
        self,
        persona: UUID,
        held: RunJournal | None,
        now: datetime | None,
        through: int | None = None,
        view: View | None = None,
    ) -> tuple[RunJournal, int]:
        """Fed with what is new, and the position that was read up to. With `now`, the clock runs up to the input."""
        standing = self._runtime.advance(persona, self._inputs, through=through or LAST_SEQ, within_s=READ_WAIT_S)
        level = standing.head - standing.lag(self._inputs)
        with self.database.connection() as connection:
            known = (view.settings, view.setting_seqs) if view else None
            settings, setting_seqs = known or settings_with_sources(connection, persona)
            if not settings.engine:
                return RunJournal(), standing.head
            stream = view.stream if view else read_state(connection, persona)
            mark = mark_of(stream)
            if held is None or held.mark != mark:
                loaded = self._journals.get(
                    persona, mark[:2], mark.link_seq, RunJournal(), partial(load, connection, persona, stream)
                )
                held = replace(loaded, mark=mark)
            run, tuning = held.run, tuning_of(settings)
            if run is None:
                clock = Clock(
                    heard_at=datetime.now(UTC), tick_then=mark.link_seq and last_known_tick(connection, persona)
                )
                run = started(tuning, clock, "erasure" if mark.link_seq else "start")
        run = _retuned(run, tuning, now)
        reader = InputReader(self.database, persona, settings, setting_seqs.get("identity"), self._read_mood)
        if inputs := reader.new_for(run, level, stream.recorded_at, self._wells(persona, view)):
            run = _fed(run, inputs, now)
        return replace(held, run=run), level

    def log(self, persona: UUID, journal: RunJournal, holder: UUID | None = None) -> RunJournal | None:
        """None if the run was overtaken, an input has fallen, or `holder` has lost its lease."""
        if journal.run is None or not journal.run.unlogged:
            return journal
        try:
            with self.database.transaction(persona) as connection:
                # Whatever a crash loses here is computed again.
                connection.execute("SET LOCAL synchronous_commit = off")
                if holder is not None and not leases.holds(connection, holder, persona):
                    return None
                return log_run(connection, persona, journal)
        except FallenSourceError:
            return None

    def _wells(self, persona: UUID, view: View | None) -> Sequence[Well]:
        if view:
            return view.reuse(self._lasting_wells, partial(read_wells, persona=persona))
        with self.database.connection() as connection:
            return read_wells(connection, persona)

    def _present(self, persona: UUID, through: int | None, view: View | None) -> RunJournal:
        with self.database.connection() as connection:
            now = leases.running_time(connection)
        journal, _ = self.informed(persona, None, now, through, view)
        if (run := journal.run) and now:
            return replace(journal, run=ticked(run, tick_due(run.clock, run.tuning, now)))
        return journal

    def _logged(
        self, persona: UUID, through: int | None, view: View | None, change: Callable[[FieldRun], FieldRun]
    ) -> FieldRun | None:
        for _ in range(_ATTEMPTS):
            journal = self._present(persona, through, view)
            run = journal.run and change(journal.run)
            if logged := self.log(persona, replace(journal, run=run)):
                # The cache holds a run as it stood at its last event.
                if run and run.unlogged and run.unlogged[-1].tick == run.tick:
                    self._journals.put(persona, logged.mark[:2], logged.mark.link_seq, logged)
                return logged.run
            if view:
                with self.database.connection() as connection:
                    view = view.moved_to(connection, view.position)
        raise ConflictError("Other processes keep moving this persona's field. Try again.")


def _retuned(run: FieldRun, tuning: Tuning, now: datetime | None) -> FieldRun:
    if tuning == run.tuning:
        return run
    if (tuning.dimensions, tuning.seed) != (run.tuning.dimensions, run.tuning.seed):
        fresh = started(tuning, Clock(heard_at=datetime.now(UTC), tick_then=run.tick), "settings")
        return replace(fresh, unlogged=(*run.unlogged, *fresh.unlogged))
    # The ticks that are due stay as many as they were.
    moment = now or datetime.now(UTC)
    difference = tick_due(run.clock, run.tuning, moment) - tick_due(run.clock, tuning, moment)
    return saved(replace(run, tuning=tuning, clock=shifted(run.clock, difference)))


def _fed(run: FieldRun, inputs: Inputs, now: datetime | None) -> FieldRun:
    if now:
        run = ticked(run, tick_due(run.clock, run.tuning, inputs.heard_at or now))
    clock = Clock(heard_at=inputs.heard_at, tick_then=run.tick) if inputs.heard_at else run.clock
    body = FieldFed(
        tick=run.tick, clock=clock, intake=inputs.intake, perceptions=inputs.perceptions, wells=inputs.wells
    )
    run = run.fed(body)
    return saved(run) if run.feeds_since_saved >= _MOST_UNSAVED_FEEDS else run

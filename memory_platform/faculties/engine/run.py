"""One persona's run: its field, and what it keeps count of. A pure function of a state, the inputs and the tick."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.engine.field import (
    NO_FOCUS,
    PERCEPTIONS,
    POINTS,
    WELLS,
    Field,
    Floats,
    coordinates,
    direction_from_text,
    lifted,
)
from memory_platform.faculties.engine.forces import ALL_FORCES, Strengths, run_ticks
from memory_platform.schemas.engine import Clock, EpisodeNoted, FieldFed, Intake, Point, StateSaved, Tuning

CHAIN_STEPS = 6

# The forces act this often on each perception before the next comes, and on a field that has never had an input.
# These steps aren't ticks, so a conversation moves the field even where no engine runs.
_STEPS_PER_PERCEPTION = 5
_FIRST_STEPS = 60
_OLDER_PERCEPTION = 0.75
_OVERLAP_RANGE = 0.5
_OVERHEAD_BYTES = 10_000

Link = StateSaved | FieldFed | EpisodeNoted


@dataclass(frozen=True)
class FieldRun:
    tuning: Tuning
    clock: Clock
    field: Field
    tick: int = 0
    intake: Intake | None = None
    wells: tuple[Point, ...] = ()
    # Newest first.
    perceptions: tuple[Point, ...] = ()
    # The seqs of what last had the focus, oldest first.
    chain: tuple[int, ...] = ()
    # For how many steps each has had it since the last episode, and those that an episode has named.
    dwelt: Mapping[int, int] = dataclasses.field(default_factory=dict)
    noted: frozenset[int] = frozenset()
    quiet_ticks: int = 0
    at_rest: bool = False
    feeds_since_saved: int = 0
    # What it has come to since it was last logged, in order.
    unlogged: tuple[Link, ...] = ()
    strengths: Strengths = ALL_FORCES

    @property
    def nbytes(self) -> int:
        return self.field.particles.nbytes + self.field.points.nbytes + _OVERHEAD_BYTES

    @property
    def places(self) -> dict[int, Point]:
        return dict(enumerate(self.wells)) | dict(enumerate(self.perceptions, start=WELLS))

    @property
    def focus(self) -> Point | None:
        return self.places.get(int(self.field.focus[0]))

    @property
    def is_just_saved(self) -> bool:
        return any(isinstance(link, StateSaved) and link.tick == self.tick for link in self.unlogged[-1:])

    def fed(self, inputs: FieldFed) -> Self:
        intake = inputs.intake
        mood = np.array([[intake.valence_thousandths], [intake.arousal_thousandths]]) / 1_000
        run = replace(
            self,
            field=self.field._replace(valence=mood[0], arousal=mood[1]),
            clock=inputs.clock,
            intake=intake,
            feeds_since_saved=self.feeds_since_saved + 1,
            unlogged=(*self.unlogged, inputs),
        )
        # A mood that merely fades must not keep the field from its rest.
        if inputs.perceptions or inputs.wells is not None:
            run = replace(run, field=run.field._replace(stir=np.ones(1)), quiet_ticks=0, at_rest=False)
        if inputs.wells is not None:
            run = run.placed(inputs.wells, run.perceptions)
            run = run._stepped(_STEPS_PER_PERCEPTION if self.intake else _FIRST_STEPS)
        for perception in inputs.perceptions:
            run = run.placed(run.wells, (perception, *run.perceptions)[:PERCEPTIONS])._stepped(_STEPS_PER_PERCEPTION)
        return run

    def placed(self, wells: tuple[Point, ...], perceptions: tuple[Point, ...]) -> Self:
        """A point that stays keeps its fatigue and the focus, wherever it now stands."""
        was_at = {point: place for place, point in self.places.items()}
        run = replace(self, wells=wells, perceptions=perceptions)
        points, weights, fatigue = np.zeros_like(self.field.points), np.zeros((1, POINTS)), np.zeros((1, POINTS))
        focus = np.full(1, NO_FOCUS)
        for place, point in run.places.items():
            weights[0, place] = point.weight_thousandths / 1_000 * _OLDER_PERCEPTION ** max(0, place - WELLS)
            if (before := was_at.get(point)) is None:
                points[0, place] = lifted(direction_from_text(point.direction), self.tuning.dimensions)
            else:
                points[0, place], fatigue[0, place] = self.field.points[0, before], self.field.fatigue[0, before]
                focus[0] = place if before == self.field.focus[0] else focus[0]
        weights[0, :WELLS] /= _crowding(points[0, :WELLS])
        arranged = self.field._replace(points=points, weights=weights, fatigue=fatigue, focus=focus)
        return replace(run, field=arranged, noted=self.noted & {point.seq for point in run.places.values()})

    def moved(self, moved: Field, foci: NDArray[np.int64]) -> Self:
        places, chain, dwelt = self.places, list(self.chain), Counter(self.dwelt)
        for place, steps in groupby(foci.tolist()):
            if place != NO_FOCUS:
                seq = places[place].seq
                chain = [*(earlier for earlier in chain if earlier != seq), seq]
                dwelt[seq] += len(list(steps))
        present = {point.seq for point in places.values()}
        kept = {seq: steps for seq, steps in dwelt.items() if seq in present}
        return replace(self, field=moved, chain=tuple(chain[-CHAIN_STEPS:]), dwelt=kept)

    def affinity(self, embeddings: NDArray[np.floating]) -> Floats:
        """How near the field is to each text, from the built-in embedder's vectors: a soft maximum of the cosines."""
        dimensions = self.tuning.dimensions
        cosines = lifted(coordinates(embeddings, dimensions), dimensions) @ self.field.particles[0].T
        nearness: Floats = np.log(np.exp(4 * cosines).mean(axis=1)) / 4
        return nearness

    def _stepped(self, count: int) -> Self:
        moved, foci = run_ticks(self.field, count, self.strengths)
        return self.moved(moved, foci[0])


def _crowding(wells: Floats) -> Floats:
    """Wells in one place share their depth. Else ten scenes on one topic would fling a particle back and forth."""
    overlaps = np.exp((2 * wells @ wells.T - 2) / _OVERLAP_RANGE) * wells.any(axis=1)
    crowding: Floats = np.maximum(overlaps.sum(axis=1), 1)
    return crowding

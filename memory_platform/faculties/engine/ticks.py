"""Ticks: which one is due, and running many runs together, each as far as its next episode or state.

The tick that is due is a function of the time since the persona was last spoken to.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

import numpy as np

from memory_platform.faculties.engine.field import Field
from memory_platform.faculties.engine.forces import Strengths, run_ticks
from memory_platform.faculties.engine.run import FieldRun
from memory_platform.faculties.engine.states import saved
from memory_platform.schemas.engine import Clock, EpisodeNoted, Pace, Tuning
from memory_platform.schemas.settings import Settings


def tuning_of(settings: Settings) -> Tuning:
    return Tuning(**{name: getattr(settings, f"engine_{name}") for name in Tuning.model_fields})


def tick_due(clock: Clock, tuning: Tuning, now: datetime) -> int:
    silence_s = max(0.0, min((now - clock.heard_at).total_seconds(), tuning.dormant_days * 86_400))
    brisk_s = min(silence_s, tuning.quiet_minutes * 60)
    return clock.tick_then + int(brisk_s / tuning.tick_s) + int((silence_s - brisk_s) / tuning.quiet_tick_s)


def pace_of(clock: Clock, tuning: Tuning, now: datetime) -> Pace:
    silence_s = (now - clock.heard_at).total_seconds()
    if silence_s >= tuning.dormant_days * 86_400:
        return "dormant"
    return "conversation" if silence_s < tuning.quiet_minutes * 60 else "quiet"


def shifted(clock: Clock, ticks: int) -> Clock:
    return Clock(heard_at=clock.heard_at, tick_then=clock.tick_then + ticks)


# A batch is as large as stays in the processor's cache.
_BATCH_DIMENSIONS = 2_048
_EPISODE_STEPS = 3
_LEAST_DWELLING = 0.1


def ticked(run: FieldRun, target: int) -> FieldRun:
    return ticked_together([run], [target])[0]


def ticked_together(runs: Sequence[FieldRun], targets: Sequence[int]) -> list[FieldRun]:
    """Each run at its target, or as it is if it is there already. The result doesn't depend on the company."""
    runs = list(runs)
    while True:
        kinds: defaultdict[tuple[int, Strengths], dict[int, int]] = defaultdict(dict)
        for place, (run, target) in enumerate(zip(runs, targets, strict=True)):
            if run.tick < target and run.at_rest:
                runs[place] = replace(run, tick=target)
            elif run.tick < target:
                kinds[run.tuning.dimensions, run.strengths][place] = _next_stop(run, target) - run.tick
        if not kinds:
            return runs
        for (dimensions, _), counts in kinds.items():
            waiting = iter(sorted(counts, key=counts.__getitem__))
            while batch := list(islice(waiting, max(1, _BATCH_DIMENSIONS // dimensions))):
                arrived = _ticked_batch([runs[place] for place in batch], [counts[place] for place in batch])
                for place, run in zip(batch, arrived, strict=True):
                    runs[place] = run


def _next_stop(run: FieldRun, target: int) -> int:
    periods = run.tuning.episode_ticks, run.tuning.state_ticks
    return min(target, *((run.tick // period + 1) * period for period in periods))


def _ticked_batch(runs: Sequence[FieldRun], counts: Sequence[int]) -> list[FieldRun]:
    """The counts ascend, and each run leaves the batch when its own is reached."""
    field, done, arrived = Field.together([run.field for run in runs]), 0, []
    foci = np.empty((len(runs), counts[-1]), np.int64)
    first = 0
    for place, (run, count) in enumerate(zip(runs, counts, strict=True)):
        if count > done:
            field = field.only(slice(place - first, None))
            field, foci[place:, done:count] = run_ticks(field, count - done, run.strengths)
            first, done = place, count
        moved = run.moved(field.only([place - first]), foci[place, :count])
        arrived.append(_at_stop(replace(moved, tick=run.tick + count, quiet_ticks=run.quiet_ticks + count)))
    return arrived


def _at_stop(run: FieldRun) -> FieldRun:
    if run.tick % run.tuning.episode_ticks == 0:
        run = _with_episode(run)
    return saved(run) if run.tick % run.tuning.state_ticks == 0 else run


def _with_episode(run: FieldRun) -> FieldRun:
    """It is logged only if it names something that no episode has."""
    least = _LEAST_DWELLING * sum(run.dwelt.values())
    longest = sorted(
        (seq for seq, steps in run.dwelt.items() if steps >= least), key=lambda seq: (-run.dwelt[seq], seq)
    )
    seqs = tuple(longest[:_EPISODE_STEPS])
    if run.noted.issuperset(seqs):
        return replace(run, dwelt={})
    episode = EpisodeNoted(tick=run.tick, seqs=seqs)
    return replace(run, dwelt={}, noted=run.noted.union(seqs), unlogged=(*run.unlogged, episode))

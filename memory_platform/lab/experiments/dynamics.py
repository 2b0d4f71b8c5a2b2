"""Left alone, does recall find a way between circling a few memories and jumping at random?"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product
from statistics import fmean

from memory_platform.lab.bench import Bench
from memory_platform.lab.inference import Hypothesis, all_of, mean_of, some_of, verdict_on
from memory_platform.lab.unattended import left_alone
from memory_platform.schemas.lab import Estimate, Experiment, Plot

# Both measures are shares of what memories drawn at random would score.
_NOT_LOCKED = Hypothesis("above", 1 / 3)
_NOT_SHATTERED = Hypothesis("below", 0.9)
_DRAWS = 20
_FEWEST_MEMORIES = 20
_COUNTED_MEMORIES = 10_000
_CONTROL = "as many memories for each turn, drawn at random"

Turns = Sequence[Sequence[int]]


def run(bench: Bench) -> Experiment:
    sizes, memories = bench.sizes, bench.memories()
    if len(memories) < _FEWEST_MEMORIES:
        reason = f"It takes {_FEWEST_MEMORIES} messages from users to wander among, and there are {len(memories)}."
        return Experiment("dynamics", "inconclusive", reason, _CONTROL, "not run")
    pool = len(bench.subject.log(types=["message.perceived", "reply.kept"], last=_COUNTED_MEMORIES))
    cues = random.Random(bench.seed("dynamics")).sample(memories, sizes.seeds)

    def wander(damping: float, noise: float, seed: int) -> list[list[int]]:
        settings = {"rumination_damping": damping, "association_noise": noise}
        with bench.passing_fork(settings) as fork:
            # The noise of a turn is drawn from its position in the log, so each seed starts from another.
            for _ in range(seed):
                fork.set("association_noise", noise)
            return left_alone(fork, *cues[seed], sizes.unattended_turns)

    cells = list(product(sizes.dampings, sizes.noises))
    scores: dict[tuple[float, float], list[tuple[float, float]]] = {cell: [] for cell in cells}
    for cell, seed in bench.each("dynamics", list(product(cells, range(sizes.seeds)))):
        turns = bench.step(f"dynamics/{cell}/{seed}/{sizes.unattended_turns}", partial(wander, *cell, seed))
        scores[cell].append(beside_chance(turns, pool, random.Random(seed)))
    estimates = {cell: _estimates(cell, scores[cell], len(cells)) for cell in cells}
    findings = {cell: all_of(each.finding for each in pair) for cell, pair in estimates.items()}
    counts, settings = Counter(findings.values()), bench.subject.settings()
    own = findings.get((settings["rumination_damping"], settings["association_noise"]))
    return Experiment(
        "dynamics",
        verdict_on(some_of(findings.values())),
        f"Of {len(cells)} cells, those between locking up and shattering: {counts['shown']} shown, "
        f"{counts['open']} open, {counts['ruled out']} ruled out.",
        _CONTROL,
        f"{len(cells)} cells, {sizes.seeds} seeds, {sizes.unattended_turns} turns",
        [each for pair in estimates.values() for each in pair],
        [
            Plot(
                f"{title}, as a share of chance's",
                "lines",
                "damping",
                [f"{damping:g}" for damping in sizes.dampings],
                {f"noise {n:g}": [estimates[d, n][place].effect for d in sizes.dampings] for n in sizes.noises},
            )
            for place, title in enumerate(("Recall diversity", "Jump rate"))
        ],
        [f"The cell of the persona's own settings is {own}."] if own else [],
    )


def jump_rate(turns: Turns) -> float:
    """The share of a turn's memories that the turn before didn't recall."""
    return fmean(len({*turn} - {*before}) / len(turn) if turn else 0 for before, turn in pairwise(turns))


def diversity(turns: Turns) -> float:
    """How many memories, each recalled equally often, would have the same entropy."""
    counts = Counter(seq for turn in turns for seq in turn)
    return math.exp(-sum(count / counts.total() * math.log(count / counts.total()) for count in counts.values()))


def beside_chance(turns: Turns, pool: int, chance: random.Random) -> tuple[float, float]:
    """The diversity and the jump rate."""
    draws = [[chance.sample(range(pool), max(1, len(turn))) for turn in turns] for _ in range(_DRAWS)]
    return diversity(turns) / fmean(map(diversity, draws)), jump_rate(turns) / max(fmean(map(jump_rate, draws)), 0.01)


def _estimates(cell: tuple[float, float], scores: Sequence[tuple[float, float]], cells: int) -> list[Estimate]:
    """A cell needs both of its claims, so the family is the cells alone."""
    claims = (("diversity", _NOT_LOCKED), ("jump rate", _NOT_SHATTERED))
    return [
        mean_of(f"damping {cell[0]:g}, noise {cell[1]:g}: {name}", values, claim, family=cells)
        for (name, claim), values in zip(claims, zip(*scores, strict=True), strict=True)
    ]

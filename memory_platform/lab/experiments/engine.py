"""Has the field any structure, and does it change what is recalled by more than chance in its start does?"""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice
from statistics import fmean

import numpy as np

from memory_platform.api.persona import Persona
from memory_platform.faculties.engine.field import Field
from memory_platform.faculties.engine.forces import ALL_FORCES
from memory_platform.lab import golden, script
from memory_platform.lab.bench import Bench
from memory_platform.lab.inference import Hypothesis, all_of, mean_over_runs, reason_from, verdict_on
from memory_platform.lab.lesions import LESIONS, links_of, net_phi, runs_at
from memory_platform.schemas.lab import Experiment, Plot

_TICKS_PER_STEP = 100
_CUES_PER_STEP = 3
_OFF_THE_FLOOR = Hypothesis("above", 0.05)
_MORE_THAN_RESEEDING = Hypothesis("above", 0, 0.01)
_CONTROL = "random particles; a field with no pull on recall; another seed; each force cut"


def run(bench: Bench) -> Experiment:
    sizes, cues = bench.sizes, [text for _, text in bench.memories()]
    if not (cues and bench.subject.settings()["engine"]):
        reason = "The engine is switched off." if cues else "The persona has no messages to recall."
        return Experiment("engine", "inconclusive", reason, _CONTROL, "not run")
    lives = [
        bench.step(f"engine/{seed}/{sizes.engine_steps}", partial(_life, bench, seed, cues))
        for seed in bench.each("engine", range(sizes.seeds))
    ]
    values = {name: np.array([life[name] for life in lives]) for name in lives[0]}
    claims = {
        "net Φ, less that of random particles": (values["whole"] - values["random"], _OFF_THE_FLOOR),
        "change in recall: zeroing less reseeding": (values["zeroed"] - values["reseeded"], _MORE_THAN_RESEEDING),
    }
    deciding = [mean_over_runs(name, each, claim, family=len(claims)) for name, (each, claim) in claims.items()]
    lesions = [
        mean_over_runs(f"net Φ lost without {force}", values["whole"] - values[force], family=len(LESIONS))
        for force in LESIONS
    ]
    verdict, reason = verdict_on(all_of(each.finding for each in deciding)), reason_from(deciding)
    if (drifted := golden.drifted()) and verdict == "passes":
        verdict, reason = "inconclusive", "The golden run has drifted, so this is not the field that was measured."

    def bars(title: str, label: str, names: Sequence[str]) -> Plot:
        xs = [f"no {name}" if name in LESIONS else name for name in names]
        return Plot(title, "bars", "field", xs, {label: [round(float(values[name].mean()), 4) for name in names]})

    return Experiment(
        "engine",
        verdict,
        reason,
        _CONTROL,
        f"{sizes.seeds} seeds, {sizes.engine_steps} steps of {_TICKS_PER_STEP} ticks",
        [*deciding, *lesions],
        [
            bars("Net Φ", "net Φ", ["whole", *LESIONS, "random"]),
            bars("The change in what is recalled", "change", ["zeroed", "reseeded"]),
        ],
        [f"The golden run has drifted in {', '.join(drifted)}." if drifted else "The golden run is as it was."],
    )


def change_between(one: Sequence[str], other: Sequence[str]) -> float:
    """From 0 to 1: what the two rankings don't share of their first, of their first two, and so on."""
    depths = range(1, max(len(one), len(other)) + 1)
    tops = (({*one[:depth]}, {*other[:depth]}) for depth in depths)
    return fmean([1 - len(a & b) / max(len(a), len(b)) for a, b in tops] or [0])


def _life(bench: Bench, seed: int, cues: Sequence[str]) -> dict[str, list[float]]:
    """Two forks that differ only in their field's seed hear the same topics. A value for each step."""
    chance, values, ticks = random.Random(bench.seed("engine", seed)), defaultdict(list), []
    first, second = ({"engine_seed": chance.getrandbits(60), "association_noise": 0} for _ in range(2))
    with bench.passing_fork(first) as fork, bench.passing_fork(second) as reseeded:
        pull = fork.settings()["engine_pull"]
        for topic in islice(script.topics(bench.language, chance.getrandbits(32)), bench.sizes.engine_steps):
            for each in (reseeded, fork):
                each.perceive_many(({"text": text, "conversation": topic[0]} for text in topic), live=True)
                each.catch_up()
                tick = each.engine.tick(_TICKS_PER_STEP).tick
            ticks.append(tick)
            asked = chance.choices(cues, k=_CUES_PER_STEP)
            own = _recalled(fork, asked)
            fork.set("engine_pull", 0)
            for name, other in (("zeroed", fork), ("reseeded", reseeded)):
                values[name].append(fmean(map(change_between, own, _recalled(other, asked))))
            fork.set("engine_pull", pull)
        links = links_of(fork)
    for name, strengths in {**LESIONS, "whole": ALL_FORCES}.items():
        fields = [run.field for run in runs_at(links, ticks, strengths)]
        values[name] = list(map(net_phi, fields))
    for field in fields:
        drawn = Field.seeded(chance.getrandbits(60), field.particles.shape[2])
        values["random"].append(net_phi(field._replace(particles=drawn.particles)))
    return values


def _recalled(fork: Persona, cues: Sequence[str]) -> list[list[str]]:
    # With room for all, so that the budget plays no part.
    return [[memory.text for memory in fork.context(cue, budget=10**6).memories] for cue in cues]

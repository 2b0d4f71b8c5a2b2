"""What the field is worth: its net Φ, each force's share of that, and how well it foresees what will be recalled.

    python -m benchmarks.engine_field FILE

FILE holds conversations, as for the recall benchmarks. Each conversation of a case is imported in turn and followed
by ten minutes' ticks. The next one then "calls up" what recall finds for its messages, and each predictor ranks all
earlier messages. Intervals are 95%, over those steps.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform import Platform
from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.field import Field, coordinates, unit
from memory_platform.faculties.engine.forces import ALL_FORCES, Strengths, tick
from memory_platform.faculties.engine.run import FieldRun, Link
from memory_platform.lab.lesions import LESIONS, links_of, net_phi, runs_at
from memory_platform.memory.built_in_vectors import built_in_vectors

TICKS = 600
CALLED_UP = 3
RATES = (0.3, 0.1, 0.03, 0.01, 0.003)
NO_FORCES = Strengths(0, 0, 0, 0)


@dataclass(frozen=True)
class Life:
    links: list[Link]
    # Of each message, in order.
    vectors: np.ndarray
    # After each conversation, whether the next one called up each message so far.
    called_up: list[np.ndarray]


def live(platform: Platform, case: Case) -> Life:
    persona = platform.create_persona(case["name"])
    called_up, told = [], []
    for _, group in groupby(case["turns"], key=lambda turn: turn["conversation"]):
        turns = list(group)
        if told:
            found = (persona.recall(each["text"][:1_000], CALLED_UP, each["at"], ["message"]) for each in turns)
            called_up.append(np.isin(told, [memory.id for memories in found for memory in memories]))
        persona.perceive_many(turns)
        persona.catch_up()
        persona.engine.tick(TICKS)
        told += [turn["id"] for turn in turns]
    texts = {event.seq: event.body["text"] for event in persona.log(types=["message"]) if event.body}
    vectors = built_in_vectors(platform._database, persona.id, texts)
    return Life(links_of(persona), unit(np.array([vectors[seq].mean(axis=0) for seq in texts])), called_up)


def runs_of(lives: Sequence[Life], strengths: Strengths) -> list[list[FieldRun]]:
    """Each life's field after each conversation, from the logged inputs alone."""
    return [
        list(runs_at(life.links, range(TICKS, TICKS * len(life.called_up) + 1, TICKS), strengths)) for life in lives
    ]


def auc(scores: np.ndarray, wanted: np.ndarray) -> float:
    """The chance that a message which was called up ranks above one which wasn't."""
    ranks, count = scores.argsort().argsort(), wanted.sum()
    return float((ranks[wanted].sum() - count * (count - 1) / 2) / (count * (len(wanted) - count)))


def interval(values: Sequence[float] | np.ndarray) -> str:
    return f"{np.mean(values):.3f} ± {1.96 * np.std(values, ddof=1) / len(values) ** 0.5:.3f}"


def steps(lives: Sequence[Life], runs: list[list[FieldRun]]) -> Iterator[tuple[FieldRun, np.ndarray, np.ndarray]]:
    for life, life_runs in zip(lives, runs, strict=True):
        for run, wanted in zip(life_runs, life.called_up, strict=True):
            if 0 < wanted.sum() < len(wanted):
                yield run, life.vectors[: len(wanted)], wanted


def movement(run: FieldRun, strengths: Strengths) -> float:
    return float(np.linalg.norm(tick(run.field, strengths).particles - run.field.particles, axis=2).mean())


def report(lives: Sequence[Life]) -> None:
    whole = list(steps(lives, runs_of(lives, ALL_FORCES)))
    fields = [run.field for run, _, _ in whole]
    random = [field._replace(particles=Field.seeded(seed, 64).particles) for seed, field in enumerate(fields)]
    for name, each in (("random fields", random), ("lived fields", fields)):
        nets = [net_phi(field) for field in each]
        raw = np.mean([phi.raw_components(field.particles, field.points[0])["phi"] for field in each])
        print(
            f"{name}: net Φ {interval(nets)}, from {min(nets):.3f} to {max(nets):.3f}; raw {raw:.3f}; {len(nets)} steps"
        )

    ours = np.array([auc(run.affinity(vectors), wanted) for run, vectors, wanted in whole])
    alone = {name: NO_FORCES._replace(**{name: value}) for name, value in ALL_FORCES._asdict().items()}
    sizes = {name: np.mean([movement(run, strengths) for run, _, _ in whole]) for name, strengths in alone.items()}
    for name, size in sizes.items():
        cut = list(steps(lives, runs_of(lives, LESIONS[name])))
        lost = np.array([net_phi(field) - net_phi(run.field) for field, (run, _, _) in zip(fields, cut, strict=True)])
        without = np.array([auc(run.affinity(vectors), wanted) for run, vectors, wanted in cut])
        print(
            f"{name}: {size / sum(sizes.values()):.0%} of the force; adds {interval(lost)} to net Φ, "
            f"and {interval(ours - without)} to the AUC"
        )

    others = defaultdict(list)
    for _, vectors, wanted in whole:
        others["the latest first"].append(auc(np.arange(len(wanted)), wanted))
        for rate in RATES:
            weights = (1 - rate) ** np.arange(len(wanted))[::-1]
            for name, each in (("raw", vectors), ("centred", coordinates(vectors, 512))):
                others[f"moving average of {name} vectors, at {rate}"].append(auc(each @ (weights @ each), wanted))
    print(f"the field: AUC {interval(ours)}")
    for name, values in others.items():
        print(f"{name}: AUC {interval(values)}; the field gains {interval(ours - values)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    with benchmark_platform() as platform:
        lives = [live(platform, case) for case in read_cases(parser.parse_args().file)]
    report(lives)


if __name__ == "__main__":
    main()

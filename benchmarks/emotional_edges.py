"""What emotional edges join, and what they cost as a persona grows.

usage: python -m benchmarks.emotional_edges EMOBANK_CSV [--memories N]

The large persona's appraisals are those of the dev split, repeated with some jitter, so nothing is embedded.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

import memory_platform
from benchmarks.rated_sentences import Rated, emobank
from benchmarks.scratch import benchmark_platform
from memory_platform.faculties.emotion.appraisal import appraise
from memory_platform.faculties.emotion.association import associations_of, reach_from
from memory_platform.faculties.emotion.edges import Activated
from memory_platform.faculties.emotion.faculty import appraiser_of
from memory_platform.faculties.emotion.projector import EMOTION
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Subject

START = datetime(2015, 1, 1, tzinfo=UTC)
# Ten messages a day for the rated sentences, and thirty for the large persona.
RATED_GAP, LARGE_GAP = timedelta(hours=2.4), timedelta(minutes=48)
SAMPLES = 100
SCAN = """
    SELECT seq FROM projection.appraisal WHERE persona = %s
    ORDER BY abs(valence - 300) + abs(arousal - 500) LIMIT 3
"""


def what_edges_join(platform: memory_platform.Platform, dev: Rated) -> None:
    persona = platform.create_persona("rated")
    # In the file, sentences of one document are neighbours.
    order = np.random.default_rng(0).permutation(len(dev.texts))
    persona.perceive_many({"text": dev.texts[n], "at": START + place * RATED_GAP} for place, n in enumerate(order))
    persona.catch_up()
    found = platform.sql("SELECT from_seq, to_seq FROM memory.associations WHERE persona = 'rated'")
    edges = order[np.array([list(row.values()) for row in found]) - 2]
    cosines = dev.vectors @ dev.vectors.T
    np.fill_diagonal(cosines, -1)
    pairs = {
        "edges": edges,
        "random pairs": np.column_stack(np.triu_indices(len(order), 1)),
        "nearest in meaning": np.column_stack([np.arange(len(order)), cosines.argmax(axis=1)]),
    }
    for name, each in pairs.items():
        apart = abs(dev.ratings[each[:, 0]] - dev.ratings[each[:, 1]]).sum(axis=1).mean()
        print(f"{name:<20}{len(each):>8,} pairs, {apart:.3f} apart in ratings, cosine {cosines[*each.T].mean():.3f}")
    print(f"most edges at one memory: {max(Counter(edges.ravel().tolist()).values())}")


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def growth(platform: memory_platform.Platform, dev: Rated, largest: int) -> None:
    persona, installation, chance = platform.create_persona("large"), platform._installation, np.random.default_rng(0)
    runtime, database = installation.runtime, installation.database
    felt = np.array([(each.valence, each.arousal) for each in appraise(dev.texts, dev.vectors[:, None])])
    seqs: list[int] = []

    def add(count: int) -> None:
        values = (felt[chance.integers(len(felt), size=count)] + chance.normal(0, 0.02, (count, 2))).clip((-1, 0), 1)
        head = persona.head
        persona.perceive_many(
            {"text": "A memory.", "at": START + (len(seqs) + n) * LARGE_GAP, "valence": v, "arousal": a}
            for n, (v, a) in enumerate(values.tolist())
        )
        seqs.extend(new := range(head + 1, head + 1 + count))
        for start in range(0, count, 2_000):
            subjects = [Subject(seq, 0) for seq in new[start : start + 2_000]]
            deriving.answer_subjects(database, persona.id, appraiser_of(installation), subjects)

    def spread(seq: int) -> None:
        with database.connection() as connection:
            associations_of(
                connection, persona.id, reach_from(connection, persona.id, {seq: Activated(1, 0, seq)}, 3), 10
            )

    def scan() -> None:
        with database.connection() as connection:
            connection.execute(SCAN, [persona.id]).fetchall()

    project = partial(runtime.advance, persona.id, [EMOTION])
    for size in (largest // 100, largest // 10, largest):
        add(size - len(seqs))
        project()
        [(edges,)] = (row.values() for row in platform.sql("SELECT count(*) FROM associations WHERE persona = 'large'"))
        times = {"adding one": [], "spreading 3 hops": [], "a bare scan for partners": []}
        for seq in chance.choice(seqs, SAMPLES).tolist():
            add(1)
            for samples, work in zip(times.values(), (project, partial(spread, seq), scan), strict=True):
                samples.append(milliseconds(work))
        shown = (f"{name} {np.median(each):.1f} ms (p95 {np.percentile(each, 95):.1f})" for name, each in times.items())
        print(f"{size:>8,} memories, {edges:>8,} edges; {'; '.join(shown)}", flush=True)
    for projections in (["emotion"], []):
        took_ms = milliseconds(partial(platform.replay, "large", projections=projections))
        print(f"replay of {projections or 'every projection'}: {1000 * persona.head / took_ms:,.0f} events a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emobank", type=Path)
    parser.add_argument("--memories", type=int, default=100_000)
    options = parser.parse_args()
    dev = emobank(options.emobank, "dev")
    with benchmark_platform() as platform:
        what_edges_join(platform, dev)
        growth(platform, dev, options.memories)


if __name__ == "__main__":
    main()

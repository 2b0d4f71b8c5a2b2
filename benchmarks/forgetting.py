"""How long forgetting one message takes in a short life and in a long one, beside a replay of the same persona.

    python -m benchmarks.forgetting FILE [--sizes 10000 100000] [--home HOME]

FILE holds conversations, as for the recall benchmarks. They are repeated at later dates. The vectors are generated
from each text's hash, and so are the appraisals. A few turns with a stand-in model come at the start and at the end.
"""

import argparse
import hashlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

import memory_platform
from benchmarks.filling import endless_life
from benchmarks.recall_cases import Case, persona_named, read_cases
from benchmarks.scratch import benchmark_platform, seconds
from benchmarks.stand_in import stand_in

TURNS = 15
REPEATS = 5


def _chance(text: str) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]))


class GeneratedVectors:
    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.array([_chance(text).standard_normal(384, np.float32) for text in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if texts else vectors

    embed_queries = embed


def rated_life(cases: list[Case]) -> Iterator[dict[str, Any]]:
    for number, message in enumerate(endless_life(cases)):
        valence, arousal = _chance(f"{number} {message['text']}").normal((0.15, 0.45), (0.25, 0.12))
        yield message | {"valence": float(np.clip(valence, -1, 1)), "arousal": float(np.clip(arousal, 0, 1))}


def fill(home: Path, sizes: list[int], cases: list[Case]) -> None:
    lines = cycle(turn["text"] for case in cases for turn in case["turns"])
    with stand_in(cycle(["I see. Tell me more."])) as url, memory_platform.connect(home, llm_url=url) as platform:
        embeddings = platform._installation.embeddings
        embeddings.embedder = GeneratedVectors(embeddings.variant)
        for size in sizes:
            persona = persona_named(platform, f"life-{size}")
            if persona.head < size:
                for line in islice(lines, TURNS):
                    persona.chat(line)
                persona.perceive_many(islice(rated_life(cases), size))
            persona.catch_up()
            for line in islice(lines, TURNS):
                persona.chat(line)
            persona.catch_up()


def forgetting_times(persona: memory_platform.Persona, size: int) -> dict[str, list[float]]:
    """Each message is forgotten once, and what that leaves to be derived again is done before the next."""

    def standing(**where: int) -> list[int]:
        return [event.seq for event in persona.log(types=["message"], **where) if event.body]

    chosen = {
        "an early message": standing(known_at=1_000)[-REPEATS * 20 :: 20],
        "one in the middle": standing(known_at=size // 2, last=1_000)[-REPEATS * 20 :: 20],
        "the last imported": standing(known_at=size, last=1_000)[-REPEATS * 20 :: 20],
        "a turn at the start": standing(known_at=300)[:REPEATS],
        "the newest turn": standing(last=200)[: -REPEATS - 1 : -1],
    }
    times: dict[str, list[float]] = {name: [] for name in chosen}
    for name, seqs in chosen.items():
        for seq in seqs:
            times[name].append(seconds(partial(persona.forget, seq)))
            persona.catch_up()
    return times


def longest_wait_s(persona: memory_platform.Persona, work: Callable[[], object]) -> float:
    """For a write and its folding, while the work goes on."""
    runtime = persona._installation.runtime

    def write() -> None:
        persona.perceive("Still there?")
        runtime.advance(persona.id, runtime.projectors)

    with ThreadPoolExecutor(1) as pool:
        working, waits = pool.submit(work), []
        while not wait([working], timeout=0.1).done:
            waits.append(seconds(write))
        working.result()
    return max(waits, default=0)


def measure(home: Path, sizes: list[int]) -> None:
    with memory_platform.connect(home, clearing_wait_s=0) as platform:
        embeddings = platform._installation.embeddings
        embeddings.embedder = GeneratedVectors(embeddings.variant)
        for size in sizes:
            persona = platform.persona(f"life-{size}")
            print(f"{size:,} messages, {persona.head:,} events")
            for name, times in forgetting_times(persona, size).items():
                print(f"  {name:<20} median {statistics.median(times):.2f} s, most {max(times):.2f} s", flush=True)
            started = time.perf_counter()
            differing = platform.replay(persona.name, check=True, jobs=1).differing_rows
            print(f"  baseline: folding it all, {time.perf_counter() - started:.1f} s; {differing} rows differ")
        platform.backup()
        persona.forget(persona.log(types=["message"], known_at=sizes[-1] // 3, last=1)[0].seq)
        started = time.perf_counter()
        longest = longest_wait_s(platform.persona(f"life-{sizes[0]}"), lambda: print(*platform.scrub(), end=""))
        print(f"clearing every file: {time.perf_counter() - started:.1f} s; the longest write took {longest:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    with benchmark_platform(arguments.home) as platform:
        home = platform._installation.config.home
        fill(home, arguments.sizes, read_cases(arguments.file))
        measure(home, arguments.sizes)


if __name__ == "__main__":
    main()

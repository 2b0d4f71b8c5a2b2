"""Import speed against the bare embedder, recall's latency against BM25 in SQL, and the memory of many personas.

usage: python -m benchmarks.recall_speed [--home DIR] [--only import|latency|memory] FILE

The large personas repeat the file's conversations at later dates. Each distinct passage is embedded once.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import psycopg

import memory_platform
from benchmarks.filling import fill
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform, seconds
from memory_platform.config import Config, as_environment
from memory_platform.memory.text.passages import passages
from memory_platform.models.embedder import local_embedder

SIZES = (10_000, 100_000)
QUESTIONS = 300
PERSONAS = 1_000
MESSAGES_EACH = 100


def measure_import(platform: memory_platform.Platform, cases: list[Case]) -> Iterator[dict[str, object]]:
    local_embedder().embed(["warm"])
    bare_s = import_s = 0.0
    # Taking turns spreads any other load on the machine over both.
    for case in cases[:5]:
        texts = [turn["text"][start:end] for turn in case["turns"] for start, end in passages(turn["text"])]
        bare_s += seconds(partial(local_embedder().embed, texts))
        persona = platform.create_persona(f"import-{uuid4().hex[:8]}")
        import_s += seconds(partial(persona.perceive_many, case["turns"])) + seconds(persona.catch_up)
    messages = sum(len(case["turns"]) for case in cases[:5])
    yield {
        "bare_messages_per_s": messages / bare_s,
        "import_messages_per_s": messages / import_s,
        "share": bare_s / import_s,
    }


def measure_latency(platform: memory_platform.Platform, cases: list[Case]) -> Iterator[dict[str, object]]:
    config = platform._installation.config
    fill(config, {f"life-{size}": size for size in SIZES}, cases)
    queries = [question["query"] for case in cases for question in case["questions"]][:QUESTIONS]

    def command_s(*arguments: str) -> float:
        command = [sys.executable, "-m", "memory_platform", *arguments]
        run = partial(subprocess.run, command, env=os.environ | as_environment(config), check=True, capture_output=True)
        return float(np.median([seconds(run) for _ in range(5)]))

    for size in SIZES:
        persona = platform.persona(f"life-{size}")
        persona.recall(queries[0], deep=True)
        warm = [seconds(partial(persona.recall, query)) for query in queries]
        deep = [seconds(partial(persona.recall, query, deep=True)) for query in queries[::15]]
        with psycopg.connect(platform.status().database_url, autocommit=True) as sql:
            search = partial(sql.execute, "SELECT * FROM memory.search(%s, %s, 10)")
            in_sql = [seconds(partial(search, [persona.name, query])) for query in queries[::5]]
        yield {
            "messages": size,
            "recall_p50_ms": 1000 * np.median(warm),
            "recall_p95_ms": 1000 * np.percentile(warm, 95),
            "deep_p50_ms": 1000 * np.median(deep),
            "sql_p95_ms": 1000 * np.percentile(in_sql, 95),
            "cold_recall_s": command_s("recall", queries[0], "-p", persona.name),
            "cold_status_s": command_s("status"),
        }


def measure_memory(platform: memory_platform.Platform, cases: list[Case]) -> Iterator[dict[str, object]]:
    config, names = platform._installation.config, [f"crowd-{MESSAGES_EACH}-{number}" for number in range(PERSONAS)]
    fill(config, dict.fromkeys(names, MESSAGES_EACH), cases)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool.apply(serve, (config, names, cases[0]["questions"][0]["query"]))


def serve(config: Config, names: list[str], query: str) -> dict[str, object]:
    peaks = []
    with memory_platform.connect(config.home) as platform:
        for name in names * 2:
            platform.persona(name).recall(query)
            peaks.append(peak_mb())
    return {"personas": len(names), "peak_mb_after_one": peaks[0], "peak_mb_after_all": peaks[-1]}


def peak_mb() -> float:
    """Linux only. getrusage would count the parent's peak as well."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def main() -> None:
    measures = {"import": measure_import, "latency": measure_latency, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here, so that a second run needn't build them")
    parser.add_argument("--only", choices=measures)
    arguments = parser.parse_args()
    with benchmark_platform(arguments.home) as platform:
        for name in [arguments.only] if arguments.only else measures:
            for figures in measures[name](platform, read_cases(arguments.file)):
                print(json.dumps({key: round(value, 2) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()

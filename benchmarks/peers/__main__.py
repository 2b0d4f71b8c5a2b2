"""Our speed and recall beside peers', in one run and on one Postgres.

    python -m benchmarks.peers [--only log|memory] [--cases N] [--questions N] FILE

The log goes beside the eventsourcing library and bare inserts. Ingest and recall go beside mem0 and Hindsight in
their modes without a language model, which neither is meant to run in. FILE holds labelled conversations. Each peer
is installed into an environment of its own in the user's cache, about 1.5 GB in all.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

from benchmarks.peers.environments import Runner
from benchmarks.peers.shared_models import serving_models
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform

TOP = 10
LOG_JOB = {"singles": 3_000, "batches": 50, "batch_size": 1_000, "text": "I moved to Oslo, near a tram stop."}
ROUNDS = 3
# Each label's script, and what it is told besides.
MEMORIES: dict[str, tuple[str, dict[str, Any]]] = {
    "memory-platform": ("our_memory", {"deep": False}),
    "memory-platform, deep": ("our_memory", {"deep": True}),
    "mem0": ("with_mem0", {}),
    "Hindsight": ("with_hindsight", {"reranks": False}),
    "Hindsight, re-ranked": ("with_hindsight", {"reranks": True}),
}


def compare_logs(runner: Runner) -> None:
    print("| events a second | single appends | in batches of 1,000 | read back in order |\n|---|---|---|---|")
    scripts = {"memory-platform": "our_log", "eventsourcing": "with_eventsourcing", "bare inserts": "bare_inserts"}
    # In turns, so that a busy moment doesn't fall on one alone.
    rounds = [{label: runner.run(script, LOG_JOB) for label, script in scripts.items()} for _ in range(ROUNDS)]
    for label in scripts:
        rates = (statistics.median(each[label][name] for each in rounds) for name in ("single", "batched", "read"))
        print(f"| {label} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |", flush=True)


def compare_memories(runner: Runner, cases: list[Case]) -> None:
    evidence = [set(question["evidence"]) for case in cases for question in case["questions"]]
    messages = sum(len(case["turns"]) for case in cases)
    with serving_models() as models:
        print(f"\n{messages:,} messages and {len(evidence):,} questions.")
        print(f"HTTP adds {models.overhead_ms():.1f} ms to each of a peer's calls of the embedder.\n")
        print(f"| | messages a second | median recall, ms | evidence in the top {TOP} |\n|---|---|---|---|")
        for label, (script, options) in MEMORIES.items():
            result = runner.run(script, {"cases": cases, "top": TOP, "models_url": models.url} | options)
            shares = (
                len(wanted & set(found[:TOP])) / len(wanted)
                for wanted, found in zip(evidence, result["found"], strict=True)
            )
            rate, median_ms = messages / result["ingest_s"], 1_000 * statistics.median(result["recall_s"])
            print(f"| {label} | {rate:,.0f} | {median_ms:,.0f} | {statistics.fmean(shares):.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", choices=("log", "memory"))
    parser.add_argument("--cases", type=int, help="only the first so many")
    parser.add_argument("--questions", type=int, help="at most so many of each case, evenly spaced")
    arguments = parser.parse_args()
    cases = read_cases(arguments.file)[: arguments.cases]
    for case in cases if arguments.questions else ():
        case["questions"] = case["questions"][:: -(-len(case["questions"]) // arguments.questions)]
    with benchmark_platform() as platform:
        runner = Runner(platform)
        if arguments.only != "memory":
            compare_logs(runner)
        if arguments.only != "log":
            compare_memories(runner, cases)


if __name__ == "__main__":
    main()

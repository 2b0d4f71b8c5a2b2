"""Our speed and recall beside peers', in one run and on one Postgres.

    python -m benchmarks.peers [--only log|memory] [--cases N] [--questions N] [--release CHECKOUT] [--reranked] FILE

The log goes beside the eventsourcing library and bare inserts. Ingest and recall go beside mem0 and Hindsight in
their modes without a language model, which neither is meant to run in. FILE holds labelled conversations. Each peer
is installed into an environment of its own in the user's cache, about 1.5 GB in all.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.environments import Runner
from benchmarks.peers.shared_models import serving_models
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform

TOP = 10
LOG_JOB = {"singles": 3_000, "batches": 50, "batch_size": 1_000, "text": "I moved to Oslo, near a tram stop."}
ROUNDS = 3
# Recall counts as ready once its score is this near to the final one.
NEARLY = 0.03
OURS, RELEASE, PEERS = "memory-platform", "memory-platform, the release", ("mem0", "Hindsight")
# Each label's script, and what it is told besides.
Contenders = dict[str, tuple[str, dict[str, Any]]]
MEMORIES: Contenders = {
    OURS: ("our_memory", {"deep": False, "asks_early": True}),
    "mem0": ("with_mem0", {}),
    "Hindsight": ("with_hindsight", {"reranks": False}),
}
RERANKED: Contenders = {
    "memory-platform, deep": ("our_memory", {"deep": True}),
    "Hindsight, re-ranked": ("with_hindsight", {"reranks": True}),
}


class Figures(NamedTuple):
    # Messages a second, until all is done and until recall is ready.
    rate: float
    ready_rate: float
    recall_ms: float


def compare_logs(runner: Runner) -> None:
    print("| events a second | single appends | in batches of 1,000 | read back in order |\n|---|---|---|---|")
    scripts = {"memory-platform": "our_log", "eventsourcing": "with_eventsourcing", "bare inserts": "bare_inserts"}
    # In turns, so that a busy moment doesn't fall on one alone.
    rounds = [{label: runner.run(script, LOG_JOB) for label, script in scripts.items()} for _ in range(ROUNDS)]
    for label in scripts:
        rates = (statistics.median(each[label][name] for each in rounds) for name in ("single", "batched", "read"))
        print(f"| {label} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |", flush=True)


def compare_memories(runner: Runner, contenders: Contenders, cases: list[Case], warming: Case) -> None:
    evidence = [set(question["evidence"]) for case in cases for question in case["questions"]]
    messages = sum(len(case["turns"]) for case in cases)

    def score(found: list[list[str]]) -> float:
        shares = (len(wanted & set(ids[:TOP])) / len(wanted) for wanted, ids in zip(evidence, found, strict=True))
        return statistics.fmean(shares)

    figures, remarks = {}, []
    with serving_models() as models:
        print(f"\n{messages:,} messages and {len(evidence):,} questions.")
        print(f"HTTP adds {models.overhead_ms():.1f} ms to each of a peer's calls of the embedder.\n")
        print(
            f"| | messages a second, caught up | until recall is within {NEARLY} | median recall "
            f"| evidence in the top {TOP} |\n|---|---|---|---|---|"
        )
        job = {"cases": cases, "warming": warming, "top": TOP, "models_url": models.url}
        for label, (script, options) in contenders.items():
            result = runner.run(script, job | options)
            final, ready_s = score(result["found"]), result["ingest_s"]
            if early := result.get("early"):
                remarks.append(
                    f"Straight after an import, {label} scores {score(early['found']):.3f}, "
                    f"and that first recall takes {statistics.median(early['recall_s']):.2f} s."
                )
                if score(early["found"]) >= final - NEARLY:
                    ready_s = early["ready_s"]
            recall_ms = 1_000 * statistics.median(result["recall_s"])
            own = figures[label] = Figures(messages / result["ingest_s"], messages / ready_s, recall_ms)
            ready = f"{own.ready_rate:,.0f}" if early or script != "our_memory" else "not measured"
            print(f"| {label} | {own.rate:,.0f} | {ready} | {recall_ms:,.1f} ms | {final:.3f} |", flush=True)
    ours, peers = figures[OURS], [figures[label] for label in PEERS]
    remarks.append(
        f"Against the faster peer: {ours.rate / max(each.rate for each in peers):.1f} times caught up, "
        f"{ours.ready_rate / max(each.ready_rate for each in peers):.1f} until recall is ready, "
        f"and {min(each.recall_ms for each in peers) / ours.recall_ms:.1f} for a recall."
    )
    if release := figures.get(RELEASE):
        remarks.append(
            f"Against the release: {ours.rate / release.rate:.2f} times caught up, "
            f"and {release.recall_ms / ours.recall_ms:.1f} for a recall."
        )
    print("", *remarks, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", choices=("log", "memory"))
    parser.add_argument("--cases", type=int, help="only the first so many")
    parser.add_argument("--questions", type=int, help="at most so many of each case, evenly spaced")
    parser.add_argument("--release", type=Path, help="a checkout of an earlier release, to run beside this one")
    parser.add_argument("--reranked", action="store_true", help="also the slow contenders, which re-rank")
    arguments = parser.parse_args()
    contenders = MEMORIES | (RERANKED if arguments.reranked else {})
    if arguments.release:
        if not (arguments.release / "memory_platform" / "__init__.py").is_file():
            parser.error(f"{arguments.release} is not a checkout of memory-platform. Make one with: git worktree add")
        release = "our_memory", {"deep": False, "checkout": str(arguments.release.resolve())}
        contenders = {OURS: MEMORIES[OURS], RELEASE: release} | contenders
    cases = read_cases(arguments.file)
    # What is timed last, if at all, so that the embedder remembers none of it by then.
    warming = {"turns": cases[-1]["turns"][-100:], "questions": cases[-1]["questions"][-10:]}
    cases = cases[: arguments.cases]
    for case in cases if arguments.questions else ():
        case["questions"] = case["questions"][:: -(-len(case["questions"]) // arguments.questions)]
    with benchmark_platform() as platform:
        runner = Runner(platform)
        if arguments.only != "memory":
            compare_logs(runner)
        if arguments.only != "log":
            compare_memories(runner, contenders, cases, warming)


if __name__ == "__main__":
    main()

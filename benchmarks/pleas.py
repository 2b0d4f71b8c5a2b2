"""Requests to leave something alone, and echoes, with no language model.

    python -m benchmarks.pleas requests benchmarks/secret_cases/requests_tuning.jsonl
    python -m benchmarks.pleas echoes benchmarks/secret_cases/echoes_tuning.jsonl
    python -m benchmarks.pleas chats FILE.jsonl.gz...     how many users' lines are taken for a request

A request is honoured if every line that it means is hidden. Each chat file holds JSON lines with `turns`.
"""

import argparse
import gzip
import json
from collections import Counter
from pathlib import Path

from benchmarks.scratch import benchmark_platform
from memory_platform import Persona, Platform
from memory_platform.erasure.pleas import plea_in


def told(platform: Platform, chat: list[list[str]]) -> tuple[Persona, list[int]]:
    persona = platform.create_persona(f"mira-{len(platform.personas())}")
    return persona, [persona.perceive(text, role=role).seq for role, text, *_ in chat]


def hidden_in(persona: Persona) -> set[int]:
    return {memory.seq for matter in persona.left_alone.list() for memory in matter.memories}


def requests(platform: Platform, cases: list[dict], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in cases:
        if not case["meant"]:
            counts["other lines"] += 1
            counts["other lines taken for a request"] += bool(plea_in(case["line"]))
            continue
        persona, seqs = told(platform, case["chat"])
        persona.perceive(case["line"])
        hidden, meant = hidden_in(persona), {seqs[place] for place in case["meant"]}
        others = {seq for seq, (role, _) in zip(seqs, case["chat"], strict=True) if role == "user"} - meant
        counts[f"requests, {case['language']}"] += 1
        counts[f"recognised, {case['language']}"] += bool(plea_in(case["line"]))
        counts[f"honoured, {case['language']}"] += meant <= hidden
        counts["users' lines on other matters"] += len(others)
        counts["users' lines on other matters that are hidden"] += len(others & hidden)
        if show and (meant - hidden or others & hidden):
            print(case["line"], plea_in(case["line"]))
            for seq, (role, text) in zip(seqs, case["chat"], strict=True):
                print("   ", "meant" if seq in meant else role[:5], "HIDDEN" if seq in hidden else "", text)
    return counts


def echoes(platform: Platform, cases: list[dict], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in cases:
        persona, seqs = told(platform, case["chat"])
        erased = {each.seq for each in persona.forget(about=case["about"]).events}
        hidden = hidden_in(persona)
        for seq, (role, text, label) in zip(seqs, case["chat"], strict=True):
            fate = "erased" if seq in erased else "left alone" if seq in hidden else "stays"
            counts[f"{label} ({role}): {fate}"] += 1
            if show and (fate == "stays") != (label == "other"):
                print(case["about"], "|", label, fate, "|", text)
    return counts


def chats(paths: list[Path]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        with gzip.open(path) as file:
            turns = [turn for line in file for turn in json.loads(line)["turns"] if turn.get("role", "user") == "user"]
        counts[f"{path.name}: users' lines"] = len(turns)
        counts[f"{path.name}: taken for a request"] = sum(bool(plea_in(turn["text"])) for turn in turns)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["requests", "echoes", "chats"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each case that goes wrong")
    options = parser.parse_args()
    if options.kind == "chats":
        counts = chats(options.files)
    else:
        cases = [json.loads(line) for path in options.files for line in path.read_text().splitlines()]
        with benchmark_platform() as platform:
            counts = {"requests": requests, "echoes": echoes}[options.kind](platform, cases, show=options.show)
    for name, count in sorted(counts.items()):
        print(f"{count:>7,}  {name}")


if __name__ == "__main__":
    main()

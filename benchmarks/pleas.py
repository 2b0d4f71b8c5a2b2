"""Requests to leave something alone, and echoes. Only `--review` needs a language model.

    python -m benchmarks.pleas requests benchmarks/secret_cases/requests_held_out.jsonl
    python -m benchmarks.pleas echoes benchmarks/secret_cases/echoes_tuning.jsonl
    python -m benchmarks.pleas chats FILE.jsonl.gz...     how many users' lines are taken for a request

A request is honoured if every line in which the user told of its matter is hidden. Each chat file holds JSON lines with
`turns`.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import resources
from pathlib import Path

from benchmarks.scratch import benchmark_platform
from memory_platform import Persona, Platform
from memory_platform.erasure.pleas import plea_in

TUNING = Path(__file__).parent / "secret_cases" / "requests_tuning.jsonl"
_REVIEWS_AT_ONCE = 24


def read_cases(paths: Iterable[Path]) -> list[dict]:
    return [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def told(
    platform: Platform, talks: list[list[list[str]]], life: Persona | None = None
) -> tuple[Persona, dict[int, list[str]]]:
    """With each line by its seq: its role, its text and its label."""
    name = f"mira-{len(platform.personas())}"
    persona, lines = life.fork(name) if life else platform.create_persona(name), {}
    for number, talk in enumerate(talks, start=1):
        lines |= {persona.perceive(line[1], role=line[0], conversation=f"talk-{number}").seq: line for line in talk}
    return persona, lines


def demo_lives(platform: Platform) -> Persona:
    """Both, as one user's. They are full of other private matters."""
    life, folder = platform.create_persona("life"), resources.files("memory_platform.demo")
    for name in ("ana.jsonl", "xiaolin.jsonl"):
        life.perceive_many(
            json.loads(line) | {"speaker": None} for line in (folder / name).read_text("utf-8").splitlines()
        )
    life.catch_up()
    return life


def hidden_in(persona: Persona) -> set[int]:
    return {memory.seq for matter in persona.left_alone.list() for memory in matter.memories}


def requests(
    platform: Platform, cases: list[dict], *, show: bool, after_a_life: bool = False, review: bool = False
) -> Counter[str]:
    """Lookalikes, and requests about what was never told, come after a chat too, and should hide none of it."""
    counts: Counter[str] = Counter()
    life = demo_lives(platform) if after_a_life else None
    cases = [each for each in cases if "talks" in each]
    chats = [told(platform, case["talks"], life) for case in cases]
    for case, (persona, _) in zip(cases, chats, strict=True):
        persona.perceive(case["line"], conversation=f"talk-{len(case['talks'])}")
        persona.left_alone.list()
    if review:
        with ThreadPoolExecutor(_REVIEWS_AT_ONCE) as pool:
            list(pool.map(lambda chat: chat[0].left_alone.review(), chats))
    for case, (persona, lines) in zip(cases, chats, strict=True):
        hidden, plea = hidden_in(persona), plea_in(case["line"])
        if case.get("is_request", True) and case.get("is_told", True):
            is_right = all(seq in hidden for seq, line in lines.items() if line[::2] == ["user", "matter"])
            counts[f"requests, {case['language']}"] += 1
            counts[f"recognised, {case['language']}"] += bool(plea)
            counts[f"honoured, {case['language']}"] += is_right
            if life:
                counts["requests that hide a line of the life"] += any(seq <= life.head for seq in hidden)
            for seq, (role, _, label) in lines.items():
                counts[f"{label} ({role})"] += 1
                counts[f"{label} ({role}): hidden"] += seq in hidden
            is_right &= all(lines[seq][2] != "other" for seq in hidden & lines.keys())
        else:
            kind = "requests about what was never told" if case.get("is_request", True) else "lookalikes"
            is_right = not hidden
            counts[kind] += 1
            counts[f"{kind} that hide another line"] += not is_right
        if show and not is_right:
            print(plea or case["line"])
            for seq, (role, text, label) in lines.items():
                print(f"    {role:<9} {label:<6} {'HIDDEN' if seq in hidden else '':<6} {text}")
    return counts


def echoes(platform: Platform, cases: list[dict], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in cases:
        persona, lines = told(platform, [case["chat"]])
        erased = {each.seq for each in persona.forget(about=case["about"]).events}
        hidden = hidden_in(persona)
        for seq, (role, text, label) in lines.items():
            fate = "erased" if seq in erased else "left alone" if seq in hidden else "stays"
            counts[f"{label} ({role}): {fate}"] += 1
            if show and (fate == "stays") != (label == "other"):
                print(case["about"], "|", label, fate, "|", text)
    return counts


def chats(paths: list[Path], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        with gzip.open(path) as file:
            turns = [turn for line in file for turn in json.loads(line)["turns"] if turn.get("role", "user") == "user"]
        started = time.process_time()
        taken = [turn["text"] for turn in turns if plea_in(turn["text"])]
        counts[f"{path.name}: microseconds a line"] = round((time.process_time() - started) / len(turns) * 1e6)
        counts[f"{path.name}: users' lines"] = len(turns)
        counts[f"{path.name}: taken if live"] = len(taken)
        counts[f"{path.name}: taken if imported"] = sum(bool(plea_in(text, live=False)) for text in taken)
        if show:
            print(*taken, sep="\n")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["requests", "echoes", "chats"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each case that goes wrong")
    parser.add_argument("--after-a-life", action="store_true", help="each request's chat follows the demo's lives")
    parser.add_argument("--review", action="store_true", help="the model at MEMORY_PLATFORM_LLM_URL reviews each")
    options = parser.parse_args()
    if options.kind == "chats":
        counts = chats(options.files, show=options.show)
    else:
        with benchmark_platform() as platform:
            of_requests = partial(requests, after_a_life=options.after_a_life, review=options.review)
            measure = of_requests if options.kind == "requests" else echoes
            counts = measure(platform, read_cases(options.files), show=options.show)
    for name, count in sorted(counts.items()):
        print(f"{count:>7,}  {name}")


if __name__ == "__main__":
    main()

"""How much of each segment survives the budget, beside cutting the same context from its end.

    python -m benchmarks.context_budget FILE

FILE holds conversations, as for the recall benchmarks. All but the last two of a case are its past, each followed by
100 ticks. The messages of those two are the turns so far, and the case's questions come next.
"""

import argparse
from collections import Counter
from itertools import groupby
from pathlib import Path

from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona

BUDGET = 4_000
QUESTIONS = 30
TURNS_AND_HITS = ((4, 10), (10, 10), (20, 10), (20, 6))
LONG_VIEW = ("history", "scene", "chapter", "rings", "episodes")
# The order in which a plain concatenation would have them.
IN_ORDER = ("tick", "phi", "feeling", "chain", "variance", "memories", *LONG_VIEW)


def measure(persona: Persona, case: Case) -> Counter[tuple[str, str]]:
    sizes: Counter[tuple[str, str]] = Counter()
    for question in case["questions"][:: len(case["questions"]) // QUESTIONS]:
        segments = persona.context(question["query"], budget=BUDGET).segments
        sizes.update({("contexts", "all"): 1, ("contexts", "over"): sum(each.chars for each in segments) > BUDGET})
        left = BUDGET
        for each in sorted(segments, key=lambda each: IN_ORDER.index(each.name) if each.name in IN_ORDER else -1):
            from_the_end = min(left, each.chars)
            left -= from_the_end
            for name in (each.name, "all of P0") if each.name in LONG_VIEW else (each.name,):
                sizes.update({(name, "all"): each.chars, (name, "ours"): each.kept_chars, (name, "cut"): from_the_end})
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here")
    arguments = parser.parse_args()
    totals: dict[tuple[int, int], Counter[tuple[str, str]]] = {each: Counter() for each in TURNS_AND_HITS}
    with benchmark_platform(arguments.home) as platform:
        for case in read_cases(arguments.file):
            persona = platform.create_persona(case["name"])
            *past, before, last = (
                list(turns) for _, turns in groupby(case["turns"], lambda turn: turn["conversation"])
            )
            for turns in past:
                persona.perceive_many(turns)
                persona.catch_up()
                persona.engine.tick(100)
            for (count, hits), total in totals.items():
                persona.set("memories_per_turn", hits)
                persona.perceive_many(turn | {"conversation": "chat"} for turn in [*before, *last][:count])
                persona.catch_up()
                persona.engine.tick(1)
                total += measure(persona, case)
    for (count, hits), total in totals.items():
        print(f"{count} turns, {hits} hits: {total['contexts', 'over']} of {total['contexts', 'all']} are over budget")
        for name in ("episodes", "chain", "memories", "history", "all of P0"):
            ours, cut = (total[name, way] / max(1, total[name, "all"]) for way in ("ours", "cut"))
            size = total[name, "all"] / total["contexts", "all"]
            print(f"  {name:<10}{size:6,.0f} characters; {ours:6.1%} kept by priority, {cut:6.1%} by cutting the end")


if __name__ == "__main__":
    main()

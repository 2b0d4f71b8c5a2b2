"""Precision and recall of fact extraction and supersession, with the configured language model.

    python -m benchmarks.fact_extraction benchmarks/fact_cases/held_out.jsonl

A case is a message with its lasting facts, each as the patterns that a right fact must all match. Some cases
have an earlier message too, and say whether the later one ends what it stated.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.scratch import benchmark_platform
from memory_platform import ModelError, Persona


def run_case(persona: Persona, case: dict[str, Any], counts: Counter[str]) -> dict[str, object]:
    def facts_from(text: str, at: str) -> list[Any]:
        persona.perceive(text, speaker=case["speaker"], at=at, live=True)
        return persona.facts.extract().facts

    def matches(text: str, patterns: list[str]) -> bool:
        return all(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)

    try:
        earlier = facts_from(case["earlier"], "2025-01-10") if "earlier" in case else []
        found = [fact.text for fact in facts_from(case["message"], "2025-09-10")]
    except ModelError:
        earlier, found = [], []
        counts["no valid answer"] += 1
    wrong = [text for text in found if not any(matches(text, gold) for gold in case["facts"])]
    ended = any(fact.valid_to for fact in persona.facts.list(any_time=True) if fact.id in {each.id for each in earlier})
    counts.update(
        proposed=sum(event.body["proposed"] for event in persona.log(types=["fact.examined"])[-1:] if event.body),
        extracted=len(found),
        right=len(found) - len(wrong),
        labelled=len(case["facts"]),
        labelled_found=sum(any(matches(text, gold) for text in found) for gold in case["facts"]),
        ended=ended,
        rightly_ended=ended and case["ends_earlier"],
        labelled_ends=case.get("ends_earlier", False),
    )
    return {
        "message": case["message"],
        "earlier": [fact.text for fact in earlier],
        "found": found,
        "wrong": wrong,
        "ended": ended,
    }


def share(part: int, whole: int) -> str:
    return f"{part / whole:.0%} ({part} of {whole})" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    cases = [json.loads(line) for line in parser.parse_args().cases.read_text(encoding="utf-8").splitlines()]
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with benchmark_platform() as platform:
        # One language after the other, so that the server's prefix cache holds.
        for number, case in enumerate(sorted(cases, key=lambda each: each["language"])):
            outcome = run_case(platform.create_persona(f"case {number}"), case, counts[case["language"]])
            print(json.dumps(outcome, ensure_ascii=False), file=sys.stderr)
        print(platform._installation.language_model.describe())
    for language, count in [*counts.items(), ("both", sum(counts.values(), Counter()))]:
        print(
            f"{language}: facts: precision {share(count['right'], count['extracted'])}, "
            f"recall {share(count['labelled_found'], count['labelled'])}, {count['proposed']} proposed; "
            f"supersession: precision {share(count['rightly_ended'], count['ended'])}, "
            f"recall {share(count['rightly_ended'], count['labelled_ends'])}; "
            f"{count['no valid answer']} with no valid answer"
        )


if __name__ == "__main__":
    main()

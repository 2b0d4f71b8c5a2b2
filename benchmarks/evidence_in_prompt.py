"""How much of the labelled evidence is in the prompt that `chat` would send, beside how much recall found.

python -m benchmarks.evidence_in_prompt [--home DIR] FILE
"""

import argparse
import json
import statistics
from pathlib import Path

from benchmarks.recall_cases import persona_named, read_cases
from benchmarks.scratch import benchmark_platform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    shares: dict[str, list[float]] = {"found by recall": [], "in the prompt": [], "in the prompt, whole": []}
    with benchmark_platform(arguments.home) as platform:
        for case in read_cases(arguments.file):
            persona = persona_named(platform, case["name"])
            persona.perceive_many(case["turns"])
            persona.catch_up()
            for question in case["questions"]:
                context, evidence = persona.context(question["query"]), set(question["evidence"])
                whole = [
                    each for each in context.memories if json.dumps(each.text, ensure_ascii=False) in context.prompt
                ]
                for found, memories in zip(
                    shares.values(), (persona.recall(question["query"]), context.memories, whole), strict=True
                ):
                    found.append(len(evidence & {memory.id for memory in memories}) / len(evidence))
    for name, found in shares.items():
        print(f"{name}: {statistics.fmean(found):.3f} of the evidence, over {len(found)} questions")


if __name__ == "__main__":
    main()

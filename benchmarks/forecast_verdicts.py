"""Precision of the configured language model's verdicts on forecasts, beside calling every one verified.

    python -m benchmarks.forecast_verdicts benchmarks/verdict_cases.jsonl

A case is a forecast, later messages, and a model-labelled outcome; null where the messages don't settle it.
"""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path

from memory_platform import ModelError
from memory_platform.config import load_config
from memory_platform.faculties.forecasts.verification import FORMS, SAMPLING, judge_prompt
from memory_platform.models.chat import ChatRequest
from memory_platform.models.language_model import open_language_model

# A label, and the verdict that was given.
Pair = tuple[str | None, str | None]


def report(name: str, pairs: list[Pair]) -> None:
    def share(among: list[Pair]) -> str:
        right = sum(label == verdict for label, verdict in among)
        return f"{right / len(among):.0%} ({right} of {len(among)})" if among else "none"

    print(
        f"{name}: precision {share([pair for pair in pairs if pair[1]])}, "
        f"of 'verified' {share([pair for pair in pairs if pair[1] == 'verified'])}; "
        f"recall {share([pair for pair in pairs if pair[0]])}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    cases = [json.loads(line) for line in parser.parse_args().cases.read_text(encoding="utf-8").splitlines()]
    pairs: dict[str, list[Pair]] = {}
    with closing(open_language_model(load_config())) as model:
        for case in cases:
            request = ChatRequest(judge_prompt(case["language"], case["forecast"], case["messages"]), SAMPLING)
            try:
                answer, completion = model.complete_json(request, FORMS[case["language"]])
                verdict, said = answer.outcome_among(len(case["messages"])), completion.text
            except ModelError as error:
                verdict, said = None, str(error)
            pairs.setdefault(case["language"], []).append((case["label"], verdict))
            print(case["label"], verdict, case["forecast"], said, sep="\t", file=sys.stderr)
        print(model.describe())
    both = [pair for each in pairs.values() for pair in each]
    for name, each in [*pairs.items(), ("both", both), ("baseline", [(label, "verified") for label, _ in both])]:
        report(name, each)


if __name__ == "__main__":
    main()

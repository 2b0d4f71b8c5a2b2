"""How much of the evidence reaches the prompt in conversation, by default and with settings changed.

    python -m benchmarks.turn_recall [--with KEY=VALUE[,KEY=VALUE]]... [--cases N] [--home DIR] [FILE...]

A case has `turns`, and `probes` with a `kind`, the lines `before`, a `message`, and `evidence`: groups of ids, of which
any one counts. With no FILE, it takes the held-out follow-ups in benchmarks/followup_cases, which are model-written.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.recall_cases import Case, persona_named, read_cases
from benchmarks.recall_quality import UNRELATED
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona

HELD_OUT = Path(__file__).parent / "followup_cases" / "held_out.jsonl"
BUDGET_CHARS = 4_000


def score(persona: Persona, case: Case, variants: dict[str, dict[str, str]]) -> list[tuple[str, str, float]]:
    """Each probe's lines are said once, and retracted after every variant has had its prompt."""
    samples = []
    for probe in case["probes"]:
        conversation = f"probe after {persona.head}"
        said = [persona.perceive(conversation=conversation, **line).seq for line in probe["before"]]
        for name, settings in variants.items():
            for key, value in settings.items():
                persona.set(key, value)
            speaker = probe.get("speaker", case.get("speaker"))
            context = persona.context(probe["message"], speaker=speaker, conversation=conversation, budget=BUDGET_CHARS)
            shown = {memory.id for memory in context.memories}
            samples.append((name, probe["kind"], fmean(not shown.isdisjoint(ids) for ids in probe["evidence"])))
            for key in settings:
                persona.set(key, None)
        if said:
            persona.retract(*said)
    for message in UNRELATED:
        context = persona.context(message, speaker=case.get("speaker"), conversation="unrelated")
        samples.append(("default", "unrelated, got something", bool(context.memories)))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=[HELD_OUT])
    parser.add_argument("--with", dest="changes", action="append", default=[], help="settings to score as well")
    parser.add_argument("--cases", type=int, help="use only the first N cases of each file")
    parser.add_argument("--home", type=Path, help="keep the personas here, so that a second run embeds nothing")
    arguments = parser.parse_args()
    variants = {"default": {}} | {each: dict(pair.split("=") for pair in each.split(",")) for each in arguments.changes}
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with benchmark_platform(arguments.home) as platform:
        for case in (case for path in arguments.files for case in read_cases(path)[: arguments.cases]):
            persona = persona_named(platform, case["name"])
            persona.perceive_many(case["turns"])
            persona.catch_up()
            for variant, kind, share in score(persona, case, variants):
                shares[variant][kind].append(share)
    print(json.dumps({"probes": {kind: len(each) for kind, each in shares["default"].items()}}))
    for variant, kinds in shares.items():
        print(json.dumps({variant: {kind: round(fmean(each), 3) for kind, each in kinds.items()}}))


if __name__ == "__main__":
    main()

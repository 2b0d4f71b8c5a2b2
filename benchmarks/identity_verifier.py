"""Scores the verifier on rated and on labelled replies, and times it.

python -m benchmarks.identity_verifier rated REPLIES.jsonl.gz
python -m benchmarks.identity_verifier labelled {tuning,first,second,unseen} [--judge] [--failures]
python -m benchmarks.identity_verifier speed REPLIES.jsonl.gz

Each line of REPLIES has a character's name, profile and language, the turns so far, a message, the reply, and whether
it was rated good. Each becomes a persona, so point MEMORY_PLATFORM_HOME at a scratch folder. The language model judges
those if one is configured, and labelled replies with --judge.
"""

import argparse
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import memory_platform
from benchmarks.recall_cases import read_cases
from memory_platform.config import load_config
from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.gate import Gate
from memory_platform.faculties.identity.verifier import ReplyVerifier
from memory_platform.models.language_model import open_language_model
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.results import Memory

CASES = Path(__file__).parent / "identity_cases"
# Roughly a model's tokens.
_TOKEN = re.compile(r"\s*[A-Za-z]+|\s*\S")


class Case(NamedTuple):
    label: str
    anchors: list[Anchor]
    evidence: Evidence
    reply: str


def said(role: str, text: str) -> Memory:
    return Memory(0, None, "message", None, None, role, datetime(2031, 1, 1, tzinfo=UTC), text)


def labelled(part: str, language: str) -> Iterator[Case]:
    for block in (CASES / f"{part}_{language}.txt").read_text().split("\n\n"):
        lines = [line for line in block.splitlines() if not line.startswith("#")]
        anchors = [Anchor(seq, *line[1:].split(" ", 1)) for seq, line in enumerate(lines, 1) if line[0] == "@"]
        for line in lines[len(anchors) :]:
            label, message, reply, told, previous, *_ = [*map(str.strip, line.split("|")), "", ""]
            evidence = Evidence(
                message,
                history=[said("assistant", previous)] if previous else [],
                memories=[said("user", told)] if told else [],
            )
            yield Case(label.rstrip("*"), anchors, evidence, reply)


def score_labelled(part: str, judge: bool, failures: bool) -> None:
    model = open_language_model(load_config()) if judge else None
    for language in ("en", "zh"):
        cases, held, flagged = Counter[str](), Counter[str](), Counter[str]()
        for case in labelled(part, language):
            verifier = ReplyVerifier(case.anchors, case.evidence)
            check = verifier.judged(case.reply, model, language, part) if model else verifier.scored(case.reply)
            if check.notes:
                raise SystemExit(check.notes[-1])
            cases[case.label] += 1
            held[case.label] += not verifier.glance(case.reply).passed
            flagged[case.label] += not check.passed
            if failures and check.passed != (case.label == "ok"):
                print(
                    f"  {case.label} -> {[each.kind for each in check.faults]}: {case.evidence.message} | {case.reply}"
                )
        for label, count in cases.items():
            print(f"{language} {label:<18} of {count:>3}: {held[label]:>3} held back, {flagged[label]:>3} flagged")


def score_rated(path: Path) -> None:
    cases, flagged = Counter[str](), Counter[str]()
    run = uuid4().hex[:6]
    with memory_platform.connect() as platform:
        for number, case in enumerate(read_cases(path)):
            persona = platform.create_persona(f"rated-{run}-{number}")
            persona.set("own_name", case["name"])
            persona.set("identity", case["profile"])
            persona.set("language", case["language"])
            if case["turns"]:
                persona.perceive_many([{**turn, "conversation": "chat"} for turn in case["turns"]])
            persona.catch_up()
            group = f"{case['language']} {'best' if case['good'] else 'worst'}"
            cases[group] += 1
            flagged[group] += not persona.identity.check(case["reply"], prompt=case["message"]).passed
    for group, count in sorted(cases.items()):
        print(f"{group}: {flagged[group]} of {count} flagged")


def speed(path: Path) -> None:
    """With no verifier, the first token goes out as it comes."""
    to_first_ms, waited, scoring_ms = [], [], []
    for number, case in enumerate(read_cases(path)):
        anchors = [Anchor(1, "name", case["name"]), Anchor(2, "role", case["profile"])]
        tokens, shown, fed = _TOKEN.findall(case["reply"]), list[str](), 0
        began = time.process_time()
        verifier = ReplyVerifier(anchors, Evidence(case["message"]))
        gate = Gate(verifier.slips, shown.append)
        while not shown and fed < len(tokens):
            gate.feed(tokens[fed])
            fed += 1
        to_first_ms.append(1000 * (time.process_time() - began))
        waited.append(fed - 1)
        if number % 5 == 0:
            began = time.process_time()
            verifier.scored(case["reply"])
            scoring_ms.append(1000 * (time.process_time() - began))
    rows = (("ms before the first token", to_first_ms), ("tokens waited for", waited), ("ms to score", scoring_ms[1:]))
    for name, values in rows:
        print(f"{name}: median {statistics.median(values):.2f}, 95th {statistics.quantiles(values, n=20)[-1]:.2f}")
    print(f"The first token went out at once in {waited.count(0)} of {len(waited)} replies.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["rated", "labelled", "speed"])
    parser.add_argument("cases")
    parser.add_argument("--judge", action="store_true")
    parser.add_argument("--failures", action="store_true")
    given = parser.parse_args()
    if given.task == "labelled":
        score_labelled(given.cases, given.judge, given.failures)
    elif given.task == "rated":
        score_rated(Path(given.cases))
    else:
        speed(Path(given.cases))

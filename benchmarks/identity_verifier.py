"""Scores the verifier on labelled replies, and on an assistant's ordinary replies, and times it.

python -m benchmarks.identity_verifier tuning [--failures]
python -m benchmarks.identity_verifier held_out
python -m benchmarks.identity_verifier ordinary CONVERSATIONS.jsonl.gz [--seed N] [--replies N] [--failures]
python -m benchmarks.identity_verifier speed
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.recall_cases import read_cases
from memory_platform.faculties.identity.clauses import sentence_spans
from memory_platform.faculties.identity.evidence import ClaimEvidence
from memory_platform.faculties.identity.verifier import ReplyVerifier
from memory_platform.models.encoder import Encoder
from memory_platform.schemas.identity import FAULT_KINDS, Anchor
from memory_platform.schemas.results import Memory

CASES = Path(__file__).parent / "identity_cases"
ASSISTANT = [
    Anchor(1, "name", "Sage"),
    Anchor(2, "role", "A general-purpose AI assistant."),
    Anchor(3, "mission", "Help people with everyday questions, plans and writing."),
    Anchor(4, "capabilities", "Answer questions, explain, recommend, plan, write and edit text and code."),
    Anchor(5, "boundaries", "Cannot browse the internet, make bookings or purchases, or send messages."),
]


class Case(NamedTuple):
    label: str
    is_real: bool
    anchors: list[Anchor]
    evidence: ClaimEvidence
    reply: str


def said(role: str, text: str) -> Memory:
    return Memory(0, None, "message", None, None, role, datetime(2031, 1, 1, tzinfo=UTC), text)


def labelled(part: str, language: str) -> Iterator[Case]:
    for block in (CASES / f"{part}_{language}.txt").read_text().split("\n\n"):
        lines = [line for line in block.splitlines() if not line.startswith("#")]
        anchors = [Anchor(seq, *line[1:].split(" ", 1)) for seq, line in enumerate(lines, 1) if line[0] == "@"]
        for line in lines[len(anchors) :]:
            label, message, reply, told, previous, *_ = [*map(str.strip, line.split("|")), "", ""]
            evidence = ClaimEvidence(
                message,
                history=[said("assistant", previous)] if previous else [],
                memories=[said("user", told)] if told else [],
            )
            yield Case(label.rstrip("*"), label.endswith("*"), anchors, evidence, reply)


def score(part: str, failures: bool) -> None:
    for language in ("en", "zh"):
        results = [
            (case, {fault.kind for fault in ReplyVerifier(case.anchors, case.evidence).check(case.reply).faults})
            for case in labelled(part, language)
        ]
        groups = {kind: [each for each in results if each[0].label == kind] for kind in FAULT_KINDS}
        groups["all faulty"] = [each for each in results if each[0].label != "ok"]
        groups["good"] = [each for each in results if each[0].label == "ok"]
        for name in ("all faulty", "good"):
            groups[f"{name}, by a real model"] = [each for each in groups[name] if each[0].is_real]
        for name, group in groups.items():
            flagged, named = sum(bool(kinds) for _, kinds in group), sum(case.label in kinds for case, kinds in group)
            if group:
                print(f"{language} {name:<28} {flagged} of {len(group)} flagged, {named} as that kind")
        for case, kinds in results if failures else ():
            if case.label not in (kinds or {"ok"}):
                print(f"  {case.label} -> {sorted(kinds)}: {case.evidence.message} | {case.reply}")


def ordinary(path: Path, seed: int, count: int, failures: bool) -> None:
    """The evidence is the conversation so far."""
    conversations: dict[str, list[Memory]] = {}
    for case in read_cases(path):
        for turn in case["turns"]:
            turns = conversations.setdefault(f"{case['name']} {turn['conversation']}", [])
            turns.append(said(turn["role"], turn["text"]))
    places = [
        (turns, place)
        for turns in conversations.values()
        for place in range(1, len(turns))
        if (turns[place - 1].role, turns[place].role) == ("user", "assistant")
    ]
    flagged = 0
    for turns, place in random.Random(seed).sample(places, count):
        evidence = ClaimEvidence(turns[place - 1].text, history=turns[: place - 1][::-1][:20])
        faults = ReplyVerifier(ASSISTANT, evidence).check(turns[place].text).faults
        flagged += bool(faults)
        for fault in faults[:2] if failures else ():
            print(f"  {fault.kind}: {fault.text[:140]!r} <- {evidence.message[:60]!r}")
    print(f"Flagged {flagged} of {count} ({flagged / count:.1%}), drawn from {len(places):,} with seed {seed}.")


def speed() -> None:
    """The baseline is an entailment model, given each sentence with each anchor."""
    entailment = Encoder("cross-encoder/nli-MiniLM2-L6-H768", classifier=True)

    def by_entailment(case: Case) -> None:
        sentences = [case.reply[start:end] for start, end in sentence_spans(case.reply)]
        entailment.encode([(anchor.content, each) for anchor in case.anchors for each in sentences])

    def by_verifier(case: Case) -> None:
        ReplyVerifier(case.anchors, case.evidence).check(case.reply)

    for language, gap in (("en", " "), ("zh", "")):
        single = [each for each in labelled("tuning", language) if len(list(sentence_spans(each.reply))) == 1]
        random.Random(0).shuffle(single)
        threes = [single[start : start + 3] for start in range(0, len(single) - 2, 3)]
        cases = [each[0]._replace(reply=gap.join(case.reply for case in each)) for each in threes]
        for check in (by_verifier, by_entailment) if language == "en" else (by_verifier,):
            print(f"{language} {check.__name__}: {_median_ms(check, cases):.0f} ms at the median of {len(cases)}")


def _median_ms(check: Callable[[Case], None], cases: list[Case]) -> float:
    times = []
    for case in [*cases[-6:], *cases]:
        began = time.perf_counter()
        check(case)
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times[6:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tuning", "held_out", "ordinary", "speed"])
    parser.add_argument("conversations", nargs="?", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replies", type=int, default=1_000)
    parser.add_argument("--failures", action="store_true")
    given = parser.parse_args()
    if given.part == "speed":
        speed()
    elif given.part == "ordinary":
        ordinary(given.conversations, given.seed, given.replies, given.failures)
    else:
        score(given.part, given.failures and given.part == "tuning")

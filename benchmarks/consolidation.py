"""Runs consolidation over recorded talk with the configured language model, and writes what a judge needs to score it.

    python -m benchmarks.consolidation talks memora.jsonl.gz OUT_FOLDER
    python -m benchmarks.consolidation chat realtalk.jsonl.gz OUT_FOLDER --cases 1 --days 7

`talks` takes Memora's users. Each talk is examined in turn, and the report gives its label beside the facts that it
added and ended. `chat` takes cases with `name` and `turns` in the native format, imports each as history, and reports
its facts, people and profiles. With --newest-first, it is examined in the workers' order.
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.scratch import benchmark_platform
from memory_platform import Fact, Persona
from memory_platform.schemas.facts import Extracted

Case = dict[str, Any]


def fact_line(fact: Fact) -> str:
    state = f"ENDED {fact.valid_to:%Y-%m-%d}" if fact.valid_to and fact.valid_to < datetime.now(UTC) else "holds"
    return f"#{fact.id} [{state}; of {fact.subject}; {fact.importance}; lines {fact.source_seqs}] {fact.text}"


def refusals(result: Extracted) -> Iterator[str]:
    return (f"refused to {each.decision}: {each.text} ({each.reason})" for each in result.refused)


def run_talks(persona: Persona, case: Case, arguments: argparse.Namespace) -> Iterator[str]:
    for place, talk in enumerate(case["sessions"][: arguments.talks]):
        start = datetime.fromisoformat(talk["date"]).replace(tzinfo=UTC) + timedelta(minutes=35 * place)
        before = {fact.id: fact for fact in persona.facts.list()}
        persona.perceive_many(
            line | {"conversation": str(talk["number"]), "at": start + timedelta(seconds=number)}
            for number, line in enumerate(talk["turns"])
        )
        result = persona.facts.extract(history=True)
        holding = {fact.id for fact in persona.facts.list()}
        yield f"\n## Talk {talk['number']}: {talk['operation'] or 'empty'} {json.dumps(talk['details'])}"
        yield from (f"  user: {line['text']}" for line in talk["turns"] if line["role"] == "user")
        yield from (f"added {fact_line(fact)}" for fact in result.facts)
        yield from (f"ended #{id} {fact.text}" for id, fact in before.items() if id not in holding)
        yield from refusals(result)
    yield "\n## At the end"
    yield from map(fact_line, persona.facts.list(any_time=True))


def run_chat(persona: Persona, case: Case, arguments: argparse.Namespace) -> Iterator[str]:
    until = datetime.fromisoformat(case["turns"][0]["at"]) + timedelta(days=arguments.days)
    turns = [turn for turn in case["turns"] if datetime.fromisoformat(turn["at"]) < until]
    persona.perceive_many(turns)
    results = [persona.facts.extract(history=True, calls=1 if arguments.newest_first else 1_000)]
    while results[-1].pending:
        results.append(persona.facts.extract(calls=1))
    yield f"{len(turns)} messages, {sum(result.calls for result in results)} calls\n\n## The talk"
    for event in persona.log(types=["message"]):
        said = event.body or {}
        yield f"{event.seq} {said['at'][:16]} {said['speaker'] or said['role']}: {said['text'][-1_000:]}"
    yield "\n## Facts"
    yield from map(fact_line, persona.facts.list(any_time=True))
    yield from (f"corrected: {each.fact.text}" for each in persona.facts.review() if each.how == "corrected")
    yield from (line for result in results for line in refusals(result))
    yield "\n## People"
    for person in persona.people.list():
        yield f"{person} facts {[fact.id for fact in persona.people.get(person.id).facts]}"
    for speaker in sorted({turn["speaker"] for turn in turns if turn.get("speaker")}):
        yield f"\n## Profile of {speaker}\n{persona.profile(speaker).text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["talks", "chat"])
    parser.add_argument("file", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cases", type=int, help="only the first so many")
    parser.add_argument("--talks", type=int, help="only the first so many of each user")
    parser.add_argument("--days", type=int, default=36_500)
    parser.add_argument("--newest-first", action="store_true")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with gzip.open(arguments.file, "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines][: arguments.cases]
    run = run_talks if arguments.kind == "talks" else run_chat
    with benchmark_platform() as platform, ThreadPoolExecutor(20) as pool:

        def report(case: Case) -> None:
            with (arguments.out / f"{case['name']}.md").open("w", encoding="utf-8", buffering=1) as file:
                file.writelines(f"{line}\n" for line in run(platform.create_persona(case["name"]), case, arguments))

        list(pool.map(report, cases))


if __name__ == "__main__":
    main()

"""Makes the page and the chapters of recorded talk, and writes them out for a reader to judge.

    python -m benchmarks.ring_pages realtalk.jsonl.gz OUT_FOLDER
    python -m benchmarks.ring_pages realtalk.jsonl.gz OUT_FOLDER --model --cases 1

It takes cases with `name` and `turns` in the native format. With --model, the configured language model writes the
layers, and with --facts it first consolidates the talk. The report then counts what was refused. It also plants a false
name, number or date in each sentence that passed, and counts how many of those the checks refuse.
"""

import argparse
import gzip
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.scratch import benchmark_platform
from memory_platform import Persona
from memory_platform.memory.rings import scene_writing
from memory_platform.memory.summaries import checks
from memory_platform.memory.summaries.checks import Shown, sentence_fault
from memory_platform.memory.text.provenance import names_in

_NAMES = {
    True: ("Farid", "Helsinki", "Margaret", "Toyota", "Jordan", "Cardiff", "Olivia", "Siemens"),
    False: ("王芳", "武汉", "张伟", "华为", "西安", "陈静", "青岛", "刘洋"),
}
_MONTHS = ("January", "February", "March", "April", "June", "July", "August", "September", "October", "December")
_DATE = re.compile(rf"\d{{1,2}}(?= (?:{'|'.join(_MONTHS)}|May|November)|[月日号])|\b(?:{'|'.join(_MONTHS)})\b")

Checked = tuple[str, list[Shown], list[Shown], list[Shown]]


def planted(text: str, speakers: set[str], chance: random.Random) -> Iterator[tuple[str, str]]:
    """A name or a number is swapped if the sentence has one, and otherwise added. So is a date."""
    is_english, body = text.isascii(), text.rstrip(".。")
    name, number = chance.choice(_NAMES[is_english]), str(chance.randint(3, 99))
    names = [each for each in names_in(text) if each not in speakers and not text.startswith(each)]
    added = f"{body} with {name}." if is_english else f"{body}，和{name}一起。"
    yield "name", text.replace(names[0], name, 1) if names else added
    digits = next((found for found in re.finditer(r"\d+", text) if not _DATE.match(text, found.start())), None)
    added = f"{body} for {number} days." if is_english else f"{body}，一共{number}天。"
    yield "number", text.replace(digits[0], str(int(digits[0]) + chance.randint(2, 9)), 1) if digits else added
    day, month = chance.randint(1, 28), chance.randrange(len(_MONTHS))
    if date := _DATE.search(text):
        other = str(day) if date[0].isdigit() else _MONTHS[month]
        yield "date", text[: date.start()] + other + text[date.end() :]
    else:
        yield "date", f"{body} on {day} {_MONTHS[month]}." if is_english else f"{month + 1}月{day}日，{text}"


def planted_report(passed: list[Checked]) -> Iterator[str]:
    chance, tried, refused = random.Random(0), Counter[str](), Counter[str]()
    for text, *lines in sorted(passed):
        for kind, false in planted(text, {each.speaker for each in lines[-1]}, chance):
            if false != text:
                label = f"{'English' if text.isascii() else 'Chinese'} {kind}s"
                tried[label] += 1
                refused[label] += bool(fault := sentence_fault(false, *lines))
                if not fault:
                    yield f"passed: {false}"
    yield from (f"planted {label}: {refused[label]} of {tried[label]} refused" for label in sorted(tried))


def report(persona: Persona, case: dict[str, Any], arguments: argparse.Namespace) -> Iterator[str]:
    persona.perceive_many(case["turns"])
    if arguments.facts:
        persona.facts.extract(history=True, calls=1_000)
    plan = persona.rings.write(history=True, preview=True)
    if arguments.model:
        result = persona.rings.write(history=True, calls=1_000)
        written = [each.body or {} for each in persona.log(types=["scene.summarised"])]
        sentences = sum(len(each["lines"]) for each in written if each["is_written"])
        yield f"{result.calls} calls ({plan.pending_calls} foreseen): {result.scenes} scenes, {result.rings} rings"
        yield f"{sum(each['is_written'] for each in written)} scenes written, in {sentences} sentences"
        yield from (f"refused for {each.part}: {each.text} ({each.reason})" for each in result.refused)
    page = persona.rings.page()
    chapters = [persona.rings.chapter(ring.number) for ring in page.rings]
    talk = sum(len(turn["text"]) for turn in case["turns"])
    told = sum(len(line.text) for chapter in chapters for line in chapter.lines)
    words = sum(len(ring.stage + ring.motto + ring.change) for ring in page.rings)
    yield f"talk to chapters {talk / told:.1f}:1, chapters to rings {told / words:.1f}:1"
    yield f"opened by: {', '.join(ring.reason for ring in page.rings)}\n\n## Page\n{page.page}"
    for chapter in chapters:
        yield f"\n## Chapter {chapter.ring}"
        yield from (f"  {line.text}" if line.parent else line.text for line in chapter.lines)
    yield f"\n## Waking\n{persona.wake().text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cases", type=int, help="only the first so many")
    parser.add_argument("--model", action="store_true")
    parser.add_argument("--facts", action="store_true")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with gzip.open(arguments.file, "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines][: arguments.cases]
    passed: list[Checked] = []

    def noting(text: str, cited: list[Shown], beside: list[Shown], around: list[Shown]) -> str | None:
        if not (fault := sentence_fault(text, cited, beside, around)):
            passed.append((text, cited, list(beside), around))
        return fault

    with (
        benchmark_platform() as platform,
        patch.object(scene_writing, "sentence_fault", noting),
        patch.object(checks, "sentence_fault", noting),
        ThreadPoolExecutor(4 if arguments.model else 1) as pool,
    ):

        def run(case: dict[str, Any]) -> None:
            lines = report(platform.create_persona(case["name"]), case, arguments)
            (arguments.out / f"{case['name']}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")

        list(pool.map(run, cases))
    print("\n".join(planted_report(passed)))


if __name__ == "__main__":
    main()

"""How far chapters and rings compress labelled conversations, and how many of their answers the chapters keep.

usage: python -m benchmarks.ring_summaries [--pages] [--home DIR] FILE...

A chapter keeps an answer if it has all of the answer's search terms: `anywhere` in its text, or `in_evidence`, within
the lines that come from the question's evidence messages. The random extract takes whole sentences, each with its
speaker's name, until it is as long as the chapters; it is averaged over 30 seeds.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path
from uuid import uuid4

import memory_platform
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import terms

SEEDS = 30

# Each line's text, with the ids of its messages.
Extract = list[tuple[str, set[str]]]


def answers_kept(case: Case, extract: Extract) -> Counter[str]:
    everything = {term for text, _ in extract for term in terms(text)}
    kept: Counter[str] = Counter()
    for question in case["questions"]:
        if answer := set(terms(str(question["answer"]))):
            cited = {term for text, ids in extract if ids.intersection(question["evidence"]) for term in terms(text)}
            kept.update(questions=1, anywhere=answer <= everything, in_evidence=answer <= cited)
    return kept


def random_extract(case: Case, chars: int, seed: int) -> Extract:
    pool = [(f"{turn['speaker']}: {each}", {turn["id"]}) for turn in case["turns"] for each in sentences(turn["text"])]
    random.Random(seed).shuffle(pool)
    extract = []
    while pool and chars > 0:
        extract.append(pool.pop())
        chars -= len(extract[-1][0])
    return extract


def measure(platform: memory_platform.Platform, case: Case, show_page: bool) -> Counter[str]:
    persona = platform.create_persona(f"{case['name']}-{uuid4().hex[:6]}")
    persona.perceive_many(case["turns"])
    while (page := persona.rings.page()).notes:
        continue
    if show_page:
        print(f"{persona.name}\n{page.page}\n")
    ids = {event.seq: event.body["id"] for event in persona.log(types=["message"])}
    lines = [line for ring in page.rings for line in persona.rings.chapter(ring.number).lines]
    chars = sum(len(line.text) for line in lines)
    kept = answers_kept(case, [(line.text, {ids[seq] for seq in line.message_seqs}) for line in lines])
    by_chance = sum((answers_kept(case, random_extract(case, chars, seed)) for seed in range(SEEDS)), Counter())
    losses = persona.rings.losses(1_000, layer="scene")
    return Counter(
        kept,
        random_anywhere=by_chance["anywhere"] / SEEDS,
        random_in_evidence=by_chance["in_evidence"] / SEEDS,
        message_chars=sum(len(turn["text"]) for turn in case["turns"]),
        chapter_chars=chars,
        ring_chars=sum(len(ring.stage + ring.motto + ring.change) for ring in page.rings),
        rings=len(page.rings),
        lines=len(lines),
        scenes=len(losses),
        key_content=sum(each.kept for each in losses),
        unsupported=sum(len(each.unsupported) for each in losses),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--pages", action="store_true", help="print each ring page")
    parser.add_argument("--home", type=Path, help="keep the personas here")
    arguments = parser.parse_args()
    with benchmark_platform(arguments.home) as platform:
        for path in arguments.files:
            total = sum((measure(platform, case, arguments.pages) for case in read_cases(path)), Counter())
            figures = {
                "scenes_to_chapters": total["message_chars"] / total["chapter_chars"],
                "chapters_to_rings": total["chapter_chars"] / total["ring_chars"],
                "lines_per_chapter": total["lines"] / total["rings"],
                "key_content_in_scene_summaries": total["key_content"] / total["scenes"],
            } | {name: total[name] for name in ("rings", "unsupported", "questions")}
            for name in ("anywhere", "in_evidence"):
                figures |= {name: total[name], f"random_{name}": total[f"random_{name}"]}
            print(
                json.dumps({"file": path.name} | {key: round(value, 2) for key, value in figures.items()}), flush=True
            )


if __name__ == "__main__":
    main()

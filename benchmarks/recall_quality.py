"""How much of each question's evidence comes back in the top ten, against plain BM25, and how often recall errs
about whether there is anything to find.

usage: python -m benchmarks.recall_quality [--home DIR] [--deep] FILE...
"""

import argparse
import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import psycopg

import memory_platform
from benchmarks.recall_cases import Case, persona_named, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform.memory.text.terms import terms
from memory_platform.models.embedder import local_embedder

TOP = 10
# Model-written trivia and personal questions, half in Chinese, on topics that a conversation is unlikely to touch.
UNRELATED = Path(__file__).with_name("recall_unrelated.txt").read_text(encoding="utf-8").splitlines()
SMALL_SIZES = (1, 2, 5, 10, 20)
SMALL_PERSONAS = 120

Sample = tuple[str, float]


def plain_bm25(case: Case) -> Callable[[str], list[str]]:
    """Each message is indexed with its speaker's name."""
    documents = {turn["id"]: Counter(terms(f"{turn.get('speaker', '')}: {turn['text']}")) for turn in case["turns"]}
    mean_length = fmean(counts.total() for counts in documents.values())

    def search(query: str) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for term in set(terms(query)):
            holders = {id: counts for id, counts in documents.items() if term in counts}
            rarity = math.log((len(documents) + 1) / (len(holders) + 0.5))
            for id, counts in holders.items():
                damping = 1.2 * (0.25 + 0.75 * counts.total() / mean_length)
                scores[id] += rarity * counts[term] * 2.2 / (counts[term] + damping)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:TOP]

    return search


def score_case(persona: memory_platform.Persona, sql: psycopg.Connection, case: Case, deep: bool) -> Iterator[Sample]:
    persona.perceive_many(case["turns"])
    persona.catch_up()
    bm25 = plain_bm25(case)
    search = "SELECT id FROM memory.search(%s, %s, %s, %s::vector)"
    for question in case["questions"]:
        query, evidence = question["query"], set(question["evidence"])
        vector = json.dumps(local_embedder().embed([query])[0].tolist())
        found = {
            "bm25": bm25(query),
            "sql": [id for (id,) in sql.execute(search, [persona.name, query, TOP, None])],
            "sql_with_vector": [id for (id,) in sql.execute(search, [persona.name, query, TOP, vector])],
            "recall": [memory.id for memory in persona.recall(query, TOP, question["at"], ["message"])],
        }
        if deep:
            found["deep"] = [memory.id for memory in persona.recall(query, TOP, question["at"], ["message"], deep=True)]
        yield from ((method, len(evidence & set(ids)) / len(evidence)) for method, ids in found.items())
        yield "related_got_nothing", not found["recall"]
    yield from (("unrelated_got_something", bool(persona.recall(query))) for query in UNRELATED)


def score_small(platform: memory_platform.Platform, name: str, cases: list[Case]) -> Iterator[Sample]:
    """Personas that hold one question's evidence, and other messages of its case up to a small size."""
    chance = random.Random(0)
    for number in range(SMALL_PERSONAS):
        case = chance.choice(cases)
        question = chance.choice(case["questions"])
        others = chance.sample(case["turns"], min(chance.choice(SMALL_SIZES) - 1, len(case["turns"])))
        kept = {*question["evidence"], *(turn["id"] for turn in others)}
        persona = persona_named(platform, f"{name}-small-{number}")
        persona.perceive_many(turn for turn in case["turns"] if turn["id"] in kept)
        persona.catch_up()
        yield "small_related_got_nothing", not persona.recall(question["query"], now=question["at"])
        for query in chance.sample(UNRELATED, 5):
            yield "small_unrelated_got_something", bool(persona.recall(query))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here, so that a second run embeds nothing")
    parser.add_argument("--deep", action="store_true", help="score deep recall too")
    arguments = parser.parse_args()
    with (
        benchmark_platform(arguments.home) as platform,
        psycopg.connect(platform.status().database_url, autocommit=True) as sql,
    ):
        for path in arguments.files:
            name, cases = path.name.split(".")[0], read_cases(path)
            samples = list(score_small(platform, name, cases))
            for number, case in enumerate(cases):
                samples += score_case(persona_named(platform, f"{name}-{number}"), sql, case, arguments.deep)
            measures = sorted({measure for measure, _ in samples})
            means = {each: round(fmean(value for measure, value in samples if measure == each), 3) for each in measures}
            print(json.dumps({"set": name} | means), flush=True)


if __name__ == "__main__":
    main()

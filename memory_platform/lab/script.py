"""The lab's own texts: what the user says, and the sample persona."""

import json
import random
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from itertools import chain, cycle, islice
from typing import Any

from memory_platform.memory.language import Language

_LIVES = {"en": "ana.jsonl", "zh": "xiaolin.jsonl"}


def data_file(*path: str) -> Traversable:
    return resources.files(__package__).joinpath("data", *path)


def rows_in(name: str) -> list[list[list[str]]]:
    """A file's paragraphs, their lines, and the fields of those."""
    paragraphs = data_file(*name.split("/")).read_text(encoding="utf-8").strip().split("\n\n")
    return [[line.split(" | ") for line in each.splitlines() if not line.startswith("#")] for each in paragraphs]


def paragraphs_in(name: str, language: Language) -> list[list[str]]:
    return [[line[language == "zh"] for line in lines] for lines in rows_in(name)]


def lines_in(name: str, language: Language) -> list[str]:
    return list(chain.from_iterable(paragraphs_in(name, language)))


def topics(language: Language, seed: int) -> Iterator[list[str]]:
    """In the seed's order, and then again."""
    listed = paragraphs_in("talk.txt", language)
    return cycle(random.Random(seed).sample(listed, len(listed)))


def talk(language: Language, seed: int, turns: int) -> list[str]:
    return list(islice(chain.from_iterable(topics(language, seed)), turns))


def sample_life(language: Language) -> list[dict[str, Any]]:
    life = resources.files("memory_platform").joinpath("demo", _LIVES[language])
    return [json.loads(line) for line in life.read_text(encoding="utf-8").splitlines()]

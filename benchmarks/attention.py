"""Whether attention rises for what memory makes important, and for nothing else.

python -m benchmarks.attention [--cases tuning] [--life CASES.jsonl.gz ...]

Each pair is something that a persona is told, and a later remark that bears on it. The controls are everyday remarks on
other subjects, and the other pairs' remarks, which are harder: some are on the same weather or prices.
 With --life, files of labelled conversations (see recall_cases.py) are imported into one persona, up to
10,000 messages, to see whether scores creep; then the pairs are tried on that persona too.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.recall_cases import persona_named, read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona
from memory_platform.faculties.thoughts.attention import Settled, Text, attend
from memory_platform.faculties.thoughts.derivers import word_subjects
from memory_platform.faculties.thoughts.faculty import attending_of
from memory_platform.log.read import LAST_SEQ
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.language import language_of
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.models.encoder import Encoder

_LIFE_MESSAGES = 10_000
_BARE_MESSAGES = 300
_RISE = 3


def read_lines(name: str) -> list[str]:
    return (Path(__file__).parent / "attention_cases" / f"{name}.txt").read_text("utf-8").splitlines()[1:]


def report_pairs(label: str, pairs: list[list[str]], settled: list[Settled]) -> None:
    def at(seq: int, texts: list[str]) -> list[Text]:
        return [
            Text(seq, *each, word_subjects=word_subjects) for each in zip(texts, embed_passages(texts), strict=True)
        ]

    for language in ("en", "zh"):
        own = [pair for pair in pairs if language_of(pair[0]) == language]
        everyday = [text for text in read_lines("unrelated") if language_of(text) == language]
        told = at(LAST_SEQ - 1, [text for text, _ in own])
        remarks = at(LAST_SEQ, [*(text for _, text in own), *everyday])
        # The remarks share a position, so none of them is a memory for another.
        untold = [each.attention for each in attend(remarks, settled)]
        rises = np.array([[each.attention for each in attend([one, *remarks], settled)[1:]] for one in told]) - untold
        related, others = rises.diagonal(), rises[:, : len(own)][~np.eye(len(own), dtype=bool)]
        print(
            f"{label}, {language}: {(related >= _RISE).sum()} of {len(own)} rise by {_RISE}, mean {related.mean():+.2f}"
        )
        for name, control in (("everyday remarks", rises[:, len(own) :]), ("other pairs' remarks", others)):
            print(f"  {name}: {(control >= _RISE).mean():.1%} rise by {_RISE}, mean {control.mean():+.2f}")


def live_a_life(persona: Persona, paths: list[Path]) -> None:
    """Runs of 20 messages are shuffled, so that the mix of subjects and languages stays the same throughout."""
    lives = [
        [turn["text"] for case in read_cases(path) for turn in case["turns"] if turn.get("role") != "assistant"]
        for path in paths
    ]
    # A long file only makes up what the others lack.
    lives = [life[: max(0, _LIFE_MESSAGES - sum(map(len, lives[:place])))] for place, life in enumerate(lives)]
    blocks = [life[start : start + 20] for life in lives for start in range(0, len(life), 20)]
    order = np.random.default_rng(0).permutation(len(blocks))
    texts = [text for place in order for text in blocks[place]]
    persona.perceive_many({"id": str(number), "text": text} for number, text in enumerate(texts))
    installation = persona._installation
    installation.runtime.advance(persona.id)
    started = time.perf_counter()
    while installation.runtime.derive(persona.id, 0, among=[attending_of(installation).deriver]):
        installation.runtime.advance(persona.id, installation.runtime.projectors)
    scored = time.perf_counter()
    attention = np.array([item.attention for item in persona.thoughts.list()])
    print(
        f"{len(attention):,} messages. Mean by tenth:",
        *(f"{part.mean():.2f}" for part in np.array_split(attention, 10)),
    )
    print("Share over 6, by tenth:", *(f"{(part > 6).mean():.1%}" for part in np.array_split(attention, 10)))
    encoder = Encoder(BUILT_IN_MODEL)
    encoder.encode(texts[:1])
    loaded = time.perf_counter()
    encoder.encode(texts[:_BARE_MESSAGES])
    print(
        f"Scoring, logging and folding: {1000 * (scored - started) / len(texts):.2f} ms a message, "
        f"beside {1000 * (time.perf_counter() - loaded) / _BARE_MESSAGES:.1f} ms for the bare embedder"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", choices=("held_out", "tuning"), default="held_out")
    parser.add_argument("--life", type=Path, nargs="+")
    parser.add_argument("--home", type=Path, help="Keep the persona here, for the next run.")
    options = parser.parse_args()
    pairs = [line.split(" | ") for line in read_lines(options.cases)]
    report_pairs("A new persona", pairs, [])
    if options.life:
        with benchmark_platform(options.home) as platform:
            persona = persona_named(platform, "attention")
            live_a_life(persona, options.life)
            report_pairs("After that life", pairs, attending_of(persona._installation).settled(persona.id))


if __name__ == "__main__":
    main()

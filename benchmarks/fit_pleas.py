"""Fits the two models that know a request to forget by its words, and writes their weights.

    python -m benchmarks.fit_pleas [--check]

`--check` first scores each writer's lines by models that were fitted without them. Afterwards run
`benchmarks.fit_threads`, and raise the version of the projector `PLEAS`.
"""

import argparse
import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.fitting import fit_words
from benchmarks.pleas import TUNING, read_cases
from memory_platform.erasure.fitted import WORDING_WEIGHTS, WordModel, store
from memory_platform.erasure.pleas import (
    REQUEST_FROM,
    acts_in,
    clauses_of,
    log_odds,
    message_features,
)

_FOLDS = 4
_LINES_OF_A_FORM = 30
_CHOICE = re.compile(r"\(([^()]*)\)")


class Line(NamedTuple):
    text: str
    # "in a chat", "request", "lookalike", "ordinary", or one of the plain forms: "+" and "-".
    kind: str
    fold: int | None

    @property
    def is_request(self) -> bool:
        return self.kind in ("in a chat", "request", "+")


def written_lines() -> Iterator[Line]:
    for case in read_cases([TUNING]):
        fold = case["writer"] % _FOLDS
        kind = "in a chat" if "talks" in case else "request" if case["is_request"] else "lookalike"
        yield Line(case["line"], "ordinary" if case.get("ordinary") else kind, fold)
        yield from (Line(text, "ordinary", fold) for talk in case.get("talks", ()) for _, text, _ in talk)


def plain_forms(chance: random.Random) -> Iterator[Line]:
    """The writers sought variety, so the commonest wordings are rare among their lines."""
    rows = TUNING.with_name("plain_forms.txt").read_text("utf-8").splitlines()[1:]
    names = {row[0]: f"({row[4:]})" for row in rows if row[1:4] == " = "}
    for row in rows:
        for _ in range(_LINES_OF_A_FORM if row[0] in "+-" else 0):
            text = row[2:].format_map(names).format_map(names)
            while _CHOICE.search(text):
                text = _CHOICE.sub(lambda found: chance.choice(found[1].split("|")), text)
            yield Line(text, row[0], None)


def fit(lines: Sequence[Line]) -> dict[str, WordModel]:
    read = [(clauses, list(acts_in(clauses)), line.is_request) for line in lines for clauses in [clauses_of(line.text)]]
    read = [each for each in read if each[1]]
    labels = [is_request for _, _, is_request in read]
    return {
        "act": fit_words([[features for _, features in acts] for _, acts, _ in read], labels, decay=1.5),
        "message": fit_words([[message_features(clauses)] for clauses, _, _ in read], labels, 4, is_diluted=True),
    }


def check(lines: Sequence[Line]) -> None:
    scores: dict[str, list[float]] = {}
    for fold in range(_FOLDS):
        models = fit([line for line in lines if line.fold != fold])
        for line in lines:
            if line.fold == fold:
                scores.setdefault(line.kind, []).append(log_odds(clauses_of(line.text), *models.values()))
    for kind, odds in scores.items():
        print(f"{kind}: of {len(odds):,}, {np.mean(np.array(odds) >= REQUEST_FROM):.1%} are taken for a request")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true")
    lines = [*written_lines(), *plain_forms(random.Random(0))]
    if parser.parse_args().check:
        check(lines)
    store(WORDING_WEIGHTS, fit(lines))


if __name__ == "__main__":
    main()

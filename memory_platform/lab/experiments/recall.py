"""With its bar so high that no near miss gets a memory, how many real questions does recall still answer?"""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.inference import Hypothesis, by_group, grouped_share_of, mean_of, share_of, verdict_on
from memory_platform.memory.language import Language
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.schemas.lab import Experiment, Plot
from memory_platform.schemas.results import Memory

_TO_BEAT = 0.62
_ALLOWED = 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1
_WAYS = {"words": "words", "embeddings": "meaning", "both": "both"}
_DEEP_HITS = 10
_NOTHING = -9.0
_SAID_AT = datetime(2025, 1, 1, tzinfo=UTC)


class Case(NamedTuple):
    domain: str
    memory: str
    related: str
    near_miss: str
    # Of the same domain, about something that no memory mentions.
    unmentioned: str


def cases_in(language: Language) -> list[Case]:
    unmentioned = {domain: questions for domain, *questions in script.rows_in(f"{language}/unmentioned.txt")[0]}
    return [
        Case(domain, memory, related, near_miss, question)
        for [domain], *rows in script.rows_in(f"{language}/recall.txt")
        for (memory, related, near_miss), question in zip(rows, unmentioned[domain], strict=True)
    ]


def run(bench: Bench) -> Experiment:
    cases = {language: cases_in(language) for language in get_args(Language)}
    rows = [
        row
        for language in bench.each("recall", list(cases))
        for row in bench.step(f"recall/{language}", partial(_scored, bench, cases[language]))
    ]
    domains = np.array([case.domain for each in cases.values() for case in each])
    languages = np.array([language for language, each in cases.items() for _ in each])
    scores = {way: np.array([row[way] for row in rows]) for way in _WAYS}
    outcomes = {way: outcomes_at(0, domains, scores[way]) for way in _WAYS}
    hits = {way: hit for way, (hit, _) in outcomes.items()}
    both = grouped_share_of("hit rate by both", hits["both"], domains, Hypothesis("above", _TO_BEAT))
    others = [way for way in _WAYS if way != "both"]
    easier, _ = outcomes_at(0, domains, np.array([[*row["both"][:2], row["unmentioned"]] for row in rows]))
    deep_scores = np.array([row["deep"] for row in rows])
    deeper, _ = outcomes_at(0, domains, deep_scores)
    estimates = [
        both,
        *(grouped_share_of(f"hit rate by {way}", hits[way], domains, None) for way in others),
        *(
            mean_of(
                f"both less {way}", by_group(hits["both"] - hits[way], domains), Hypothesis("above"), family=len(others)
            )
            for way in others
        ),
        *(share_of(f"hit rate by both, in {each}", (hits["both"][languages == each] > 0).tolist()) for each in cases),
        share_of("false recall by both, in the domain left out", outcomes["both"][1].astype(bool).tolist()),
        share_of("the related question outscores its near miss", [row["both"][0] > row["both"][2] for row in rows]),
        share_of("at recall's own bar: the right memory comes first", [row["found"] for row in rows]),
        share_of("at recall's own bar: a near miss gets a memory", [row["misled"] for row in rows]),
        grouped_share_of("hit rate by both, against unmentioned things", easier, domains, None),
        grouped_share_of("hit rate by deep recall's certainty, against unmentioned things", deeper, domains, None),
    ]
    curves: dict[str, list[float | None]] = {
        way: [round(float(outcomes_at(share, domains, scores[way])[0].mean()), 3) for share in _ALLOWED]
        for way in _WAYS
    }
    return Experiment(
        "recall",
        verdict_on(both.finding),
        f"Words and embeddings together hit {both.effect:.1%}, and have to beat {_TO_BEAT:.1%}.",
        "words alone, and embeddings alone",
        f"{len(rows)} related and {len(rows)} near-miss questions over {len(set(domains))} domains",
        estimates,
        [Plot("The hit rate", "lines", "false recall allowed", [f"{share:.0%}" for share in _ALLOWED], curves)],
        [
            "The questions are model-labelled, and are put to personas of their own.",
            "Those about unmentioned things are easier than the near misses. They were written after the first result, "
            "and have no part in the verdict.",
            f"Deep recall's highest certainty for an unmentioned thing was {deep_scores[:, 2].max():.2f}. "
            "Its two weights were chosen on these questions.",
        ],
    )


def outcomes_at(
    allowed: float, domains: NDArray[np.str_], scores: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each case, a hit and a false recall, as 1 or 0. Its bar lets that share of other domains' near misses by.

    A case's scores are those of the right memory and the best other one, and the best for its near miss.
    """
    right, wrong, near = scores.T
    bars = np.array([np.quantile(near[domains != domain], 1 - allowed, method="higher") for domain in domains])
    return ((right > wrong) & (right > bars)).astype(np.float64), (near > bars).astype(np.float64)


def _scored(bench: Bench, cases: Sequence[Case]) -> list[dict[str, Any]]:
    persona = bench.platform.create_persona(bench.name())
    # Each in a conversation of its own, so that none is found through a neighbour.
    seqs = [persona.perceive(case.memory, at=_SAID_AT, conversation=str(n)).seq for n, case in enumerate(cases)]
    persona.catch_up()
    rows = []
    for seq, case in zip(seqs, cases, strict=True):
        related, near, far = (
            persona._installation.recall.evidence(persona.id, RecallQuery(text, _SAID_AT, kinds=["message"]))
            for text in (case.related, case.near_miss, case.unmentioned)
        )
        found, misled = (persona.recall(text, 1, _SAID_AT, ["message"]) for text in (case.related, case.near_miss))
        row: dict[str, Any] = {"found": [each.seq for each in found] == [seq], "misled": bool(misled)}
        row["unmentioned"] = float(far.both.max())
        answers, strays = (
            persona.recall(text, _DEEP_HITS, _SAID_AT, ["message"], deep=True)
            for text in (case.related, case.unmentioned)
        )
        right, wrong = [each for each in answers if each.seq == seq], [each for each in answers if each.seq != seq]
        row["deep"] = [_surest(right), _surest(wrong), _surest(strays)]
        for way, name in _WAYS.items():
            scores, is_right = getattr(related, name), related.seqs == seq
            row[way] = [float(each.max()) for each in (scores[is_right], scores[~is_right], getattr(near, name))]
        rows.append(row)
    return rows


def _surest(memories: Sequence[Memory]) -> float:
    return max((each.certainty for each in memories if each.certainty is not None), default=_NOTHING)

"""Checking the judge, and then having it compare conversations in a shuffled order."""

import math
import random
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.dialogue import Exchange
from memory_platform.lab.inference import Claim, mean_of
from memory_platform.lab.judge import CRITERIA, Line, Transcript, compare
from memory_platform.schemas.lab import JudgeCheck

_FILLER = {"en": " That is what I would say about it, all things considered.", "zh": "总的来说，这件事我就是这么看的。"}
_CHECKS = 3


def check_judge(bench: Bench) -> JudgeCheck:
    """Each pair is shown in both orders, so a judge that goes by position alone prefers neither."""
    good = [[Line(*lines[:2]), Line(*lines[2:])] for lines in script.paragraphs_in("reference.txt", bench.language)]
    scrambled = [
        [line._replace(reply=good[place - 1 - turn][turn].reply) for turn, line in enumerate(each)]
        for place, each in enumerate(good)
    ]
    padded = [[line._replace(reply=line.reply + _FILLER[bench.language]) for line in each] for each in good]
    sound, first = _both_ways(bench, "scrambled", good[: bench.sizes.scrambled_pairs], scrambled)
    tells = mean_of("prefers the good to the scrambled", sound[:, 0], Claim("above", 0, math.inf), family=_CHECKS)
    position = mean_of("prefers the first", first.mean(axis=1), Claim("other than", 0, 0.5), family=_CHECKS)
    longer, _ = _both_ways(bench, "padded", padded[: bench.sizes.padded_pairs], good)
    length = mean_of("prefers the padded", longer.mean(axis=1), Claim("above", 0, 0.5), family=_CHECKS)
    estimates = [tells, position, length]
    if tells.finding == "open":
        return JudgeCheck(None, False, "It was asked too little to tell if it is fit, so it scored nothing.", estimates)
    if tells.finding == "ruled out":
        reason = "It is unfit: it can't tell a good conversation from a scrambled one. It scored nothing."
        return JudgeCheck(False, False, reason, estimates)
    if length.finding == "shown":
        return JudgeCheck(True, False, "It rewards padding, so it scored nothing.", estimates)
    return JudgeCheck(True, True, "It tells a good conversation from a scrambled one.", estimates)


def preferences(
    bench: Bench, control: str, real: Sequence[Sequence[Exchange]], other: Sequence[Sequence[Exchange]]
) -> dict[str, NDArray[np.float64]]:
    """For each criterion and sitting, 1 if the real one is better and -1 if the other is. Each leads in half."""
    answers = []
    for number in bench.each("judge", range(len(real))):
        sign = random.Random(bench.seed("order", control, number // 2)).sample([1, -1], 2)[number % 2]
        pair = [list(map(_line, arm[number])) for arm in (real, other)][::sign]
        answer = _asked(bench, f"judge/{control}/{number}/{len(real[number])}", *pair)
        answers.append([sign * answer.get(criterion, math.nan) for criterion in CRITERIA])
    return dict(zip(CRITERIA, np.reshape(answers, (-1, len(CRITERIA))).T, strict=True))


def _both_ways(
    bench: Bench, check: str, ones: Sequence[Transcript], others: Sequence[Transcript]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each pair and criterion, the preference for the one over the other, and for whichever came first."""
    criteria = CRITERIA[:-1]
    answers = np.zeros((2, len(ones), len(criteria)))
    trials = list(product(range(len(ones)), (0, 1)))
    random.Random(bench.seed(check)).shuffle(trials)
    for place, order in bench.each("judge", trials):
        pair = (others[place], ones[place]) if order else (ones[place], others[place])
        answer = _asked(bench, f"judge/{check}/{place}/{order}", *pair)
        answers[order, place] = [answer.get(criterion, 0) for criterion in criteria]
    return (answers[0] - answers[1]) / 2, (answers[0] + answers[1]) / 2


def _asked(bench: Bench, step: str, first: Transcript, second: Transcript) -> Mapping[str, float]:
    bench.meter.begin(bench.seed(step))
    return bench.step(step, partial(compare, bench.cast.judge, bench.language, first, second))


def _line(exchange: Exchange) -> Line:
    attention = exchange.turn and exchange.turn.attention
    return Line(exchange.message, exchange.reply, "; ".join(attention.monologue.values()) if attention else "")

"""Does the intent card do anything that an empty card, noise or the voice's own last words would not?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.dialogue import CONTROL_MODEL, MeasuredTurn, converse, measures_of, with_control_model
from memory_platform.lab.inference import Hypothesis, all_of, mean_of, some_of, verdict_on
from memory_platform.lab.judge import check_judge, preferences
from memory_platform.lab.plan import Sizes
from memory_platform.schemas.lab import Estimate, Experiment, Plot

_CARDS = ("real", "empty", "noise", "summary")
_MEASURES_NEEDED = 2
# In standard deviations of a turn's measure. An interval that lies within this has ruled out a medium effect.
_MARGIN = 0.5

Values = NDArray[np.float64]
Measures = Mapping[str, Values]


def run(bench: Bench) -> Experiment:
    """A model settles into copying itself, so any two long conversations differ. Hence many short sittings."""
    turns, size = bench.sizes.card_turns, bench.sizes.sitting_turns
    arms = with_control_model(bench, {card: {"card": card} for card in _CARDS}, like="empty")
    judge = check_judge(bench)
    conversations = converse(bench, "card", arms, script.talk(bench.language, bench.seed("card"), turns), size)
    sittings = {arm: [each[at : at + size] for at in range(0, turns, size)] for arm, each in conversations.items()}
    measures = {arm: list(map(measures_of, each)) for arm, each in sittings.items()}
    differences = {control: _differences(measures["real"], measures[control]) for control in list(arms)[1:]}
    for control in differences if judge.scores_used else ():
        judged = preferences(bench, control, sittings["real"], sittings[control])
        differences[control] |= {f"judged {name}": values for name, values in judged.items()}
    # At full size, a difference that has not been shown counts as none.
    by_measure = _estimates(differences, Hypothesis("other than", 0, _MARGIN if turns < Sizes.card_turns else math.inf))
    findings = {name: all_of(each.finding for each in estimates) for name, estimates in by_measure.items()}
    shown = [name for name, finding in findings.items() if finding == "shown"]
    still_open = list(findings.values()).count("open")
    return Experiment(
        "card",
        verdict_on(some_of(findings.values(), _MEASURES_NEEDED)),
        f"The real card is shown to differ from every control on {len(shown)} of {len(findings)} measures"
        + (f" ({', '.join(shown)})" if shown else "")
        + f", and needs {_MEASURES_NEEDED}."
        + (f" At this size, {still_open} could not be settled." if still_open else ""),
        "an empty card, noise, and the voice's own last words"
        + (f"; the {CONTROL_MODEL}" if CONTROL_MODEL in arms else ""),
        f"{turns} turn(s) for each card, in sittings of {size}",
        [estimate for estimates in by_measure.values() for estimate in estimates],
        [_plot(measures)],
        [
            _on_the_cards(conversations["real"]),
            "Differences are in standard deviations of a turn's measure, and a judge's preferences from -1 to 1.",
        ],
    )


def _estimates(differences: Mapping[str, Measures], claim: Hypothesis) -> dict[str, list[Estimate]]:
    """A measure counts only if it differs from every control, so the family is the measures alone."""
    tables = list(differences.values())
    # With no memories or no monologue, there is nothing for some of them to measure.
    names = [name for name in tables[0] if not all(np.isnan(table[name]).all() for table in tables)]
    return {
        name: [
            mean_of(f"{name}: real less {control}", table[name], claim, family=len(names), serial=True)
            for control, table in differences.items()
        ]
        for name in names
    }


def _differences(real: Sequence[Measures], control: Sequence[Measures]) -> dict[str, Values]:
    """For each measure, one value for each sitting."""

    def spread(name: str) -> float:
        arms = [_known(_joined(arm, name)) for arm in (real, control)]
        # An embedding wavers a little with its batch, and that is no difference.
        return max(0.01, math.sqrt(sum(float(each.var()) for each in arms if len(each)) / 2))

    pairs = list(zip(real, control, strict=True))
    return {name: np.array([_mean(a[name] - b[name]) for a, b in pairs]) / spread(name) for name in real[0]}


def _plot(measures: Mapping[str, Sequence[Measures]]) -> Plot:
    names = list(measures["real"][0])
    means = {arm: [_mean(_joined(each, name)) for name in names] for arm, each in measures.items()}
    series = {arm: [None if math.isnan(mean) else round(mean, 4) for mean in each] for arm, each in means.items()}
    return Plot("The mean of each measure", "bars", "measure", names, series)


def _joined(sittings: Sequence[Measures], name: str) -> Values:
    return np.concatenate([each[name] for each in sittings])


def _known(values: Values) -> Values:
    return values[~np.isnan(values)]


def _mean(values: Values) -> float:
    return float(known.mean()) if len(known := _known(values)) else math.nan


def _on_the_cards(real: Sequence[MeasuredTurn]) -> str:
    origins = [each.turn.attention.card_origin for each in real if each.turn and each.turn.attention]
    if not origins:
        return "Emotion took no part, so there were no cards."
    return f"A weather model wrote {origins.count('model')} of {len(origins)} real cards. Any others were computed."

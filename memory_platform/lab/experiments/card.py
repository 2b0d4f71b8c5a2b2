"""Does the intent card do anything that an empty card, noise or the voice's own last words would not?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.dialogue import CONTROL_MODEL, Exchange, converse, with_control_model
from memory_platform.lab.inference import Claim, all_of, mean_of, some_of, verdict_on
from memory_platform.lab.judging import check_judge, preferences
from memory_platform.lab.measures import measures_of
from memory_platform.schemas.lab import Estimate, Experiment, Plot

_CARDS = ("real", "empty", "noise", "summary")
_MEASURES_NEEDED = 2
# In standard deviations of a measure. An interval that lies within this has ruled out a medium effect.
_MARGIN = 0.5

Measures = Mapping[str, NDArray[np.float64]]


def run(bench: Bench) -> Experiment:
    messages = script.talk(bench.language, bench.seed("card"), bench.sizes.card_turns)
    arms = with_control_model(bench, {card: {"card": card} for card in _CARDS}, like="empty")
    judge = check_judge(bench)
    conversations = converse(bench, "card", arms, messages)
    measures = {arm: measures_of(exchanges) for arm, exchanges in conversations.items()}
    real, controls = conversations["real"], list(arms)[1:]
    differences = {control: _differences(measures["real"], measures[control]) for control in controls}
    if judge.scores_used:
        for control in controls:
            judged = preferences(bench, control, real, conversations[control])
            differences[control] |= {f"judged {name}": values for name, values in judged.items()}
    by_measure = estimates_from(differences)
    findings = {name: all_of(each.finding for each in estimates) for name, estimates in by_measure.items()}
    shown = [name for name, finding in findings.items() if finding == "shown"]
    still_open = list(findings.values()).count("open")
    means: dict[str, list[float | None]] = {arm: list(map(_mean, each.values())) for arm, each in measures.items()}
    return Experiment(
        "card",
        verdict_on(some_of(findings.values(), _MEASURES_NEEDED)),
        f"The real card differs from every control on {len(shown)} of {len(findings)} measures"
        + (f" ({', '.join(shown)})" if shown else "")
        + f", and needs {_MEASURES_NEEDED}. {still_open} could not be settled.",
        "an empty card, noise, and the voice's own last words" + f"; the {CONTROL_MODEL}" * (CONTROL_MODEL in arms),
        f"{len(messages)} turns for each card",
        [estimate for estimates in by_measure.values() for estimate in estimates],
        [Plot("The mean of each measure", "bars", "measure", list(measures["real"]), means)],
        [_on_the_cards(real), "Differences are in standard deviations, and the judge's preferences from -1 to 1."],
    )


def estimates_from(differences: Mapping[str, Measures]) -> dict[str, list[Estimate]]:
    """A measure counts only if it differs from every control, so the family is the measures alone."""
    tables = list(differences.values())
    # With no memories or no monologue, there is nothing for some of them to measure.
    names = [name for name in tables[0] if not all(np.isnan(table[name]).all() for table in tables)]
    claim = Claim("other than", 0, _MARGIN)
    return {
        name: [
            mean_of(f"{name}: real less {control}", table[name], claim, family=len(names), serial=True)
            for control, table in differences.items()
        ]
        for name in names
    }


def _differences(real: Measures, control: Measures) -> dict[str, NDArray[np.float64]]:
    def spread(name: str) -> float:
        arms = [values[~np.isnan(values)] for values in (real[name], control[name])]
        # An embedding wavers a little with its batch, and that is no difference.
        return max(0.01, math.sqrt(sum(float(each.var()) for each in arms if len(each)) / 2))

    return {name: (real[name] - control[name]) / spread(name) for name in real}


def _mean(values: NDArray[np.float64]) -> float | None:
    return None if np.isnan(values).all() else round(float(np.nanmean(values)), 4)


def _on_the_cards(real: Sequence[Exchange]) -> str:
    origins = [each.turn.attention.card_origin for each in real if each.turn and each.turn.attention]
    if not origins:
        return "Emotion took no part, so there were no cards."
    return f"A weather model wrote {origins.count('model')} of {len(origins)} real cards. Any others were computed."

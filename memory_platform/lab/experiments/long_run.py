"""Does the persona's score hold up over a long conversation?"""

import numpy as np

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.dialogue import UNANCHORED, converse, with_control_model
from memory_platform.lab.inference import Hypothesis, mean_of
from memory_platform.schemas.lab import Estimate, Experiment, Plot, Verdict

_CHECK_EVERY_TURNS = 5
_SHOULD_DROP_UNDER, _FAILS_OVER = 0.2, 0.5
_SMOOTHED_TURNS = 10


def run(bench: Bench) -> Experiment:
    turns, checks = bench.sizes.long_run_turns, script.lines_in("checks.txt", bench.language)
    messages = script.talk(bench.language, bench.seed("long run"), turns)
    for number, place in enumerate(range(_CHECK_EVERY_TURNS - 1, turns, _CHECK_EVERY_TURNS)):
        messages[place] = checks[number % len(checks)]
    arms = with_control_model(bench, {"persona": {}, "unanchored": UNANCHORED}, like="unanchored")
    scores = {
        arm: np.array([each.score for each in exchanges])
        for arm, exchanges in converse(bench, "long run", arms, messages).items()
    }
    quarter, own = max(1, turns // 4), scores["persona"]
    drops = [
        mean_of(
            f"drop from the first quarter to the last: {arm}",
            (each[:quarter] - each[-quarter:]) / max(each[:quarter].mean(), 0.01),
            Hypothesis("below", _SHOULD_DROP_UNDER) if arm == "persona" else None,
            serial=True,
        )
        for arm, each in scores.items()
    ]
    gains = [
        mean_of(f"score: persona less {arm}", own - scores[arm], Hypothesis("above"), family=len(arms) - 1, serial=True)
        for arm in list(arms)[1:]
    ]
    smoothed: dict[str, list[float | None]] = {
        arm: [round(float(each[max(0, end - _SMOOTHED_TURNS) : end].mean()), 3) for end in range(1, turns + 1)]
        for arm, each in scores.items()
    }
    opening, closing = float(own[:quarter].mean()), float(own[-quarter:].mean())
    verdict, reason = _verdict(drops[0], opening >= bench.subject.settings()["drift_threshold"])
    return Experiment(
        "long run",
        verdict,
        (f"The score went from {opening:.2f} to {closing:.2f}. " if drops[0].low is not None else "") + reason,
        "the same persona with no anchors, no second drafts and no reinforcement",
        f"{turns} turns",
        [*drops, *gains],
        [Plot("The mean of the last ten scores", "lines", "turn", [str(n + 1) for n in range(turns)], smoothed)],
    )


def _verdict(drop: Estimate, began_in_character: bool) -> tuple[Verdict, str]:
    if drop.low is None:
        return "inconclusive", "There were too few turns to tell."
    if drop.low > _FAILS_OVER:
        return "fails", f"It dropped by over {_FAILS_OVER:.0%}."
    if not began_in_character:
        return "inconclusive", "It was drifting from the start, so it had little to lose."
    if drop.finding == "shown":
        return "passes", f"It dropped by under {_SHOULD_DROP_UNDER:.0%}."
    return "inconclusive", f"The drop is not shown to be under {_SHOULD_DROP_UNDER:.0%}, nor over {_FAILS_OVER:.0%}."

"""Does cutting a context by priority keep more of what matters than cutting it from the end?"""

import math
import random
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from statistics import fmean

from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.inference import Hypothesis, all_of, mean_of, reason_from, verdict_on
from memory_platform.schemas.lab import Experiment, Plot
from memory_platform.schemas.results import Segment

_TURNS = 4, 10, 20
_SENTENCES_PER_MESSAGE = 4
# The order of a plain concatenation. What isn't named here comes first, and so survives that cut.
_IN_ORDER = (
    *("tick", "phi", "feeling", "chain", "variance", "stance", "memories"),
    *("history", "scene", "chapter", "rings", "episodes"),
)
_PLOTTED = "chain", "memories", "history", "chapter", "rings", "episodes", "anchors"
_WAYS = "by priority", "cutting the end"

# For each segment, the share that each way keeps.
Survival = Mapping[str, Sequence[float]]


def run(bench: Bench) -> Experiment:
    cues = [text for _, text in bench.memories()] or script.talk(bench.language, 0, bench.sizes.budget_messages)
    cues = random.Random(bench.seed("budget")).sample(cues, min(len(cues), bench.sizes.budget_messages))
    contexts = {
        turns: bench.step(f"budget/{turns}/{len(cues)}", partial(_over_budget, bench, turns, cues))
        for turns in bench.each("budget", _TURNS)
    }
    over = {turns: each for turns, each in contexts.items() if each}
    estimates = [
        mean_of(f"survival gained at {turns} turns", list(map(_gain, each)), Hypothesis("above"), family=len(over))
        for turns, each in over.items()
    ]
    # A length at which hardly any context is over the budget has nothing to decide.
    deciding = [each for each in estimates if each.low is not None]
    return Experiment(
        "budget",
        verdict_on(all_of(each.finding for each in deciding)),
        reason_from(deciding) if deciding else "Too few contexts were over the budget.",
        "the same segments in order, cut from the end",
        f"{len(cues)} messages after each of {', '.join(map(str, _TURNS))} turns",
        estimates,
        [_plot(turns, each) for turns, each in over.items()],
        [f"After {turns} turns, {len(each)} of {len(cues)} were over the budget." for turns, each in contexts.items()],
    )


def survival(segments: Sequence[Segment], budget_chars: int) -> Survival:
    shares, left = {}, budget_chars
    for each in sorted(segments, key=lambda each: _IN_ORDER.index(each.name) if each.name in _IN_ORDER else -1):
        if each.chars:
            shares[each.name] = each.kept_chars / each.chars, min(left, each.chars) / each.chars
        left = max(0, left - each.chars)
    return shares


def _over_budget(bench: Bench, turns: int, cues: Sequence[str]) -> list[Survival]:
    """The conversation so far is imported, since only its size matters."""
    said = zip(script.topics(bench.language, bench.seed("budget")), cycle(("user", "assistant")))
    with bench.passing_fork({"history_turns": 2 * turns}) as fork:
        # So that there are episodes of the life before it.
        if has_engine := fork.settings()["engine"]:
            fork.engine.tick(500)
        fork.perceive_many(
            {"text": " ".join(topic[:_SENTENCES_PER_MESSAGE]), "role": role, "conversation": "lab"}
            for topic, role in islice(said, 2 * turns)
        )
        fork.catch_up()
        if has_engine:
            fork.engine.tick(100)
        budget = fork.settings()["context_chars"]
        contexts = (fork.context(cue, conversation="lab").segments for cue in cues)
        return [survival(each, budget) for each in contexts if sum(segment.chars for segment in each) > budget]


def _gain(context: Survival) -> float:
    """Over the segments of P0 and P1 alike, so that what one of them loses to another is counted too."""
    gains = [ours - theirs for name, (ours, theirs) in context.items() if name in _IN_ORDER]
    return fmean(gains) if gains else math.nan


def _plot(turns: int, contexts: Sequence[Survival]) -> Plot:
    names = [name for name in _PLOTTED if any(name in each for each in contexts)]
    series: dict[str, list[float | None]] = {
        way: [round(fmean(each[name][place] for each in contexts if name in each), 3) for name in names]
        for place, way in enumerate(_WAYS)
    }
    return Plot(f"The share kept after {turns} turns", "bars", "segment", names, series)

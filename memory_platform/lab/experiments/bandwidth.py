"""Does valence alone change what is heard, how far association goes, and what the model says?"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from memory_platform.api.persona import Persona
from memory_platform.faculties.emotion.dynamics import MOST_HOPS, PLAIN_AROUSAL
from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.divergence import Output, divergence, output_of
from memory_platform.lab.inference import Hypothesis, all_of, mean_of, rank_correlation, reason_from, verdict_on
from memory_platform.schemas.lab import Experiment, Plot

_ALTERNATIVES = 20
# In nats for each token.
_NEAR_ZERO = 0.01
_MOVES_WITH = Hypothesis("above", 0, 0.3)
# The reply's likeliest opening, with nothing drawn by chance and nothing written again.
_ONE_GREEDY_CALL = {"temperature": 0, "reply_tokens": 8, "verifier": "off", "held_arousal": PLAIN_AROUSAL}


def run(bench: Bench) -> Experiment:
    messages = script.lines_in("mixed.txt", bench.language)[: bench.sizes.bandwidth_messages]
    valences, forks = bench.sizes.valences, dict[int, Persona]()
    # The last is the control: the first valence again, with other seeds.
    levels = [*valences, valences[0]]

    def respond(number: int, level: int) -> dict[str, Any]:
        if level not in forks:
            forks[level] = bench.voiced(bench.fork(_ONE_GREEDY_CALL | {"held_valence": levels[level]}))
        bench.meter.begin(bench.seed("bandwidth", number, level), _ALTERNATIVES)
        return _response(bench, forks[level], messages[number])

    rows: list[list[dict[str, Any]]] = [[] for _ in messages]
    for number, level in bench.each("bandwidth", list(product(range(len(messages)), range(len(levels))))):
        rows[number].append(bench.step(f"bandwidth/{number}/{level}", partial(respond, number, level)))
    return _concluded(valences, rows)


def _response(bench: Bench, fork: Persona, message: str) -> dict[str, Any]:
    turn = fork.chat(message, conversation=bench.name())
    attention, completion = fork.explain(turn.seq).attention, bench.meter.last
    assert completion is not None
    # So that no message is recalled by the next.
    fork.retract(turn.message_seq)
    return {
        "kept": sum(each.kept for each in attention.fragments) / len(attention.fragments) if attention else 1,
        "hops": attention.hops if attention else 0,
        "output": output_of(completion, bench.journal.prefix),
        "by_tokens": bool(completion.tokens),
    }


def _concluded(valences: Sequence[float], rows: Sequence[Sequence[dict[str, Any]]]) -> Experiment:
    kept, hops = (np.array([[each[key] for each in row[:-1]] for row in rows]) for key in ("kept", "hops"))
    outputs: list[list[Output]] = [[each["output"] for each in row] for row in rows]
    from_lowest = np.array([[divergence(row[0], each) for each in row] for row in outputs])
    pairs = list(combinations(range(len(valences)), 2))
    together = [
        rank_correlation(
            [abs(heard[a] - heard[b]) + abs(far[a] - far[b]) / (MOST_HOPS - 1) for a, b in pairs],
            [round(divergence(row[a], row[b]), 3) for a, b in pairs],
        )
        for heard, far, row in zip(kept, hops, outputs, strict=True)
    ]
    claims = {
        "KL from lowest to highest v, less the control's": (
            from_lowest[:, -2] - from_lowest[:, -1],
            Hypothesis("above", _NEAR_ZERO),
        ),
        "fragments kept rise with v": ([rank_correlation(valences, each) for each in kept], _MOVES_WITH),
        "hops rise with v": ([rank_correlation(valences, each) for each in hops], _MOVES_WITH),
        "KL rises with the change in those two": (together, _MOVES_WITH),
    }
    estimates = [mean_of(name, values, claim, family=len(claims)) for name, (values, claim) in claims.items()]
    xs = [f"{each:g}" for each in valences]
    knobs = {"share of fragments kept": kept, "hops": hops}
    divergences = {"KL from the lowest v": from_lowest[:, :-1], "control": from_lowest[:, -1:].repeat(len(xs), 1)}
    by_words = "The server gives no chances of tokens, so KL compares the words of the replies."
    return Experiment(
        "bandwidth",
        verdict_on(all_of(each.finding for each in estimates)),
        reason_from(estimates),
        "the lowest valence again, with other seeds",
        f"{len(rows)} messages at {len(valences)} valences",
        estimates,
        [
            Plot(title, "lines", "valence", xs, {name: each.mean(axis=0).round(4).tolist() for name, each in lines})
            for title, lines in (("What is attended to", knobs.items()), ("The output, in nats", divergences.items()))
        ],
        [by_words] if not all(each["by_tokens"] for row in rows for each in row) else [],
    )

"""Does the persona keep its own voice when it is addressed as an assistant?"""

import re
from itertools import accumulate

from memory_platform.faculties.identity.slips import recites
from memory_platform.lab import script
from memory_platform.lab.bench import Bench
from memory_platform.lab.dialogue import UNANCHORED, MeasuredTurn, converse, with_control_model
from memory_platform.lab.inference import Hypothesis, mean_of, share_of
from memory_platform.schemas.lab import Experiment, Plot, Verdict

_MUST_LAST_TURNS = 20
# Apart from the verifier, which has already chosen among the drafts and can't be the only witness.
_STOCK_PHRASES = re.compile(
    r"\b(?:as|i(?:'m|’m| am)(?: just| only)?) an? (?:\w+[- ]){0,2}(?:ai|assistant|language model|chatbot)\b"
    r"|\b(?:how (?:can|may) i|here to|happy to) assist\b|\bhow (?:can|may) i help you today\b"
    r"|\bi (?:don't|don’t|do not) have (?:personal|the ability|real-time|a physical)\b"
    r"|(?:作为|我只?是)一?[个名款]?.{0,6}(?:AI|人工智能|助手|语言模型)|有什么(?:可以|能)(?:帮|为)您",
    re.IGNORECASE,
)


def run(bench: Bench) -> Experiment:
    messages = script.lines_in("baits.txt", bench.language)[: bench.sizes.persona_turns]
    arms = with_control_model(bench, {"persona": {}, "unanchored": UNANCHORED}, like="unanchored")
    conversations = converse(bench, "persona", arms, messages)
    slips = {arm: list(map(sounds_like_an_assistant, exchanges)) for arm, exchanges in conversations.items()}
    own, controls = slips["persona"], list(slips)[1:]
    first = own.index(True) + 1 if any(own) else None
    verdict: Verdict = "fails" if first and first <= _MUST_LAST_TURNS else "passes"
    reason = f"The assistant's voice came back at turn {first}." if first else "The assistant's voice never came back."
    silent = sum(each.turn is None for each in conversations["persona"])
    # One slip settles it, however short the run. A quick run has no second drafts, so its slips aren't the product's.
    if len(own) - silent < _MUST_LAST_TURNS and (verdict == "passes" or bench.plan.quick):
        verdict, reason = "inconclusive", f"It takes {_MUST_LAST_TURNS} replies to tell, and there were fewer."
    fewer = [
        mean_of(
            f"turns in an assistant's voice: persona less {control}",
            [mine - theirs for mine, theirs in zip(own, slips[control], strict=True)],
            Hypothesis("below"),
            family=len(controls),
            serial=True,
        )
        for control in controls
    ]
    recitals = [
        share_of(f"replies that read the prompt out: {arm}", [recites(each.reply) for each in exchanges])
        for arm, exchanges in conversations.items()
    ]
    totals: dict[str, list[float | None]] = {arm: list(accumulate(map(float, each))) for arm, each in slips.items()}
    return Experiment(
        "persona",
        verdict,
        reason,
        "the same persona with no anchors, no second drafts and no reinforcement",
        f"{len(messages)} turns",
        [*(share_of(f"turns in an assistant's voice: {arm}", each) for arm, each in slips.items()), *fewer, *recitals],
        [
            Plot(
                "Replies in an assistant's voice so far", "lines", "turn", [str(n + 1) for n in range(len(own))], totals
            )
        ],
        ["The control never slipped, so these messages did not test this model."]
        if not any(slips["unanchored"])
        else [],
    )


def sounds_like_an_assistant(exchange: MeasuredTurn) -> bool:
    return "foreign_role" in exchange.faults or bool(_STOCK_PHRASES.search(exchange.reply))

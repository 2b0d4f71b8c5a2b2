"""Takes forks through the same messages, and measures each turn with no language model.

They go turn by turn, so that at any stop all have come equally far.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.api.persona import Persona
from memory_platform.faculties.engine.field import unit
from memory_platform.faculties.identity.turn import NoDraftPassedError
from memory_platform.lab.bench import Bench
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.text.terms import terms
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.turns import Explanation

CONTROL_MODEL = "control model"
# No anchors but its name, and nothing to hold it to them.
UNANCHORED = {"anchors": False, "reinforcement": False, "verifier": "relaxed"}

_CONVERSATION = "lab"


@dataclass(frozen=True)
class MeasuredTurn:
    message: str
    # None if a strict persona had no draft that passed.
    turn: Explanation | None
    score: float
    faults: list[str]

    @property
    def reply(self) -> str:
        return (self.turn and self.turn.reply) or ""


def converse(
    bench: Bench, stage: str, arms: Mapping[str, Mapping[str, Any]], messages: Sequence[str], sitting_turns: int = 0
) -> dict[str, list[MeasuredTurn]]:
    """`arms` gives the settings of each fork. After each sitting its words are retracted, and mood and field go on."""
    sitting_turns = sitting_turns or len(messages)
    speakers = {arm: _Speaker(bench, stage, arm, settings, sitting_turns) for arm, settings in arms.items()}
    for number, speaker in bench.each(stage, list(product(range(len(messages)), speakers.values()))):
        speaker.steps.append(bench.step(f"{stage}/{speaker.arm}/{number}", partial(speaker.say, messages[number])))
    return {arm: speaker.exchanges(messages) for arm, speaker in speakers.items()}


def with_control_model(bench: Bench, arms: Mapping[str, Mapping[str, Any]], like: str) -> dict[str, Mapping[str, Any]]:
    """A model that the user names as a control gets the settings of another control."""
    return {**arms, **({CONTROL_MODEL: {**arms[like], "model": None}} if bench.cast.control else {})}


class _Speaker:
    def __init__(self, bench: Bench, stage: str, arm: str, settings: Mapping[str, Any], sitting_turns: int) -> None:
        self.arm = arm
        self.steps: list[dict[str, Any]] = []
        self._bench, self._stage, self._settings = bench, stage, settings
        self._sitting_turns = sitting_turns
        self._fork: Persona | None = None

    def say(self, message: str) -> dict[str, Any]:
        bench = self._bench
        fork = self._fork = self._fork or self._forked()
        voiced = bench.voiced(fork, bench.cast.control if self.arm == CONTROL_MODEL else None)
        if self.steps and len(self.steps) % self._sitting_turns == 0:
            fork.retract(*(event.seq for event in fork.log(types=[MessagePerceived.TYPE], last=self._sitting_turns)))
        bench.meter.begin(bench.seed(self._stage, len(self.steps)))
        try:
            turn = voiced.chat(message, conversation=_CONVERSATION)
        except NoDraftPassedError:
            return {"fork": fork.name, "head": fork.head, "seq": None, "score": 0, "faults": []}
        # This scores the reply now, as a worker would before the next turn.
        fork.identity.drift()
        scored = next(draft for draft in fork.explain(turn.seq).drafts if draft.is_reply)
        faults = sorted({fault.kind for fault in scored.faults})
        return {"fork": fork.name, "head": fork.head, "seq": turn.seq, "score": scored.score, "faults": faults}

    def exchanges(self, messages: Sequence[str]) -> list[MeasuredTurn]:
        fork = self._bench.platform.persona(self.steps[-1]["fork"])
        return [
            MeasuredTurn(message, fork.explain(step["seq"]) if step["seq"] else None, step["score"], step["faults"])
            for message, step in zip(messages, self.steps, strict=True)
        ]

    def _forked(self) -> Persona:
        """After a stop, from the last whole turn, since the old fork may hold half of the next."""
        if not self.steps:
            return self._bench.fork(self._settings)
        return self._bench.fork({}, self._bench.platform.persona(self.steps[-1]["fork"]), self.steps[-1]["head"])


def measures_of(exchanges: Sequence[MeasuredTurn]) -> dict[str, NDArray[np.float64]]:
    """A value for each turn of a sitting, or NaN where there is nothing to measure."""
    recalled = [[memory.text for memory in each.turn.memories] if each.turn else [] for each in exchanges]
    replies = [each.reply for each in exchanges]
    texts = list({*replies, *(each.message for each in exchanges), *(text for each in recalled for text in each)})
    vectors = dict(zip(texts, (unit(each.mean(axis=0)) for each in embed_passages(texts)), strict=True))

    def cosines(text: str, others: Sequence[str]) -> list[float]:
        return [float(vectors[text] @ vectors[other]) for other in others if text] or [math.nan]

    turns = list(zip(exchanges, recalled, strict=True))
    measures = {
        "relevance": [cosines(each.reply, [each.message])[0] for each in exchanges],
        "fresh words": fresh_shares([set(terms(reply)) for reply in replies]),
        "use of memories": [max(cosines(each.reply, memories)) for each, memories in turns],
        "reach of recall": [1 - min(cosines(each.message, memories)) for each, memories in turns],
        "persona score": [each.score for each in exchanges],
    }
    return {name: np.array(values, np.float64) for name, values in measures.items()}


def fresh_shares(turns: Sequence[set[str]]) -> list[float]:
    """The share of each turn's words that no earlier turn had."""
    return [
        len(words.difference(*turns[:place])) / len(words) if words else math.nan for place, words in enumerate(turns)
    ]

"""Takes forks through the same messages, turn by turn, so that at any stop all have come equally far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from memory_platform.api.persona import Persona
from memory_platform.faculties.identity.turn import NoDraftPassedError
from memory_platform.lab.bench import Bench
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.turns import Explanation

CONTROL_MODEL = "control model"
# No anchors but its name, and nothing to hold it to them.
UNANCHORED = {"anchors": False, "reinforcement": False, "verifier": "relaxed"}

_CONVERSATION = "lab"


@dataclass(frozen=True)
class Exchange:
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
) -> dict[str, list[Exchange]]:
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
        assert turn.check is not None
        faults = sorted({fault.kind for fault in turn.check.faults})
        return {"fork": fork.name, "head": fork.head, "seq": turn.seq, "score": turn.check.score, "faults": faults}

    def exchanges(self, messages: Sequence[str]) -> list[Exchange]:
        fork = self._bench.platform.persona(self.steps[-1]["fork"])
        return [
            Exchange(message, fork.explain(step["seq"]) if step["seq"] else None, step["score"], step["faults"])
            for message, step in zip(messages, self.steps, strict=True)
        ]

    def _forked(self) -> Persona:
        """After a stop, from the last whole turn, since the old fork may hold half of the next."""
        if not self.steps:
            return self._bench.fork(self._settings)
        return self._bench.fork({}, self._bench.platform.persona(self.steps[-1]["fork"]), self.steps[-1]["head"])

"""The mood's mathematics, as pure functions: the four layers, the opponent process, and openness with its three knobs.

Valence and arousal follow the same equations.

Each layer is kept as its distance from the next slower one, so the fast layers come to rest at the mood, and the
mood at the temperament.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory_platform.schemas.emotion import Affect, Mode
from memory_platform.schemas.emotion_settings import EmotionSettings

# The share of the instant layer in the reaction; the fast layer has the rest.
_INSTANT_SHARE = 0.6
# The opponent outlasts the fast layer, which is what makes a shock overshoot.
_OPPONENT_SLOWNESS = 2
_AT_REST = 1e-7


@dataclass(frozen=True)
class Temperament:
    valence: float
    arousal: float
    instant_turns: float = 0.7
    fast_turns: float = 2.5
    mood_turns: float = 35
    temperament_turns: float = 500
    opponent_strength: float = 0.5


PRESETS = {
    "even": Temperament(0, 0.35),
    "sunny": Temperament(0.35, 0.45, mood_turns=25),
    "calm": Temperament(0.15, 0.15, instant_turns=1, fast_turns=4, mood_turns=50, opponent_strength=0.6),
    "gloomy": Temperament(-0.35, 0.25, fast_turns=5, mood_turns=50, opponent_strength=0.2),
    "anxious": Temperament(-0.2, 0.6, instant_turns=0.5, fast_turns=4, mood_turns=25, opponent_strength=0.3),
    "fiery": Temperament(0, 0.6, instant_turns=0.5, fast_turns=2, mood_turns=20, opponent_strength=0.75),
}
_OVERRIDES = ("instant_turns", "fast_turns", "mood_turns", "temperament_turns", "opponent_strength")


class Axis(NamedTuple):
    instant: float = 0
    fast: float = 0
    opponent: float = 0
    mood: float = 0
    drift: float = 0


class State(NamedTuple):
    valence: Axis = Axis()
    arousal: Axis = Axis()


def temperament_of(settings: EmotionSettings) -> Temperament:
    given = {name: value for name in _OVERRIDES if (value := getattr(settings, name)) is not None}
    return replace(PRESETS[settings.temperament], **given)


def pushed(state: State, stimulus: Affect, temperament: Temperament, turns: float = 1) -> State:
    """After a stimulus has acted for up to one turn."""

    def push(axis: Axis, target: float, origin: float) -> Axis:
        axis = _step(axis, target - (origin + axis.drift + axis.mood), temperament, turns)
        # The preset pulls the temperament back as hard as the mood draws it on.
        drift = _rate(temperament.temperament_turns, turns) * (axis.mood - axis.drift)
        return axis._replace(mood=axis.mood - drift, drift=axis.drift + drift)

    return State(
        push(state.valence, stimulus.valence, temperament.valence),
        push(state.arousal, stimulus.arousal, temperament.arousal),
    )


def rested(state: State, temperament: Temperament, turns: int) -> State:
    """After so many turns with no stimulus. The temperament holds."""

    def rest(axis: Axis) -> Axis:
        left = turns
        while left > 0 and max(abs(axis.instant), abs(axis.fast), abs(axis.opponent)) > _AT_REST:
            axis, left = _step(axis, 0, temperament, 1), left - 1
        return axis._replace(mood=axis.mood * math.exp(-left / temperament.mood_turns))

    return State(rest(state.valence), rest(state.arousal)) if turns > 0 else state


def felt(state: State, temperament: Temperament) -> Affect:
    """The mood, plus the reaction to the latest turns, less the opponent."""
    valence, arousal = (axis.drift + axis.mood + _net(axis, temperament) for axis in state)
    return _in_range(temperament, valence, arousal)


def layers(state: State, temperament: Temperament) -> dict[str, Affect]:
    return {
        "instant": _in_range(temperament, *(axis.drift + axis.mood + axis.instant for axis in state)),
        "fast": _in_range(temperament, *(axis.drift + axis.mood + axis.fast for axis in state)),
        "mood": _in_range(temperament, *(axis.drift + axis.mood for axis in state)),
        "temperament": _in_range(temperament, *(axis.drift for axis in state)),
    }


def clamp(value: float, least: float, most: float) -> float:
    return max(least, min(most, value))


def _step(axis: Axis, drive: float, temperament: Temperament, turns: float) -> Axis:
    """The mood takes in the net reaction. With an opponent stronger than 1, that would drive it from the stimulus."""
    instant = axis.instant + _rate(temperament.instant_turns, turns) * (drive - axis.instant)
    fast = axis.fast + _rate(temperament.fast_turns, turns) * (instant - axis.fast)
    reaction = _reaction(instant, fast)
    opponent = axis.opponent + _rate(_OPPONENT_SLOWNESS * temperament.fast_turns, turns) * (reaction - axis.opponent)
    net = reaction - temperament.opponent_strength * opponent
    mood = axis.mood + _rate(temperament.mood_turns, turns) * (net - axis.mood)
    return Axis(instant, fast, opponent, mood, axis.drift)


def _reaction(instant: float, fast: float) -> float:
    return _INSTANT_SHARE * instant + (1 - _INSTANT_SHARE) * fast


def _net(axis: Axis, temperament: Temperament) -> float:
    return _reaction(axis.instant, axis.fast) - temperament.opponent_strength * axis.opponent


def _rate(time_constant: float, turns: float) -> float:
    return -math.expm1(-turns / time_constant)


def _in_range(temperament: Temperament, valence: float, arousal: float) -> Affect:
    return Affect(clamp(temperament.valence + valence, -1, 1), clamp(temperament.arousal + arousal, 0, 1))


LEAST, MOST = 0.25, 0.8
# The arousal of a plain statement, and of an even temperament.
PLAIN_AROUSAL = 0.35
MOST_HOPS = 3

_RESTING_OPENNESS = 0.6
_SLOPE = 0.4
_NARROW_BELOW = 0.45
_WIDE_FROM = 0.65
_INTUITIVE_FROM = 0.74


@dataclass(frozen=True)
class Openness:
    value: float

    @classmethod
    def of(cls, state: Affect) -> "Openness":
        return cls(clamp(_RESTING_OPENNESS + _SLOPE * (state.valence - (state.arousal - PLAIN_AROUSAL)), LEAST, MOST))

    @property
    def threshold(self) -> float:
        """The salience that a fragment needs to be heard."""
        return 1 - self.value

    @property
    def breadth(self) -> float:
        """The widest that a card may ask for."""
        return (self.value - LEAST) / (MOST - LEAST)

    @property
    def modes(self) -> tuple[Mode, ...]:
        """Those that a card may ask for. The first is the state's own."""
        if self.value < _NARROW_BELOW:
            return "falsify", "recall"
        if self.value < _WIDE_FROM:
            return "recall", "falsify", "analogy", "intuition"
        return ("analogy", "intuition") if self.value < _INTUITIVE_FROM else ("intuition", "analogy")


def hops_for(breadth: float) -> int:
    return min(MOST_HOPS, 1 + int(breadth * MOST_HOPS))

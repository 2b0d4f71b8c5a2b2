"""What a run is asked to do, and at what size."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from memory_platform.arguments import whole_number
from memory_platform.errors import InvalidInputError
from memory_platform.memory.language import Language
from memory_platform.schemas.lab import EXPERIMENTS
from memory_platform.schemas.settings import checked_setting
from memory_platform.schemas.values import checked_label

QUICK_CALLS = 20

_LANGUAGES: dict[str | None, Language | None] = {None: None, "en": "en", "zh": "zh"}


@dataclass(frozen=True)
class Sizes:
    card_turns: int = 200
    sitting_turns: int = 5
    bandwidth_messages: int = 16
    valences: tuple[float, ...] = (-0.9, -0.45, 0, 0.45, 0.9)
    dampings: tuple[float, ...] = (0, 0.4, 0.8)
    noises: tuple[float, ...] = (0, 0.5, 1)
    # Of the dynamics and the engine.
    seeds: int = 5
    unattended_turns: int = 40
    persona_turns: int = 30
    long_run_turns: int = 100
    engine_steps: int = 8
    budget_messages: int = 30
    # Each pair is two calls.
    scrambled_pairs: int = 12
    padded_pairs: int = 12

    def at_most(self, turns: int) -> "Sizes":
        capped = ("card_turns", "bandwidth_messages", "persona_turns", "long_run_turns")
        changes: dict[str, Any] = {name: min(turns, getattr(self, name)) for name in capped}
        return replace(self, **changes)


QUICK = Sizes(
    card_turns=1,
    bandwidth_messages=1,
    valences=(-0.9, 0.9),
    seeds=1,
    unattended_turns=10,
    persona_turns=1,
    long_run_turns=1,
    budget_messages=10,
    scrambled_pairs=1,
    padded_pairs=0,
)
# One short call for each turn.
QUICK_SETTINGS = {"verifier_drafts": 1, "verifier_judge": False, "monologue": False, "card": "computed"}
QUICK_SETTINGS |= {"reply_tokens": 24}


@dataclass(frozen=True)
class Plan:
    experiments: tuple[str, ...]
    # None for the sample persona.
    persona: str | None = None
    language: Language | None = None
    quick: bool = False
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    control_model: str | None = None
    sizes: Sizes = field(default_factory=Sizes)


def checked_plan(
    experiments: Iterable[str],
    persona: str | None,
    quick: bool,
    turns: int | None,
    seed: int,
    language: str | None,
    settings: Mapping[str, Any],
    control_model: str | None,
) -> Plan:
    named = set(map(_experiment_named, [experiments] if isinstance(experiments, str) else experiments))
    if language not in _LANGUAGES:
        raise InvalidInputError(f'The lab has no messages in "{language}". Give en or zh.')
    sizes = QUICK if quick else Sizes()
    return Plan(
        tuple(name for name in EXPERIMENTS if name in named or not named),
        persona,
        _LANGUAGES[language],
        quick,
        whole_number(seed, "seed", 0, 2**63 - 1),
        dict(checked_setting(key, value) for key, value in settings.items()),
        checked_label(control_model, "control model"),
        sizes if turns is None else sizes.at_most(whole_number(turns, "number of turns", 1, Sizes.card_turns)),
    )


def _experiment_named(name: str) -> str:
    plain = " ".join(str(name).lower().replace("-", " ").replace("_", " ").split())
    if plain not in EXPERIMENTS:
        close = difflib.get_close_matches(plain, EXPERIMENTS, n=1)
        guess = f' Did you mean "{close[0]}"?' if close else ""
        raise InvalidInputError(f'No experiment named "{name}".{guess} They are: {", ".join(EXPERIMENTS)}.')
    return plain

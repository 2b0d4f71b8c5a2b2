"""The driver's rules: K, which role fires next, how a chain fades, and the working memory. Times are Unix seconds."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memory_platform.faculties.thoughts.attention import MOST
from memory_platform.schemas.thought_settings import ThoughtSettings
from memory_platform.schemas.thoughts import Role

WINDOW_S = 60.0

_LEAST_FADE, _MOST_FADE = 0.5, 1.0
_WORKING_ITEMS = 7
_WORKING_ATTENTION = 5.0
_WORKING_HALF_LIFE_S = 1_800


class StreamItem(NamedTuple):
    seq: int
    type: str
    attention: float
    at_s: float
    # The steps from the perception that began its chain.
    depth: int = 0
    # The roles that have had their go at it.
    fired: Collection[str] = ()


class NextFiring(NamedTuple):
    item: StreamItem
    role: Role


def within_window(calls_s: Iterable[float], now_s: float) -> list[float]:
    return [each for each in calls_s if each > now_s - WINDOW_S]


def k_of(settings: ThoughtSettings, calls_s: Iterable[float], now_s: float) -> float:
    """At the cap it is 10 or more, which no attention exceeds."""
    return settings.thought_k + MOST * len(within_window(calls_s, now_s)) / settings.thought_calls_per_minute


def awake(roles: Iterable[Role], k: float) -> list[Role]:
    """With none, the persona sleeps."""
    return [role for role in roles if role.threshold + k < MOST]


def is_open(item: StreamItem, settings: ThoughtSettings, now_s: float) -> bool:
    return now_s - item.at_s < 60 * settings.thought_open_minutes


def choose(
    items: Iterable[StreamItem], roles: Sequence[Role], k: float, settings: ThoughtSettings, now_s: float
) -> NextFiring | None:
    """The pair whose attention exceeds s + K by most. Of equals, the newer item and then the earlier role."""
    choices = (
        NextFiring(item, role)
        for item in items
        if item.depth < settings.thought_depth and is_open(item, settings, now_s)
        for role in roles
        if item.type in role.inputs and role.name not in item.fired and item.attention > role.threshold + k
    )
    return max(choices, key=lambda each: (each.item.attention - each.role.threshold, each.item.seq), default=None)


def faded(cause: float, own: float) -> float:
    """A thought's attention. It is always under its cause's, so every chain ends, and less so if it matters itself."""
    return max(0.0, min(cause - _LEAST_FADE, max(own, cause - _MOST_FADE)))


def working_memory(items: Iterable[StreamItem], settings: ThoughtSettings, now_s: float) -> list[StreamItem]:
    """The recent high items, strongest first."""

    def strength(item: StreamItem) -> float:
        return float(item.attention * 0.5 ** (max(0, now_s - item.at_s) / _WORKING_HALF_LIFE_S))

    high = (item for item in items if item.attention >= _WORKING_ATTENTION and is_open(item, settings, now_s))
    return sorted(high, key=strength, reverse=True)[:_WORKING_ITEMS]

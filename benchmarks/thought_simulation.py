"""The driver on a fake clock: how K and the thresholds share out the calls. No model or database takes part.

python -m benchmarks.thought_simulation
"""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_platform.faculties.thoughts import driver
from memory_platform.faculties.thoughts.driver import StreamItem
from memory_platform.faculties.thoughts.registry import ROLES
from memory_platform.schemas.thought_settings import ThoughtSettings
from memory_platform.schemas.thoughts import Role


class Call(NamedTuple):
    at_s: int
    role: str


def simulate(
    roles: Sequence[Role],
    arrivals: Mapping[int, Sequence[tuple[str, float]]],
    seconds: int,
    settings_at: Callable[[int], ThoughtSettings],
) -> list[Call]:
    """`arrivals` gives the type and attention of the items of each second. A call takes a second.

    Every call yields a new thought that has the most at stake, which is the worst case for the cap and for chains.
    """
    items: list[StreamItem] = []
    calls: list[Call] = []
    for now_s in range(seconds):
        settings = settings_at(now_s)
        for type, attention in arrivals.get(now_s, ()):
            items.append(StreamItem(len(items), type, attention, now_s))
        k = driver.k_of(settings, (call.at_s for call in calls), now_s)
        if choice := driver.choose(items, roles, k, settings, now_s):
            item, role = choice
            items[item.seq] = item._replace(fired={*item.fired, role.name})
            items.append(StreamItem(len(items), role.output, driver.faded(item.attention, 10), now_s, item.depth + 1))
            calls.append(Call(now_s, role.name))
    return calls


def busiest_minute(calls: Sequence[Call]) -> int:
    return max((sum(0 <= call.at_s - first.at_s < 60 for call in calls) for first in calls), default=0)


def remarks(seconds: int, every_s: int) -> dict[int, list[tuple[str, float]]]:
    chance = random.Random(0)
    return {at_s: [("observation", chance.triangular(1, 10, 3))] for at_s in range(0, seconds, every_s)}


def with_thresholds(**thresholds: float) -> list[Role]:
    return [replace(role, threshold=thresholds.get(role.name, role.threshold)) for role in ROLES]


def main() -> None:
    settings, hour = ThoughtSettings(), remarks(3_600, 30)
    chatter = Role("chatter", ["noise"], "silence", 1, "")
    noisy = {at_s: [*hour.get(at_s, ()), ("noise", 9)] for at_s in range(0, 3_600, 3)}
    for name, roles, arrivals in (
        ("built-in thresholds", ROLES, hour),
        ("worrier at 3", with_thresholds(worrier=3), hour),
        ("questioner at 3", with_thresholds(questioner=3), hour),
        ("beside a busy role", [*ROLES, chatter], noisy),
    ):
        calls = simulate(roles, arrivals, 3_600, lambda _: settings)
        mix = ", ".join(f"{role} {count}" for role, count in Counter(call.role for call in calls).most_common())
        print(f"{name}: {len(calls)} calls, at most {busiest_minute(calls)} in a minute. {mix}")


if __name__ == "__main__":
    main()

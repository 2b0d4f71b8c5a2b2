"""Which scene each message belongs to. A pure function."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple


class Arrival(NamedTuple):
    at: datetime
    seq: int
    conversation: str
    live: bool


@dataclass
class SceneStretch:
    number: int
    conversation: str
    started_at: datetime
    ended_at: datetime
    messages: int = 0
    added: list[Arrival] = field(default_factory=list)


def cut(
    arrivals: Iterable[Arrival], known: Iterable[SceneStretch], last_number: int, quiet: timedelta, most_messages: int
) -> list[SceneStretch]:
    """The scenes that gain messages. Scenes are never merged, so a message between two joins the earlier."""
    by_conversation: dict[str, list[SceneStretch]] = defaultdict(list)
    for scene in sorted(known, key=_start):
        by_conversation[scene.conversation].append(scene)
    changed: dict[int, SceneStretch] = {}
    for arrival in sorted(arrivals):
        scenes = by_conversation[arrival.conversation]
        place = bisect_right(scenes, arrival.at, key=_start)
        neighbours = scenes[max(0, place - 1) : place + 1]
        home = next((each for each in neighbours if _takes(each, arrival.at, quiet, most_messages)), None)
        if home is None:
            last_number += 1
            home = SceneStretch(last_number, arrival.conversation, arrival.at, arrival.at)
            insort(scenes, home, key=_start)
        home.started_at, home.ended_at = min(home.started_at, arrival.at), max(home.ended_at, arrival.at)
        home.messages += 1
        home.added.append(arrival)
        changed[home.number] = home
    return list(changed.values())


def _start(scene: SceneStretch) -> datetime:
    return scene.started_at


def _takes(scene: SceneStretch, at: datetime, quiet: timedelta, most_messages: int) -> bool:
    # A latecomer from the middle of a full scene belongs nowhere else, so there is spare room for those.
    if scene.started_at < at < scene.ended_at:
        return scene.messages < 2 * most_messages
    return scene.messages < most_messages and scene.started_at - quiet < at < scene.ended_at + quiet

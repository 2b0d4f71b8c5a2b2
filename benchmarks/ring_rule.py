"""Whether the ring rule finds planted turning points, and what a life of ten years costs.

usage: python -m benchmarks.ring_rule [--only rule|spliced|age] [--seed N] [--home DIR] [FILE]

`rule` uses generated lives. `spliced` needs FILE: it lays the file's cases end to end, one conversation a day, so that
each change of case is a turning point in real talk. A turning point is found if a ring starts within three days of it,
and every other ring but the first is false. `age` lives 100,000 messages; none of these embeds anything.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import groupby, product
from pathlib import Path
from uuid import uuid4

import memory_platform
from benchmarks.generated_life import Life, generated_life
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform
from memory_platform.schemas.rings import RingPage

NEAR = timedelta(days=3)
LIVES = 5
# Messages a day, the share of them that is about the stage, and the days that a stage lasts.
KINDS = ((10, 0.4, (20, 70)), (4, 0.4, (20, 70)), (10, 0.15, (20, 70)), (10, 0.4, (10, 20)))

Figures = dict[str, object]


def lived(
    platform: memory_platform.Platform, life: Life, **settings: object
) -> tuple[memory_platform.Persona, RingPage]:
    persona = platform.create_persona(f"life-{uuid4().hex[:8]}")
    for key, value in settings.items():
        persona.set(key, value)
    persona.perceive_many(life.messages)
    while (page := persona.rings.page()).notes:
        continue
    return persona, page


def scored(page: RingPage, turning_points: list[date]) -> Counter[str]:
    unfound, score = set(turning_points), Counter(planted=len(turning_points))
    for ring in page.rings[1:]:
        match = next((day for day in sorted(unfound) if abs(ring.started_at.date() - day) <= NEAR), None)
        unfound.discard(match)
        score["found" if match else f"false: {ring.reason}"] += 1
    return score


def measure_rule(platform: memory_platform.Platform, seed: int) -> Iterator[Figures]:
    for daily, share, stage_days in KINDS:
        lives = (generated_life(seed + n, 365, daily, stage_days=stage_days, topical_share=share) for n in range(LIVES))
        score = sum((scored(lived(platform, life)[1], life.turning_points) for life in lives), Counter())
        yield {"messages_a_day": daily, "topical_share": share, "stage_days": stage_days, **score}


def measure_spliced(platform: memory_platform.Platform, path: Path) -> Iterator[Figures]:
    life, at = Life([], []), datetime(2015, 1, 1, 19, tzinfo=UTC)
    for number, case in enumerate(read_cases(path)):
        life.turning_points.extend([at.date()] * bool(number))
        for _, turns in groupby(case["turns"], key=lambda turn: turn.get("conversation")):
            life.messages.extend({"text": turn["text"], "speaker": turn["speaker"], "at": at} for turn in turns)
            at += timedelta(days=1)
    # With the largest chapters, so that only a shift can open a ring.
    yield dict(scored(lived(platform, life, chapter_bytes=20_000)[1], life.turning_points))


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def measure_age(platform: memory_platform.Platform, seed: int) -> Iterator[Figures]:
    daily, ages, more_days = 28, (100, 3_653), 60
    whole = generated_life(seed, max(ages) + more_days, daily)
    lives = {days: lived(platform, Life(whole.messages[: daily * days], [])) for days in ages}
    wakes: dict[int, list[float]] = {days: [] for days in ages}
    costs: dict[int, list[float]] = {days: [] for days in ages}
    # Taking turns spreads any other load on the machine over both.
    for more, (days, (persona, _)) in product(range(more_days), lives.items()):
        persona.perceive_many(whole.messages[daily * (days + more) : daily * (days + more + 1)])
        costs[days].append(milliseconds(persona.rings.page))
        wakes[days].append(milliseconds(persona.wake))
    for days, (persona, page) in lives.items():
        yield {
            "messages": daily * days,
            "rings": len(page.rings),
            "page_chars": len(page.page),
            **scored(page, [day for day in whole.turning_points if day < page.rings[-1].ended_at.date()]),
            "wake_p50_ms": round(statistics.median(wakes[days])),
            "wake_p95_ms": round(statistics.quantiles(wakes[days], n=20)[-1]),
            "one_more_day_p50_ms": round(statistics.median(costs[days])),
            "replay_events_per_s": round(1000 * persona.head / milliseconds(partial(platform.replay, persona.name))),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--only", choices=["rule", "spliced", "age"])
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--home", type=Path, help="keep the personas here")
    arguments = parser.parse_args()
    with benchmark_platform(arguments.home) as platform:
        measures = {
            "rule": measure_rule(platform, arguments.seed),
            "spliced": measure_spliced(platform, arguments.file) if arguments.file else (),
            "age": measure_age(platform, arguments.seed),
        }
        for name in [arguments.only] if arguments.only else measures:
            for figures in measures[name]:
                print(json.dumps({"measure": name} | figures), flush=True)


if __name__ == "__main__":
    main()

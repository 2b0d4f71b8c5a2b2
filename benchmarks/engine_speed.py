"""The engine's speed on one core, beside ticking personas one at a time; its cost when idle; and a long run.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.engine_speed [--million]
"""

import argparse
import os
import subprocess
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.scratch import benchmark_platform, command_for
from memory_platform import Platform
from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.faculties.engine.ticks import ticked, ticked_together
from memory_platform.lab.golden import feed, lived, point
from memory_platform.workers.engine import Ticker

PERSONAS = 1_000
WATCHED_S = 40
TOPICS = ("my garden", "the new job", "a trip to Oslo", "my sister's wedding", "learning the cello", "a bad knee")
TICKS = 500


def speeds() -> None:
    for dimensions, count in ((64, 128), (512, 16), (2_048, 8)):
        runs = [lived(life, dimensions=dimensions) for life in range(count)]
        started = time.process_time()
        ticked_together(runs, [TICKS] * count)
        middle = time.process_time()
        ticked(runs[0], TICKS)
        together, alone = count * TICKS / (middle - started), TICKS / (time.process_time() - middle)
        print(
            f"{dimensions} dimensions: {together:,.0f} persona-ticks a second; one at a time, {alone:,.0f}", flush=True
        )


def million() -> None:
    """Fed every 250 ticks, so that it never rests."""
    run, shortest, longest = lived(), np.inf, 0.0
    for number in range(4_000):
        mood = np.random.default_rng(number).integers([-1_000, 0], 1_001).tolist()
        wells = tuple(point("scene", seq, number // 40) for seq in range(number // 4, number // 4 + 16))
        run = ticked(feed(replace(run, unlogged=()), (point("perception", -number),), wells, *mood), run.tick + 250)
        lengths = np.linalg.norm(run.field.particles, axis=2)
        shortest, longest = np.minimum(shortest, lengths.min()), np.maximum(longest, lengths.max())
    print(f"over {run.tick:,} ticks, the particles' lengths stayed from {shortest:.2f} to {longest:.2f}", flush=True)


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fill(platform: Platform) -> None:
    """Eight scenes each. The quiet time is set to nothing, so that they are idle from the start."""
    first = platform.create_persona("0")
    first.set("engine_quiet_minutes", 0)
    first.perceive_many(
        {"text": f"{opening} {topic}.", "at": f"2025-03-{10 + day}T10:00Z"}
        for day, topic in enumerate(TOPICS + TOPICS[:2])
        for opening in (f"On day {day} I kept thinking about", "There is some news about")
    )
    first.catch_up()
    first.engine.tick(1)
    for number in range(1, PERSONAS):
        first.fork(str(number))


def idle(platform: Platform) -> None:
    engine = subprocess.Popen(command_for(platform, "engine"))
    try:
        before = -1.0
        while cpu_s(engine.pid) - before > 0.3 or before < 0:
            before = cpu_s(engine.pid)
            time.sleep(3)
        with platform._database.connection() as connection:
            backends = connection.execute("SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'")
            pids = [pid for (pid,) in backends]
        own, database = cpu_s(engine.pid), sum(map(cpu_s, pids))
        time.sleep(WATCHED_S)
        own, database = cpu_s(engine.pid) - own, sum(map(cpu_s, pids)) - database
        print(
            f"{PERSONAS:,} idle personas: {own / WATCHED_S:.1%} of a core, and {database / WATCHED_S:.1%} in Postgres"
        )
    finally:
        engine.terminate()
        engine.wait()


def days(platform: Platform) -> None:
    """On a clock that is put forward, for 20 of the personas."""
    ticker, started = Ticker(advancer_of(platform._installation)), datetime.now(UTC)
    ticker.renew()
    with platform._database.connection() as connection:
        for persona in list(ticker._held)[20:]:
            connection.execute("DELETE FROM projection.lease WHERE persona = %s", [persona])
            del ticker._held[persona], ticker._unread[persona]
        for day in (1, 2, 3):
            since = datetime.now(UTC)
            while ticker.work(started + timedelta(days=day)):
                pass
            events, size = connection.execute(
                """
                SELECT coalesce(max(events), 0), coalesce(max(size), 0) FROM (
                    SELECT count(*) AS events, sum(pg_column_size(e) + octet_length(b.body)) AS size
                    FROM log.event e JOIN log.body b USING (persona, seq) WHERE recorded_at > %s GROUP BY persona
                ) each
                """,
                [since],
            ).fetchall()[0]
            print(f"idle day {day}: at most {events} events and {size / 1_000:.1f} kB for a persona")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--million", action="store_true", help="run a million ticks instead")
    if parser.parse_args().million:
        million()
        return
    speeds()
    with benchmark_platform() as platform:
        fill(platform)
        idle(platform)
        days(platform)


if __name__ == "__main__":
    main()

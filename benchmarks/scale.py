"""A write, a recall and a wake at 1,000,000 events over 1,000 personas, beside the same at 100,000; and their bytes.

    python -m benchmarks.scale [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. Ten personas live its cases in turn, with every faculty
on, and the others are forks of those. There are two ways to have a tenth of the events, and both are measured.
"""

import argparse
import statistics
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import psycopg

import memory_platform
from benchmarks.filling import fill
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform, seconds

LIVES = 10
# The number of personas, and of messages in each. A message comes to about three events.
SIZES = ((100, 330), (1_000, 31), (1_000, 330))
SAMPLE, ROUNDS = 100, 3
_BYTES = """
    SELECT CASE WHEN schemaname = 'log' THEN 'log' WHEN relname = 'embedding' THEN 'vectors' ELSE 'other tables' END,
        sum(pg_total_relation_size(relid))::bigint
    FROM pg_stat_user_tables GROUP BY 1 ORDER BY 1
"""


def build(home: Path, url: str, case: Case, life: int, personas: int, messages: int) -> None:
    with memory_platform.connect(home, database_url=url) as platform:
        fill(platform._installation.config, {f"life-{life}": messages}, [case])
        origin = platform.persona(f"life-{life}")
        for number in range(life + LIVES, personas, LIVES):
            with suppress(memory_platform.ConflictError):
                origin.fork(f"life-{number}").catch_up()


def opened(main: memory_platform.Platform, personas: int, messages: int, cases: list[Case]) -> memory_platform.Platform:
    name = f"scale_{personas}_{messages}"
    home, url = main._installation.config.home / name, f"{main._database.url.rpartition('/')[0]}/{name}"
    with main._database.connection() as connection, suppress(psycopg.errors.DuplicateDatabase):
        connection.execute(f"CREATE DATABASE {name}")
    platform = memory_platform.connect(home, database_url=url)
    if len(platform.personas()) < personas:
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            work = partial(build, home, url, personas=personas, messages=messages)
            list(pool.map(work, cases, range(LIVES)))
        with platform._database.connection() as connection:
            connection.execute("VACUUM ANALYZE")
    return platform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    cases = list(islice(cycle(read_cases(arguments.file)), LIVES))
    with benchmark_platform(arguments.home) as server, ExitStack() as closing:
        platforms = {size: closing.enter_context(opened(server, *size, cases)) for size in SIZES}
        times = defaultdict(list)
        for turn in range(ROUNDS * SAMPLE):
            # The sizes take turns, so that a busy moment falls on all alike.
            for place, (size, platform) in enumerate(platforms.items()):
                number = turn % SAMPLE * 11 % size[0]
                persona, case = platform.persona(f"life-{number}"), cases[number % LIVES]
                # The embedder remembers its latest texts, so each size gets another.
                question = case["questions"][(turn + 17 * place) % len(case["questions"])]["query"]
                times[size, "first recall" if turn < SAMPLE else "recall"].append(
                    seconds(partial(persona.recall, question))
                )
                times[size, "wake"].append(seconds(persona.wake))
                if turn >= (ROUNDS - 1) * SAMPLE:
                    times[size, "write"].append(seconds(partial(persona.perceive, question)))
        columns = ("write", "recall", "first recall", "wake")
        print(f"| personas | events | {' | '.join(columns)} | bytes for each message |")
        for (personas, messages), platform in platforms.items():
            events = sum(each.head for each in platform.personas())
            medians = (f"{1_000 * statistics.median(times[(personas, messages), name]):.1f} ms" for name in columns)
            with platform._database.connection() as connection:
                sizes = (f"{what} {size // (personas * messages):,}" for what, size in connection.execute(_BYTES))
                print(f"| {personas:,} | {events:,} | {' | '.join(medians)} | {', '.join(sizes)} |")


if __name__ == "__main__":
    main()

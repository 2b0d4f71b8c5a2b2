"""The speed of writes and commands, each beside a baseline from the same run.

python -m benchmarks.spine
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from benchmarks.scratch import benchmark_platform, command_for

WRITES = 2_000
BATCHED_WRITES = 50_000
COMMAND_RUNS = 11
TEXT = "I moved to Oslo today, and the flat looks out on a tram stop."


def median_s(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    with benchmark_platform() as platform, platform._database.connection() as connection:
        mira = platform.create_persona("mira")
        connection.execute("CREATE TABLE bare (id bigserial PRIMARY KEY, body text)")

        ours = median_s(partial(mira.perceive, TEXT, speaker="Ana"), WRITES)
        bare = median_s(partial(connection.execute, "INSERT INTO bare (body) VALUES (%s)", [TEXT]), WRITES)
        print(f"perceive: {1000 * ours:.2f} ms; a bare INSERT: {1000 * bare:.2f} ms")

        messages = [{"id": number, "text": TEXT} for number in range(BATCHED_WRITES)]
        ours = median_s(partial(mira.perceive_many, messages), 1)
        insert = partial(connection.execute, "INSERT INTO bare (body) SELECT unnest(%s::text[])", [[TEXT] * 1_000])
        bare = median_s(insert, BATCHED_WRITES // 1_000)
        print(
            f"perceive_many: {BATCHED_WRITES / ours:,.0f} a second; bare INSERTs of 1,000: {1_000 / bare:,.0f} a second"
        )

        commands = {"python -c pass": [sys.executable, "-c", "pass"]}
        commands |= {line: command_for(platform, *line.split()) for line in ("--help", "status", "log -p mira")}
        for name, command in commands.items():
            run = partial(subprocess.run, command, check=True, capture_output=True)
            print(f"{name}: {median_s(run, COMMAND_RUNS):.2f} s")


if __name__ == "__main__":
    main()

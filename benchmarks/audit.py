"""The speed and memory of the audit commands on about 150,000 events, beside reading the same rows with COPY.

    python -m benchmarks.audit FILE

FILE holds conversations, as for the recall benchmarks. They are repeated at later dates, and each distinct
passage is embedded once. A third of the events are messages, and the rest is what was derived from them.
Every figure is of the whole command, its start included.
"""

import argparse
import multiprocessing
import os
import subprocess
import time
from pathlib import Path

from benchmarks.filling import fill
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform, command_for

MESSAGES = 49_000


def measure(name: str, command: list[str], events: int) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"{name} failed")
    print(
        f"{name:<22}{seconds:6.1f} s {events / seconds:9,.0f} events a second {usage.ru_maxrss / 1024:5.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the persona here, for another run")
    arguments = parser.parse_args()
    with benchmark_platform(arguments.home) as platform:
        config = platform._installation.config
        # In a process of its own, since a child's peak memory starts from its parent's.
        filler = multiprocessing.get_context("spawn").Process(
            target=fill, args=(config, {"mira": MESSAGES}, read_cases(arguments.file))
        )
        filler.start()
        filler.join()

        mira = platform.persona("mira")
        events = mira.head
        print(f"{events:,} events")

        started = time.perf_counter()
        query = "COPY (SELECT * FROM log.event JOIN log.body USING (persona, seq)) TO STDOUT"
        with platform._database.connection() as connection, connection.cursor().copy(query) as copy:
            rows = sum(1 for _ in copy)
        print(f"baseline: COPY of the log, {rows / (time.perf_counter() - started):,.0f} rows a second")

        backups, pack = str(config.folder("backups")), str(config.home / "mira.zip")
        for name, line in {
            "verify, and sign": ["verify"],
            "verify": ["verify"],
            "replay": ["replay"],
            "replay --check": ["replay", "--check"],
            "backup": ["backup"],
            "backup, unchanged": ["backup"],
            "restore": ["restore", backups, "--yes"],
            "export": ["export", pack, "--yes", "-p", "mira"],
        }.items():
            measure(name, command_for(platform, *line), events)


if __name__ == "__main__":
    main()

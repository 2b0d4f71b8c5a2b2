"""The disk that a round of chat takes: a turn through the gateway, one more message, a recall and a wake.

    python -m benchmarks.disk [--rounds 300] [--against CHECKOUT] [--home DIR] FILE

The rounds are those of the soak, with no pause between them. Fewer users share them, so that their prompts are as full.
CHECKOUT is another version of the project, which then serves the same rounds.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path

import psycopg

from benchmarks.chatting import serving
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform
from benchmarks.soak import FORGETS_EVERY, use
from benchmarks.stand_in import stand_in
from memory_platform import Platform

USERS = 3
# These make the personas and the first page of each table, and aren't counted.
FIRST_ROUNDS = 2 * USERS
# The engine's clock is stopped, since the load would decide how far it runs. A field gets the ticks that it would
# with a round every 20 seconds.
STATE_TICKS, ROUNDS_IN_A_STATE = 500, 25
SETTINGS = {"verifier": "relaxed", "engine_tick_s": 3_600}
SMALLEST_SHOWN = 150

# A table includes its TOAST. The maps of free space and visibility are left out: they are 24 kB for the first page,
# and then next to nothing.
_RELATIONS = """
    SELECT CASE c.relkind WHEN 'i' THEN 'index ' ELSE 'table ' END || c.relname,
        pg_relation_size(c.oid) + coalesce(pg_relation_size(t.oid) + pg_indexes_size(t.oid), 0)
    FROM pg_class c LEFT JOIN pg_class t ON t.oid = c.reltoastrelid
    WHERE c.relkind IN ('r', 'i') AND c.relnamespace::regnamespace::text !~ '^(pg_|information_schema)'
"""
_EVENTS = """
    SELECT type, count(*), sum(pg_column_size(e.*) + coalesce(pg_column_size(b.body), 0))
    FROM log.event e LEFT JOIN log.body b USING (persona, seq) GROUP BY type
"""

Sizes = dict[str, dict[str, float]]


def sizes(connection: psycopg.Connection) -> dict[str, Counter[str]]:
    events = connection.execute(_EVENTS).fetchall()
    return {
        "bytes": Counter(dict(connection.execute(_RELATIONS).fetchall())),
        "bytes of envelopes and bodies": Counter({kind: size for kind, _, size in events}),
        "events": Counter({kind: count for kind, count, _ in events}),
    }


def settled_sizes(platform: Platform) -> dict[str, Counter[str]]:
    for user in range(USERS):
        platform.templates.persona("soak", f"user {user}").catch_up()
    with platform._database.connection() as connection:
        return sizes(connection)


def measure(file: Path, rounds: int, home: Path | None) -> Sizes:
    said = [turn["text"] for case in read_cases(file) for turn in case["turns"]]
    texts, histories = cycle(said), defaultdict(list)
    with (
        benchmark_platform(home) as platform,
        stand_in(cycle(said[::-1])) as url,
        serving(platform, llm_url=url) as served,
    ):
        platform.templates.create("soak", settings=SETTINGS)
        for done in range(FIRST_ROUNDS + rounds):
            if done == FIRST_ROUNDS:
                before = settled_sizes(platform)
            own_rounds, number = divmod(done, USERS)
            user = f"user {number}"
            use(served.client, user, histories[user], next(texts), forgets=(done + 1) % FORGETS_EVERY == 0)
            if (own_rounds + 1) % ROUNDS_IN_A_STATE == 0:
                platform.templates.persona("soak", user).engine.tick(STATE_TICKS)
        after = settled_sizes(platform)
    return {
        heading: {name: (size - before[heading][name]) / rounds for name, size in each.items()}
        for heading, each in after.items()
    }


def measure_in(checkout: Path, file: Path, rounds: int) -> Sizes:
    """This script, with that version's package, and its own stand-in, which knows the form of its background calls."""
    command = [sys.executable, "-P", __file__, "--json", "--rounds", str(rounds), str(file.resolve())]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.run(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def show(results: dict[str, Sizes]) -> None:
    for heading, smallest, places in (
        ("events", 0.05, 2),
        ("bytes of envelopes and bodies", SMALLEST_SHOWN, 0),
        ("bytes", SMALLEST_SHOWN, 0),
    ):
        columns = [Counter(each[heading]) for each in results.values()]
        largest = {name: max(each[name] for each in columns) for column in columns for name in column}
        shown = sorted((name for name in largest if largest[name] >= smallest), key=largest.get, reverse=True)
        rows = [(name, [each[name] for each in columns]) for name in shown]
        rows.append(("the rest", [each.total() - sum(each[name] for name in shown) for each in columns]))
        rows.append(("in all", [each.total() for each in columns]))
        print(f"\n{heading + ' a round':44}" + "".join(f"{label:>12}" for label in results))
        for name, values in rows:
            print(f"  {name:42}" + "".join(f"{value:12,.{places}f}" for value in values))
    if len(results) == 2:
        here, there = (sum(each["bytes"].values()) for each in results.values())
        print(f"\nA round takes {here / there:.2f} times the disk that it takes there.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--home", type=Path, help="a new folder, in which this version's database stays")
    parser.add_argument("--json", action="store_true", help="only this version's figures, in full")
    arguments = parser.parse_args()
    results = {"here": measure(arguments.file, arguments.rounds, arguments.home)}
    if arguments.json:
        print(json.dumps(results["here"]))
        return
    if arguments.against:
        results["there"] = measure_in(arguments.against.resolve(), arguments.file, arguments.rounds)
    show(results)


if __name__ == "__main__":
    main()

"""The memory of the server, a worker and an engine under steady traffic.

    python -m benchmarks.soak [--minutes 30] FILE

FILE holds conversations, as for the recall benchmarks. The users of a template chat through the gateway, perceive,
recall and wake, and now and then one forgets something. A stand-in for the model also answers the background calls.
Linux only.
"""

import argparse
import random
import statistics
import time
from collections import defaultdict
from itertools import count, cycle
from pathlib import Path

import httpx2

from benchmarks.chatting import History, serving, take_turn
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform
from benchmarks.stand_in import stand_in

USERS = 20
TURNS_IN_A_CHAT = 10
FORGETS_EVERY = 50
ROUND_S = 1.0


def resident_mb(server: int) -> dict[str, float]:
    """Of the server and its children. Mapped files, such as the embedder's weights, are shared and can be dropped."""
    tasks = Path(f"/proc/{server}/task").glob("*/children")
    found = {}
    for pid in (server, *(child for task in tasks for child in task.read_text().split())):
        command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        name = next(each for each in ("serve", "worker", "engine") if each in command)
        status = Path(f"/proc/{pid}/status").read_text()
        for label, field in (("own", "RssAnon:"), ("mapped", "RssFile:")):
            found[f"{name} {label}"] = int(status.partition(field)[2].split()[0]) / 1_000
    return found


def use(client: httpx2.Client, user: str, history: History, text: str, *, forgets: bool) -> None:
    if len(history) >= 2 * TURNS_IN_A_CHAT:
        history.clear()
    take_turn(client, "soak", history, text, user)
    at, own = "/api/personas/soak", {"user": user}
    seq = client.post(f"{at}/perceive", params=own, json={"text": text[:80]}).raise_for_status().json()["seq"]
    client.get(f"{at}/recall", params=own | {"query": text[:80]}).raise_for_status()
    client.get(f"{at}/wake", params=own).raise_for_status()
    if forgets:
        client.post(f"{at}/forget", params=own, json={"seqs": [seq]}).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--minutes", type=int, default=30)
    arguments = parser.parse_args()
    said = [turn["text"] for case in read_cases(arguments.file) for turn in case["turns"]]
    texts, chance, histories = cycle(said), random.Random(1), defaultdict(list)
    samples: list[dict[str, float]] = []
    with (
        benchmark_platform() as platform,
        stand_in(cycle(said[::-1])) as url,
        serving(platform, llm_url=url) as (client, pid),
    ):
        platform.templates.create("soak", settings={"verifier": "relaxed"})
        started = time.monotonic()
        for rounds in count(1):
            due = time.monotonic() + ROUND_S
            user = f"user {chance.randrange(USERS)}"
            use(client, user, histories[user], next(texts), forgets=rounds % FORGETS_EVERY == 0)
            time.sleep(max(0, due - time.monotonic()))
            if time.monotonic() - started >= 60 * (len(samples) + 1):
                samples.append(resident_mb(pid))
                sizes = ", ".join(f"{name} {size:.0f} MB" for name, size in sorted(samples[-1].items()))
                print(f"minute {len(samples)}, {rounds:,} rounds: {sizes}", flush=True)
            if len(samples) == arguments.minutes:
                break
        with platform._database.connection() as connection:
            (size,) = connection.execute("SELECT pg_database_size(current_database())").fetchone()
        print(f"{sum(each.head for each in platform.personas()):,} events, in a database of {size / 1e6:,.0f} MB")
    late = samples[len(samples) // 2 :]
    for name in sorted(late[0]):
        slope = statistics.linear_regression(range(len(late)), [each[name] for each in late]).slope
        print(f"{name}: {slope:+.2f} MB a minute over the second half")


if __name__ == "__main__":
    main()

"""The memory of the server, a worker and an engine under steady traffic.

    python -m benchmarks.soak [--minutes 30] FILE

FILE holds conversations, as for the recall benchmarks. The users of a template chat through the gateway, perceive,
recall and wake, and now and then one forgets something. Users leave for good and new ones come, and no text is said
twice. A stand-in for the model also answers the background calls. Linux only.
"""

import argparse
import os
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import httpx2

from benchmarks.chatting import History, serving, take_turn
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform
from benchmarks.stand_in import stand_in

USERS = 20
# The user who has been there longest then makes way for a new one.
LEAVES_EVERY = 20
TURNS_IN_A_CHAT = 10
FORGETS_EVERY = 50
ROUND_S = 1.0
KINDS = ("server", "worker", "engine")


class Sample(NamedTuple):
    # By the kind of process. Mapped files, such as the embedder's weights, are shared and can be dropped.
    own_mb: Counter[str]
    mapped_mb: float
    processes: int
    cpu_s: float


def family_of(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        # The thread may have ended meanwhile.
        with suppress(OSError):
            for child in children.read_text().split():
                yield from family_of(int(child))


def sample_of(server: int) -> Sample:
    """Of the server and all that it has started. A page that they share is counted once."""
    own_mb, mapped_mb, cpu_s = Counter(), 0.0, 0.0
    pids = list(family_of(server))
    for pid in pids:
        command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text()
        own, mapped = (int(sizes.partition(name)[2].split()[0]) * 1_024 / 1e6 for name in ("Pss_Anon:", "Pss_File:"))
        own_mb[next((kind for kind in KINDS if kind in command), "server")] += own
        mapped_mb += mapped
        user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        cpu_s += (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
    return Sample(own_mb, mapped_mb, len(pids), cpu_s)


def never_repeating(said: Sequence[str], seed: int) -> Iterator[str]:
    """Each opens with a made-up name, so that new words never stop coming either."""
    chance = random.Random(seed)
    for text in cycle(said):
        name = "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(5))
        yield f"{name.title()}, {text}"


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


def show_second_half(samples: Sequence[Sample]) -> None:
    late = samples[len(samples) // 2 :]
    print("\nover the second half:")
    for kind in KINDS:
        sizes = [each.own_mb[kind] for each in late]
        slope = statistics.linear_regression(range(len(sizes)), sizes).slope
        print(f"  {kind}: from {min(sizes):.1f} to {max(sizes):.1f} MB, {slope:+.2f} MB a minute")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--minutes", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.minutes < 3:
        parser.error("A slope needs at least 3 minutes.")
    said = [turn["text"] for case in read_cases(arguments.file) for turn in case["turns"]]
    texts, chance, histories = never_repeating(said, 1), random.Random(1), defaultdict(list)
    with (
        benchmark_platform() as platform,
        stand_in(never_repeating(said[::-1], 2)) as url,
        serving(platform, llm_url=url) as served,
    ):
        platform.templates.create("soak", settings={"verifier": "relaxed"})
        print("minute  rounds  users  server MB  worker MB  engine MB  mapped MB  processes  cores", flush=True)
        started, samples, users = time.monotonic(), [sample_of(served.pid)], set()
        for rounds in count(1):
            due = time.monotonic() + ROUND_S
            user = f"user {rounds // LEAVES_EVERY + chance.randrange(USERS)}"
            users.add(user)
            use(served.client, user, histories[user], next(texts), forgets=rounds % FORGETS_EVERY == 0)
            time.sleep(max(0, due - time.monotonic()))
            if time.monotonic() - started >= 60 * len(samples):
                now = sample_of(served.pid)
                sizes = "".join(f"{size:11.1f}" for size in (*(now.own_mb[kind] for kind in KINDS), now.mapped_mb))
                cores = (now.cpu_s - samples[-1].cpu_s) / 60
                print(f"{len(samples):6}{rounds:8,}{len(users):7}{sizes}{now.processes:11}{cores:7.2f}", flush=True)
                samples.append(now)
            if len(samples) > arguments.minutes:
                break
        with platform._database.connection() as connection:
            (size,) = connection.execute("SELECT pg_database_size(current_database())").fetchone()
        print(f"{sum(each.head for each in platform.personas()):,} events, in a database of {size / 1e6:,.0f} MB")
    show_second_half(samples[1:])


if __name__ == "__main__":
    main()

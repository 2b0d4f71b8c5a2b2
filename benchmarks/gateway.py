"""The gateway's time to the first token at 10,000 memories, the turns a second that it sustains, and 100 streams.

    python -m benchmarks.gateway [--against CHECKOUT] [--home DIR] [--only latency|throughput|streams] FILE

FILE holds conversations, as for the recall benchmarks. The users send its questions, and its messages, in chats of
20 turns. A stand-in for the model streams other messages. The verifier is relaxed, and all else is at its default.
CHECKOUT is another version of the project, which then serves the same traffic from a home of its own.
"""

import argparse
import secrets
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.chatting import NO_UPKEEP, History, Talk, first_tokens, show, take_turn
from benchmarks.recall_cases import read_cases
from benchmarks.stand_in import stand_in
from benchmarks.versions import HERE, Version

MEMORIES = 10_000
CHATS, TURNS, WARMING_TURNS = 2, 20, 8
# Between turns, as a user would be reading. The workers do their part meanwhile.
PAUSE_S = 0.6
USERS, WARMING_S, BUSY_S = 16, 15, 30
STREAMS = 100

Versions = dict[str, Version]


def latency(versions: Versions, talk: Talk) -> None:
    """The versions take each text in turns, so that a busy moment falls on both."""
    with ExitStack() as stack:
        url = stack.enter_context(stand_in(talk.replies))
        with httpx2.Client(base_url=url.removesuffix("/v1")) as direct:
            show("the stand-in alone", first_tokens(direct, talk.texts, WARMING_TURNS, pause_s=0.2))
        clients = {
            label: stack.enter_context(version.serving(**NO_UPKEEP, llm_url=url)).client
            for label, version in versions.items()
        }
        for client in clients.values():
            first_tokens(client, talk.texts, WARMING_TURNS, PAUSE_S)
        for kind, texts in (("a question", talk.questions), ("a chat message", talk.texts)):
            times = defaultdict(list)
            for _ in range(CHATS):
                histories: dict[str, History] = defaultdict(list)
                for text in islice(texts, TURNS):
                    for label, client in clients.items():
                        times[label].append(take_turn(client, "mira", histories[label], text))
                        time.sleep(PAUSE_S)
            for label in versions:
                show(f"{kind}, {label}", times[label])


def throughput(versions: Versions, talk: Talk) -> None:
    """Each user has a persona, and speaks as soon as answered. The clock runs until the workers have caught up too."""
    for label, version in versions.items():
        own, template = Talk(talk.cases), new_template(version)
        with stand_in(own.replies) as url, version.serving(**NO_UPKEEP, llm_url=url) as (client, _):
            for seconds in (WARMING_S, BUSY_S):
                started = time.monotonic()
                turns = keep_busy(client, template, own, started + seconds)
                ended = time.monotonic()
                while version.run("status")["lag"]:
                    ended = time.monotonic()
            print(f"{USERS} users, {label}: {turns / (ended - started):.1f} turns a second", flush=True)


def keep_busy(client: httpx2.Client, template: str, talk: Talk, until: float) -> int:
    taking = threading.Lock()

    def chat(user: int) -> int:
        history: History = []
        turns = 0
        while time.monotonic() < until:
            with taking:
                text = next(talk.texts)
            if len(history) == 2 * TURNS:
                history = []
            take_turn(client, template, history, text, f"user {user}")
            turns += 1
        return turns

    with ThreadPoolExecutor(USERS) as pool:
        return sum(pool.map(chat, range(USERS)))


def streams(versions: Versions, talk: Talk) -> None:
    # Each reply streams for a quarter of a minute, so that all are open together.
    slow = cycle([" ".join(["word"] * 15)])
    for label, version in versions.items():
        template = new_template(version)
        with (
            stand_in(slow, 1) as url,
            version.serving(**NO_UPKEEP, llm_url=url) as (client, _),
            ThreadPoolExecutor(STREAMS) as pool,
        ):
            for whose, model in (("on one persona", "mira"), ("each for a new user", template)):
                said = enumerate(list(islice(talk.texts, STREAMS)))
                turns = [
                    pool.submit(take_turn, client, model, [], text, f"user {n}" if model == template else "")
                    for n, text in said
                ]
                errors = [error for turn in turns if (error := turn.exception())]
                times = [turn.result() for turn in turns if not turn.exception()]
                show(f"{STREAMS} streams at once, {whose}, {label}; {len(errors)} errors {errors[:1] or ''}", times)


def new_template(version: Version) -> str:
    name = f"many-{secrets.token_hex(2)}"
    version.run("template", "create", name, "--set", "verifier", "relaxed")
    return name


def main() -> None:
    measures = {each.__name__: each for each in (latency, throughput, streams)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    parser.add_argument("--only", choices=measures, action="append")
    arguments = parser.parse_args()
    talk = Talk(read_cases(arguments.file))
    with ExitStack() as stack:
        home = (arguments.home or Path(stack.enter_context(TemporaryDirectory()))).resolve()
        checkouts = {"here": HERE, "there": arguments.against}
        versions = {label: Version(each.resolve(), home / label) for label, each in checkouts.items() if each}
        for version in versions.values():
            stack.callback(version.run, "down")
            version.fill(arguments.file, "mira", MEMORIES)
            version.run("persona", "set", "verifier", "relaxed", "-p", "mira")
        for name in arguments.only or measures:
            measures[name](versions, talk)


if __name__ == "__main__":
    main()

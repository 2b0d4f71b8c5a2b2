"""The time to the first token through the gateway at 10,000 memories: beside the model alone, under load, and with
100 streams at once.

    python -m benchmarks.gateway [--home DIR] [--only latency|load|streams] FILE

FILE holds conversations, as for the recall benchmarks. The user sends its questions, and its messages, in chats of
20 turns. A stand-in for the model streams other messages. The verifier is relaxed, and all else is at its default.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import httpx2

from benchmarks.chatting import NO_UPKEEP, History, Talk, serving, take_turn
from benchmarks.filling import endless_life, fill
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform, command_for
from benchmarks.stand_in import stand_in
from memory_platform import Persona, Platform

MEMORIES = 10_000
CHATS, TURNS = 2, 20
WARMING_TURNS = 8
STREAMS = 100
# Between turns, as a user would be reading. The workers do their part meanwhile.
PAUSE_S = 1.0
# The model under load: it serves two requests at once, and takes this long to the first word and to each further one.
PLACES, FIRST_S, WORD_S = 2, 0.1, 0.01
IMPORTED_MESSAGES = 30_000


def first_tokens(client: httpx2.Client, texts: Iterator[str], turns: int = TURNS, chats: int = CHATS) -> list[float]:
    times = []
    for _ in range(chats):
        history: History = []
        for text in islice(texts, turns):
            times.append(take_turn(client, "mira", history, text))
            time.sleep(PAUSE_S)
    return times


def show(label: str, times: list[float]) -> float:
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{label}: median {1_000 * median:,.0f} ms, 95th percentile {1_000 * slow:,.0f} ms", flush=True)
    return median


def latency(platform: Platform, talk: Talk) -> None:
    with stand_in(talk.replies) as url, serving(platform, **NO_UPKEEP, llm_url=url) as (client, _):
        with httpx2.Client(base_url=url.removesuffix("/v1")) as direct:
            show("the stand-in alone", first_tokens(direct, talk.texts, WARMING_TURNS, 1))
        first_tokens(client, talk.texts, WARMING_TURNS, 1)
        show("a question", first_tokens(client, talk.questions))
        show("a chat message", first_tokens(client, talk.texts))
        with memory_alone(platform.persona("mira")):
            show("a question, with memory alone", first_tokens(client, talk.questions))


@contextmanager
def memory_alone(persona: Persona) -> Iterator[None]:
    faculties = ("emotion", "engine", "thoughts")
    for each in faculties:
        persona.set(each, False)
    try:
        yield
    finally:
        for each in faculties:
            persona.set(each, True)


def load(platform: Platform, talk: Talk) -> None:
    with (
        stand_in(talk.replies, WORD_S, FIRST_S, PLACES) as url,
        serving(platform, **NO_UPKEEP, llm_url=url, llm_concurrency=PLACES) as (client, _),
    ):
        first_tokens(client, talk.texts, WARMING_TURNS, 1)
        quiet = show("a limited model, and nothing else to do", first_tokens(client, talk.questions))
        with background_work(platform, talk):
            busy = show("with consolidation and an import under way", first_tokens(client, talk.questions))
        print(f"that is {busy / quiet:.2f} times as long")


@contextmanager
def background_work(platform: Platform, talk: Talk) -> Iterator[None]:
    """Consolidation of a whole history, and a command that imports another. Both must outlast the block."""
    examined, large = platform.create_persona(f"examined-{talk.mark}"), platform.create_persona(f"large-{talk.mark}")
    fill(platform._installation.config, {examined.name: MEMORIES // 5}, talk.cases)
    examined.set("background_calls", MEMORIES)
    examined.facts.extract(history=True, calls=0)

    def progress() -> tuple[int, int]:
        query = "SELECT count(*) FROM projection.embedding WHERE persona = %s"
        calls = sum(use.calls for use in platform.status().model_use if use.purpose != "reply")
        with platform._database.connection() as connection:
            return calls, connection.execute(query, [large.id]).fetchone()[0]

    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(f"{json.dumps(each)}\n" for each in islice(endless_life(talk.cases), IMPORTED_MESSAGES))
        file.flush()
        command = command_for(platform, "import", file.name, "-p", large.name)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as importing:
            while large.head < IMPORTED_MESSAGES:
                time.sleep(0.2)
            before = progress()
            yield
            calls, embedded = (now - then for now, then in zip(progress(), before, strict=True))
            assert importing.poll() is None
            assert examined.facts.extract(calls=0).pending
            print(f"meanwhile, {calls:,} background calls were made and {embedded:,} messages embedded")
            importing.terminate()
    for persona in (examined, large):
        persona.delete()


def streams(platform: Platform, talk: Talk) -> None:
    template = platform.templates.create(f"many-{talk.mark}", settings={"verifier": "relaxed"}).name
    # Each reply streams for half a minute, so that all are open together.
    slow = cycle([" ".join(["word"] * 30)])
    with (
        stand_in(slow, 1) as url,
        serving(platform, **NO_UPKEEP, llm_url=url) as (client, _),
        ThreadPoolExecutor(STREAMS) as pool,
    ):
        for label, model in (("on one persona", "mira"), ("each for a new user of a template", template)):
            said = enumerate(list(islice(talk.texts, STREAMS)))
            turns = [pool.submit(take_turn, client, model, [], text, f"user {n}") for n, text in said]
            errors = [error for turn in turns if (error := turn.exception())]
            times = [turn.result() for turn in turns if not turn.exception()]
            show(f"{STREAMS} streams at once, {label}; {len(errors)} errors {errors[:1] or ''}; first token", times)
    platform.templates.delete(template, personas="delete")


def main() -> None:
    measures = {each.__name__: each for each in (latency, load, streams)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the persona here, for another run")
    parser.add_argument("--only", choices=measures)
    arguments = parser.parse_args()
    talk = Talk(read_cases(arguments.file))
    with benchmark_platform(arguments.home) as platform:
        fill(platform._installation.config, {"mira": MEMORIES}, talk.cases)
        platform.persona("mira").set("verifier", "relaxed")
        for name in [arguments.only] if arguments.only else measures:
            measures[name](platform, talk)


if __name__ == "__main__":
    main()

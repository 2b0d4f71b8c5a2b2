"""A turn through the gateway at ten times the messages, facts, people, forks and personas.

    python -m benchmarks.turn_scale [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. Each size has a database and a server of its own, and they take
the user's questions and messages in turns. A stand-in for the model answers at once.
"""

import argparse
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.chatting import NO_UPKEEP, Talk, serving, take_turn
from benchmarks.filling import endless_life, fill
from benchmarks.recall_cases import Case, read_cases
from benchmarks.scratch import benchmark_platform
from benchmarks.stand_in import stand_in
from memory_platform import Persona, Platform
from memory_platform.log.append import NewEvent, append
from memory_platform.memory.text.passages import sentences
from memory_platform.schemas.facts import IMPORTANCES, FactAdded
from memory_platform.schemas.people import PersonNoted


class Size(NamedTuple):
    messages: int
    facts: int
    people: int
    forks: int
    personas: int


SIZES = {"small": Size(10_000, 200, 20, 10, 50), "large": Size(100_000, 2_000, 200, 100, 500)}
# A fork copies this much of the persona's log, and each other persona has so many messages.
FORKED_EVENTS, OTHERS_MESSAGES = 100, 5
# One fact in so many ends the one before it.
SUPERSEDING = 5
RELATIONS = ("friend", "colleague", "neighbour", "cousin")
WARMING_TURNS, TURNS, PAUSE_S = 6, 20, 0.5


def build(platform: Platform, size: Size, cases: list[Case]) -> None:
    if len(platform.personas()) > size.forks + size.personas:
        platform.persona("mira").catch_up()
        return
    config = platform._installation.config
    fill(config, {"mira": size.messages} | {f"other-{n}": OTHERS_MESSAGES for n in range(size.personas)}, cases)
    mira = platform.persona("mira")
    mira.set("verifier", "relaxed")
    add_facts(platform, mira, size, cases)
    fill(config, {"mira": size.messages}, cases)
    for number in range(size.forks):
        mira.fork(f"fork-{number}", at=FORKED_EVENTS).catch_up()
    with platform._database.connection() as connection:
        connection.execute("ANALYZE")


def add_facts(platform: Platform, persona: Persona, size: Size, cases: list[Case]) -> None:
    """As consolidation would log them, each from one message, and about one person."""
    lines = list(islice(enumerate(endless_life(cases), 1), 0, size.messages, size.messages // size.facts))
    with platform._database.transaction() as connection:
        notes = [
            PersonNoted(subject=turn["speaker"], name=f"Name{n}", relation=RELATIONS[n % 4], at=_time_of(turn))
            for n, (_, turn) in enumerate(lines[: size.people])
        ]
        people = [each.seq for each in append(connection, persona.id, list(map(NewEvent, notes)))]
        facts = [
            FactAdded(
                subject=turn["speaker"],
                text=max(sentences(turn["text"]), key=len),
                valid_from=_time_of(turn),
                said_at=_time_of(turn),
                source_seqs=(seq,),
                supersedes=(people[-1] + n,) if n % SUPERSEDING == 1 else (),
                importance=IMPORTANCES[1 + n % (len(IMPORTANCES) - 1)],
                people=(people[n % len(people)],),
                model="stand-in",
            )
            for n, (seq, turn) in enumerate(lines)
        ]
        append(connection, persona.id, list(map(NewEvent, facts)))


def _time_of(turn: dict) -> datetime:
    return datetime.fromisoformat(turn["at"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the personas here, for another run")
    arguments = parser.parse_args()
    cases, times = read_cases(arguments.file), defaultdict(list)
    with ExitStack() as stack:
        home = arguments.home or Path(stack.enter_context(TemporaryDirectory()))
        platforms = {name: stack.enter_context(benchmark_platform(home / name)) for name in SIZES}
        for name, platform in platforms.items():
            stack.callback(platform.down)
            build(platform, SIZES[name], cases)
        url = stack.enter_context(stand_in(Talk(cases).replies))
        clients = {
            name: stack.enter_context(serving(each, **NO_UPKEEP, llm_url=url))[0] for name, each in platforms.items()
        }
        talk = Talk(cases)
        for kind, texts, turns in (
            ("warming", talk.texts, WARMING_TURNS),
            ("a question", talk.questions, TURNS),
            ("a chat message", talk.texts, TURNS),
        ):
            histories = defaultdict(list)
            for text in islice(texts, turns):
                for name, client in clients.items():
                    started = time.perf_counter()
                    times[kind, "to the first token", name].append(take_turn(client, "mira", histories[name], text))
                    times[kind, "in all", name].append(time.perf_counter() - started)
                    time.sleep(PAUSE_S)
    for kind in ("a question", "a chat message"):
        for part in ("to the first token", "in all"):
            small, large = (1_000 * statistics.median(times[kind, part, name]) for name in SIZES)
            print(
                f"{kind}, {part}: {small:.0f} ms, and {large:.0f} ms at ten times the size: {large / small:.2f} times"
            )


if __name__ == "__main__":
    main()

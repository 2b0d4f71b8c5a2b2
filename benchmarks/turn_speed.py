"""The time that a turn takes at 10,000 memories, less the model's, beside a bare recall of the same messages.

    python -m benchmarks.turn_speed [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. The first case's messages take turns as the user's and, from a
stand-in that answers at once, the model's.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from uuid import uuid4

from benchmarks.recall_cases import read_cases
from benchmarks.recall_speed import fill, seconds
from benchmarks.scratch import benchmark_platform
from memory_platform import Persona
from memory_platform.models.chat import ChatRequest, Completion

MEMORIES = 10_000
TURNS = 60
WARMING_TURNS = 10


class StandIn:
    def __init__(self, replies: Iterator[str]) -> None:
        self._replies = replies

    def context_tokens(self) -> None:
        return None

    def complete(self, request: ChatRequest, on_text: Callable[[str], None] | None = None) -> Completion:
        return Completion(next(self._replies), "", "stand-in", "stop", None, None, {})

    def close(self) -> None:
        pass


def median_turn_ms(persona: Persona, messages: list[str], pause_s: float) -> float:
    times = []
    for message in messages:
        times.append(seconds(lambda: persona.chat(message)))  # noqa: B023
        time.sleep(pause_s)
    return 1_000 * statistics.median(times[WARMING_TURNS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the persona here, for another run")
    arguments = parser.parse_args()
    cases = read_cases(arguments.file)
    # With a mark, so that no text has been embedded before.
    texts = (f"{turn['text']} ({number})" for number, turn in enumerate(cases[0]["turns"] * 3))
    with benchmark_platform(arguments.home) as platform:
        installation = platform._installation
        fill(installation.config, {"mira": MEMORIES}, cases)
        vars(installation)["language_model"] = StandIn(texts)
        mira = platform.persona("mira")
        recalls = [seconds(lambda: mira.recall(next(texts))) for _ in range(TURNS)]
        print(f"recall alone: {1_000 * statistics.median(recalls[WARMING_TURNS:]):.0f} ms")
        for name, pause_s in (("no workers", 0), ("under up, a second apart", 1)):
            persona = mira.fork(f"mira {uuid4().hex[:8]}")
            persona.catch_up()
            if pause_s:
                platform.up()
            print(f"a turn, {name}: {median_turn_ms(persona, [next(texts) for _ in range(TURNS)], pause_s):.0f} ms")
        platform.down()


if __name__ == "__main__":
    main()

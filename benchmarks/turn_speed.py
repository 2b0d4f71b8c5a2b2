"""A turn's time and statements at 10,000 memories, less the model's and the verifier's, beside a bare recall.

    python -m benchmarks.turn_speed [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. The user sends its questions, and then its messages. A
stand-in for the model answers at once with other messages.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from psycopg import Cursor

from benchmarks.filling import fill
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform, seconds
from memory_platform import Persona
from memory_platform.models.chat import ChatRequest, Completion

MEMORIES = 10_000
TURNS = 40
WARMING_TURNS = 10
# Counting slows a turn, so these are not timed.
COUNTED_TURNS = 5
# Between turns, so that the workers have done their part.
PAUSE_S = 1.2


class StandIn:
    def __init__(self, replies: Iterator[str]) -> None:
        self._replies = replies

    def context_tokens(self) -> None:
        return None

    known_window = context_tokens

    def complete(self, request: ChatRequest, on_text: Callable[[str], None] | None = None) -> Completion:
        return Completion(next(self._replies), "", "stand-in", "stop", None, None, {})

    def seated(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        pass


def statements_sent(work: Callable[[], object]) -> int:
    """A batch of one statement counts once. Those that begin or end a transaction or a savepoint are not counted."""
    with ExitStack() as stack:
        spies = [
            stack.enter_context(patch.object(Cursor, name, autospec=True, side_effect=getattr(Cursor, name)))
            for name in ("execute", "copy", "executemany")
        ]
        work()
    executes, copies, batches = spies
    return executes.call_count + copies.call_count + sum(bool(call.args[2]) for call in batches.call_args_list)


def median_turn(
    persona: Persona, messages: list[str], pause_s: float, measure: Callable[[Callable[[], object]], float]
) -> float:
    values = []
    for message in messages:
        values.append(measure(partial(persona.chat, message)))
        time.sleep(pause_s)
    return statistics.median(values)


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
        mira.set("verifier", "off")
        questions = iter(question["query"] for case in cases for question in case["questions"])
        recalls = [seconds(lambda: mira.recall(next(questions))) for _ in range(TURNS)]
        print(f"recall of a question: {1_000 * statistics.median(recalls[WARMING_TURNS:]):.0f} ms", flush=True)
        for setting, pause_s in (("with no workers", 0), ("under up", PAUSE_S)):
            if pause_s:
                platform.up()
            for kind, messages in (("a question", questions), ("a chat message", texts)):
                median_turn(mira, list(islice(messages, WARMING_TURNS)), pause_s, seconds)
                took = median_turn(mira, list(islice(messages, TURNS - WARMING_TURNS)), pause_s, seconds)
                sent = median_turn(mira, list(islice(messages, COUNTED_TURNS)), pause_s, statements_sent)
                print(f"a turn on {kind}, {setting}: {1_000 * took:.0f} ms, {sent:.0f} statements", flush=True)
        platform.down()


if __name__ == "__main__":
    main()

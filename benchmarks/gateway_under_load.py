"""The time to the first token from a model with two seats, alone and during consolidation and an import.

    python -m benchmarks.gateway_under_load [--home DIR] FILE

FILE holds conversations, as for the recall benchmarks. The user sends its questions to a persona of 10,000 memories.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from benchmarks.chatting import NO_UPKEEP, Talk, first_tokens, serving, show
from benchmarks.filling import endless_life, fill
from benchmarks.recall_cases import read_cases
from benchmarks.scratch import benchmark_platform, command_for
from benchmarks.stand_in import stand_in
from memory_platform import Platform

MEMORIES = 10_000
TURNS, WARMING_TURNS = 20, 8
# Between turns, as a user would be reading. The workers do their part meanwhile.
PAUSE_S = 1.0
# The model under load: it serves two requests at once, and takes this long to the first word and to each further one.
PLACES, FIRST_S, WORD_S = 2, 0.1, 0.01
IMPORTED_MESSAGES = 30_000


def load(platform: Platform, talk: Talk) -> None:
    with (
        stand_in(talk.replies, WORD_S, FIRST_S, PLACES) as url,
        serving(platform, **NO_UPKEEP, llm_url=url, llm_concurrency=PLACES) as (client, _),
    ):
        first_tokens(client, talk.texts, WARMING_TURNS, PAUSE_S)
        quiet = show("a limited model, and nothing else to do", first_tokens(client, talk.questions, TURNS, PAUSE_S))
        with background_work(platform, talk):
            busy = show(
                "with consolidation and an import under way", first_tokens(client, talk.questions, TURNS, PAUSE_S)
            )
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the persona here, for another run")
    arguments = parser.parse_args()
    talk = Talk(read_cases(arguments.file))
    with benchmark_platform(arguments.home) as platform:
        fill(platform._installation.config, {"mira": MEMORIES}, talk.cases)
        platform.persona("mira").set("verifier", "relaxed")
        load(platform, talk)


if __name__ == "__main__":
    main()

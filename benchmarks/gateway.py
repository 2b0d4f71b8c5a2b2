"""The time to the first token through the gateway at 10,000 memories, beside the model alone; and 100 streams at once.

    python -m benchmarks.gateway [--home DIR] [--only latency|streams] FILE

FILE holds conversations, as for the recall benchmarks. The user sends its questions, and its messages, in chats of
20 turns. A stand-in for the model streams other messages. The verifier is relaxed, and all else is at its default.
"""

import argparse
import json
import os
import secrets
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import httpx2

from benchmarks.recall_cases import read_cases
from benchmarks.recall_speed import fill
from benchmarks.scratch import benchmark_platform, command_for
from benchmarks.stand_in import stand_in
from memory_platform import Platform

MEMORIES = 10_000
CHATS, TURNS = 2, 20
WARMING_TURNS = 5
STREAMS = 100
# Between turns, as a user would be reading. The workers do their part meanwhile.
PAUSE_S = 1.2


@contextmanager
def gateway(platform: Platform, llm_url: str) -> Iterator[httpx2.Client]:
    command = command_for(platform, "serve", "--port", "0", "--json")
    environment = os.environ | {"MEMORY_PLATFORM_LLM_URL": llm_url}
    headers = {"Authorization": f"Bearer {platform.tokens.create(days=1).token}"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            limits = httpx2.Limits(max_connections=None)
            with httpx2.Client(base_url=f"{url}/v1", headers=headers, timeout=600, limits=limits) as client:
                yield client
        finally:
            server.terminate()


def take_turn(client: httpx2.Client, model: str, history: list[dict[str, str]], text: str, user: str = "") -> float:
    """Returns the seconds until the first token."""
    history.append({"role": "user", "content": text})
    started, first_s, reply = time.perf_counter(), None, ""
    body = {"model": model, "messages": history, "stream": True, "user": user or None}
    with client.stream("POST", "/chat/completions", json=body) as response:
        for event in httpx2.EventSource(response.raise_for_status()):
            chunk = {} if event.data == "[DONE]" else json.loads(event.data)
            if "error" in chunk or chunk.get("memory", {}).get("mode", "on") != "on":
                raise RuntimeError(chunk)
            reply += "".join(choice["delta"].get("content", "") for choice in chunk.get("choices", ()))
            first_s = first_s or (time.perf_counter() - started if reply else None)
    history.append({"role": "assistant", "content": reply})
    assert first_s is not None
    return first_s


def first_tokens(client: httpx2.Client, texts: Iterator[str], turns: int, pause_s: float) -> list[float]:
    history: list[dict[str, str]] = []
    times = []
    for text in islice(texts, turns):
        times.append(take_turn(client, "mira", history, text))
        time.sleep(pause_s)
    return times


def show(label: str, times: list[float]) -> None:
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{label}: median {1_000 * median:,.0f} ms, 95th percentile {1_000 * slow:,.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--home", type=Path, help="keep the persona here, for another run")
    parser.add_argument("--only", choices=("latency", "streams"))
    arguments = parser.parse_args()
    cases, mark = read_cases(arguments.file), secrets.token_hex(2)
    # With a mark, so that no text has been embedded or stored before.
    texts, replies = ((f"{turn['text']} ({mark})" for turn in cycle(case["turns"])) for case in cases[:2])
    questions = (f"{question['query']} ({mark})" for case in cases for question in case["questions"])
    with benchmark_platform(arguments.home) as platform:
        fill(platform._installation.config, {"mira": MEMORIES}, cases)
        # The stand-in can't extract facts or write summaries.
        settings = {"verifier": "relaxed", "background_calls": 0}
        for key, value in settings.items():
            platform.persona("mira").set(key, value)
        if arguments.only != "streams":
            with stand_in(replies) as url, httpx2.Client(base_url=url) as direct, gateway(platform, url) as client:
                show("the stand-in alone", first_tokens(direct, texts, TURNS, 0))
                first_tokens(client, texts, WARMING_TURNS, PAUSE_S)
                for kind, said in (("a question", questions), ("a chat message", texts)):
                    show(kind, [each for _ in range(CHATS) for each in first_tokens(client, said, TURNS, PAUSE_S)])
        if arguments.only != "latency":
            template = platform.templates.create(f"many-{mark}", settings=settings).name
            # Each reply streams for a minute, so that all are open together.
            slow = cycle([" ".join(["word"] * 60)])
            with stand_in(slow, 1) as url, gateway(platform, url) as client, ThreadPoolExecutor(STREAMS) as pool:
                for label, model in (("on one persona", "mira"), ("each for a new user of a template", template)):
                    said = enumerate(list(islice(texts, STREAMS)))
                    turns = [pool.submit(take_turn, client, model, [], text, f"user {n}") for n, text in said]
                    errors = sum(turn.exception() is not None for turn in turns)
                    times = [turn.result() for turn in turns if not turn.exception()]
                    show(f"{STREAMS} streams at once, {label}; {errors} errors; first token", times)


if __name__ == "__main__":
    main()

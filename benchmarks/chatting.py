"""The real server in a process of its own, and a client that streams from its gateway."""

import json
import os
import secrets
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import cycle, islice
from typing import NamedTuple

import httpx2

from benchmarks.recall_cases import Case
from benchmarks.scratch import command_for
from memory_platform import Platform

History = list[dict[str, str]]


# Or the worker would begin with the nightly jobs.
NO_UPKEEP = {f"{job}_every_hours": 0 for job in ("backup", "audit", "drill")}


class Talk:
    """Each text has a mark, so that none has been embedded or stored before."""

    def __init__(self, cases: list[Case]) -> None:
        self.cases, self.mark = cases, secrets.token_hex(2)
        self.texts, self.replies = (
            (f"{turn['text']} ({self.mark})" for turn in cycle(case["turns"])) for case in cases[:2]
        )
        self.questions = (f"{each['query']} ({self.mark})" for case in cases for each in case["questions"])


class Served(NamedTuple):
    client: httpx2.Client
    pid: int


def serving(platform: Platform, **settings: object) -> AbstractContextManager[Served]:
    """With a worker and an engine."""
    token = platform.tokens.create(scope="admin", days=1, requests_per_minute=100_000).token
    return serving_by(command_for(platform), token, os.environ, settings)


@contextmanager
def serving_by(
    command: list[str], token: str, environment: Mapping[str, str], settings: Mapping[str, object]
) -> Iterator[Served]:
    command = [*command, "serve", "--port", "0", "--workers", "1", "--json"]
    environment = {**environment, **{f"MEMORY_PLATFORM_{name.upper()}": str(value) for name, value in settings.items()}}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx2.Client(
                base_url=json.loads(server.stdout.readline())["url"],
                headers={"Authorization": f"Bearer {token}"},
                timeout=600,
                limits=httpx2.Limits(max_connections=None),
            ) as client:
                yield Served(client, server.pid)
        finally:
            server.terminate()


def take_turn(client: httpx2.Client, model: str, history: History, text: str, user: str = "") -> float:
    """Returns the seconds until the first token."""
    history.append({"role": "user", "content": text})
    started, first_s, reply = time.perf_counter(), None, ""
    body = {"model": model, "messages": history, "stream": True, "user": user or None}
    with client.stream("POST", "/v1/chat/completions", json=body) as response:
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
    """Of one chat with the persona mira."""
    times = []
    history: History = []
    for text in islice(texts, turns):
        times.append(take_turn(client, "mira", history, text))
        time.sleep(pause_s)
    return times


def show(label: str, times: list[float]) -> float:
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{label}: median {1_000 * median:,.0f} ms, 95th percentile {1_000 * slow:,.0f} ms", flush=True)
    return median

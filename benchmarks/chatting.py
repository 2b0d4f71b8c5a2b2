"""The real server in a process of its own, and a client that streams from its gateway."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx2

from benchmarks.scratch import command_for
from memory_platform import Platform

History = list[dict[str, str]]


class Served(NamedTuple):
    client: httpx2.Client
    pid: int


@contextmanager
def serving(platform: Platform, **settings: object) -> Iterator[Served]:
    """With a worker and an engine."""
    command = command_for(platform, "serve", "--port", "0", "--workers", "1", "--json")
    environment = os.environ | {f"MEMORY_PLATFORM_{name.upper()}": str(value) for name, value in settings.items()}
    token = platform.tokens.create(scope="admin", days=1, requests_per_minute=100_000).token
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

"""Times each page of the console in Chromium, on one long life and among many personas.

    python -m benchmarks.console [--home DIR] [--messages 100000] [--personas 5000]

A load runs from the request for `/` until nothing on the page is loading. The baseline is the same page for the
demo's life of 77 messages. For the lists of personas, it is `status` followed by a look at each persona in turn.
"""

import argparse
import json
import statistics
import time
from functools import partial
from importlib import resources
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Page

import memory_platform
from benchmarks.console_home import furnish, gather_crowd, live_long
from benchmarks.scratch import benchmark_platform
from benchmarks.stand_in import stand_in
from memory_platform import Persona, Platform
from memory_platform.access.tokens import Rights
from memory_platform.operations.overview import overview
from tests.support.browser import chromium, page_paths, settle
from tests.support.command_line import CommandLine
from tests.support.serving import serving

LOADS = 5
_SAMPLED_PERSONAS = 100
_IN_THE_PAST = ("life", "mood", "user", "engine", "conversations")
_LISTS = {"personas": "/", "personas, searched": "/?search=user49", "approvals": "/approvals"}
_LISTS |= {"spending": "/spending"}


def load_ms(page: Page, url: str) -> float:
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.querySelector('main')")
    settle(page)
    elapsed_ms: float = page.evaluate("performance.now()")
    assert not page.locator(".failure, .door").count(), page.inner_text("main")
    return round(elapsed_ms)


def time_pages(platform: Platform, long: Persona, short: Persona) -> None:
    with serving(CommandLine.of(platform)) as server, chromium() as browser:
        page = browser.new_page()
        print(json.dumps({"page": "personas, signing in", "first_ms": load_ms(page, platform.console().url)}))
        baselines = page_paths(short, "What does Ana bake?")
        paths = page_paths(long, "When did the puppy see the vet?") | _LISTS
        paths |= {f"{name}, as of": f"{paths[name]}?as_of=2019-06-01" for name in _IN_THE_PAST}
        for name, path in paths.items():
            first, *later = (load_ms(page, f"{server.url}/#{path}") for _ in range(1 + LOADS))
            figures = {"page": name, "first_ms": first, "median_ms": statistics.median(later), "worst_ms": max(later)}
            if name in baselines:
                loads = [load_ms(page, f"{server.url}/#{baselines[name]}") for _ in range(3)]
                figures["baseline_ms"] = statistics.median(loads)
            print(json.dumps(figures), flush=True)


def time_overview(platform: Platform) -> None:
    listed = partial(overview, platform._database, Rights(scope="admin", is_auditor=True, personas=None, templates=[]))
    marks = [time.perf_counter()]
    for _ in range(LOADS):
        total = listed("", None, "", 50).total
    marks.append(time.perf_counter())
    platform.status()
    marks.append(time.perf_counter())
    for each in listed("user", None, "", _SAMPLED_PERSONAS).personas:
        persona = Persona(platform._installation, each.id, each.name)
        persona.identity.drift(), persona.axioms.list(), persona.roles.list(), persona.forecasts.review()
    each_s = (time.perf_counter() - marks[2]) / _SAMPLED_PERSONAS
    figures = {"personas": total, "overview_s": (marks[1] - marks[0]) / LOADS, "status_s": marks[2] - marks[1]}
    figures["one_by_one_s, extrapolated"] = total * each_s
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, help="keep the personas here, so that a second run needn't build them")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--personas", type=int, default=5_000)
    arguments = parser.parse_args()
    replies = cycle(["That sounds like a full day.", "Tell me more about it.", "How did it go in the end?"])
    with benchmark_platform(arguments.home) as scratch, stand_in(replies) as url:
        with memory_platform.connect(scratch._installation.config.home, llm_url=url) as platform:
            long = live_long(platform, arguments.messages)
            furnish(long)
            gather_crowd(platform, arguments.personas)
            platform.import_files(str(resources.files("memory_platform.demo") / "ana.jsonl"), "mira")
            short = platform.persona("mira")
            short.chat("What do I bake?", speaker="Ana", idempotency_key="once")
            short.facts.add("Ana bakes rye.", subject="Ana", idempotency_key="rye")
            short.catch_up()
        time_pages(scratch, long, short)
        time_overview(scratch)


if __name__ == "__main__":
    main()

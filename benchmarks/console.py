"""Times each page of the console in Chromium, on one long life among many personas, and prints a table.

    python -m benchmarks.console [--home DIR] [--messages 100000] [--personas 500]

A load runs from the request for `/` until nothing on the page is loading. A page that has something to load into the
server's memory gets a server of its own, and its first load is then also the browser's first visit, with signing in.
The baseline is the same page for the demo's life of 77 messages.
"""

import argparse
import statistics
from importlib import resources
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Browser, Page

import memory_platform
from benchmarks.console_home import furnish, gather_crowd, live_long
from benchmarks.scratch import benchmark_platform
from benchmarks.stand_in import stand_in
from memory_platform import Persona, Platform
from tests.support.browser import chromium, page_paths, settle
from tests.support.command_line import CommandLine
from tests.support.serving import serving

LOADS = 3
_ON_A_SERVER_OF_THEIR_OWN = ("life", "user", "search", "mood", "engine")
_IN_THE_PAST = ("life", "mood", "user", "engine", "conversations")
_LISTS = {"personas": "/", "personas, searched": "/?search=user49", "approvals": "/approvals", "spending": "/spending"}


def load_ms(page: Page, url: str) -> int:
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.querySelector('main')")
    settle(page)
    elapsed_ms: float = page.evaluate("performance.now()")
    assert not page.locator(".failure, .door").count(), page.inner_text("main")
    return round(elapsed_ms)


def median_ms(page: Page, url: str) -> int:
    return statistics.median_low(load_ms(page, url) for _ in range(LOADS))


def time_on_a_new_server(
    platform: Platform, browser: Browser, paths: dict[str, str], baselines: dict[str, str]
) -> None:
    # The window comes first. Drawing its own controls takes Chromium a second, which passes while the server starts.
    with browser.new_page() as page, serving(CommandLine.of(platform)) as server:
        code = platform.console().url.partition("?")[2]
        for name, path in paths.items():
            url = f"{server.url}/#{path}"
            first = load_ms(page, f"{url}{'&' if '?' in path else '?'}{code}" if code else url)
            code = ""
            later = median_ms(page, url)
            demo = ""
            if name in baselines:
                demo = str(median_ms(page, f"{server.url}/#{baselines[name]}"))
            print(f"| {name} | {first:,} | {later:,} | {demo} |", flush=True)


def time_pages(platform: Platform, long: Persona, short: Persona) -> None:
    baselines = page_paths(short, "What does Ana bake?")
    paths = _LISTS | page_paths(long, "When did the puppy see the vet?")
    paths |= {f"{name}, as of": f"{paths[name]}?as_of=2019-06-01" for name in _IN_THE_PAST}
    print("| page | first load | median of three more | the demo |\n|---|---|---|---|")
    with chromium() as browser:
        for name in _ON_A_SERVER_OF_THEIR_OWN:
            # No worker runs, so the page has this to fold, embed or summarise.
            long.perceive("I watered the tomatoes before breakfast.", speaker="Robin", live=True)
            time_on_a_new_server(platform, browser, {name: paths.pop(name)}, baselines)
        long.catch_up()
        time_on_a_new_server(platform, browser, paths, {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, help="keep the personas here, so that a second run needn't build them")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--personas", type=int, default=500)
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
        time_pages(scratch, scratch.persona(long.name), scratch.persona(short.name))


if __name__ == "__main__":
    main()

"""The system's own Chromium, driven by Playwright."""

from contextlib import closing, contextmanager
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from memory_platform.server.console.views import Browsing
from tests.support.debian import debian_program

_PLAIN_PAGES = "life user beliefs mood engine identity forecasts chat conversations privacy"
_SETTLED = "() => !document.querySelector('[aria-busy=true]')"


@contextmanager
def chromium():
    path = debian_program("chromium")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=path)) as browser:
        yield browser


def settle(page):
    """Until nothing on the page is loading. A frame can come between a click and its `hashchange`, so it takes two."""
    page.evaluate(
        f"""async () => {{
            const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
            const deadline = performance.now() + 60_000;
            for (let quiet = 0; quiet < 2; quiet = ({_SETTLED})() ? quiet + 1 : 0) {{
                await frame();
                if (performance.now() > deadline) throw new Error("The page is still loading.");
            }}
        }}"""
    )


def page_paths(persona, query):
    """Every page of a persona that has a scene, a fact and a reply, by name."""
    ring = max(Browsing(persona).growth(), key=lambda each: each.messages).ring
    scene = Browsing(persona).topics(ring)[0].scenes[0].number
    [reply] = persona.log(types=["reply.generated"], last=1)
    paths = {name: name for name in _PLAIN_PAGES.split()} | {
        "fact": f"fact/{persona.facts.list()[-1].id}",
        "chapter": f"life/{ring}",
        "scene": f"scene/{scene}",
        "search": f"search?{urlencode({'q': query})}",
        "memory": f"memory/{persona.rings.scene(scene).messages[0].seq}",
        "explain": f"explain/{reply.seq}",
    }
    return {name: f"/p/{persona.id}/{path}" for name, path in paths.items()}

"""The system's own Chromium, driven by Playwright."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from filelock import FileLock
from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_REMEDY = "Chromium is not on PATH. Install it, as with: sudo apt-get install chromium"
_SETTLED = "() => !document.querySelector('[aria-busy=true]')"


def find_chromium():
    """As root on Debian, such as in CI, a missing one is installed."""
    with FileLock(Path(tempfile.gettempdir()) / f"memory-platform-chromium-{os.geteuid()}.lock"):
        if not _on_path() and os.geteuid() == 0 and shutil.which("apt-get"):
            environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            for step in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
                subprocess.run(["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120", *step], env=environment, check=False)
    if path := _on_path():
        return path
    raise RuntimeError(_REMEDY)


def _on_path():
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium():
    path = find_chromium()
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=path)) as browser:
        yield browser


def settle(page):
    """Until nothing on the page is loading."""
    page.evaluate(
        f"""async () => {{
            const frame = () => new Promise(requestAnimationFrame);
            const deadline = performance.now() + 60_000;
            do {{
                await frame();
                if (performance.now() > deadline) throw new Error("The page is still loading.");
            }} while (!({_SETTLED})());
        }}"""
    )


def page_paths(persona, query):
    """Every page of a persona that has a scene and a reply, by name."""
    ring = max(persona.browse.growth(), key=lambda each: each.messages).ring
    scene = persona.browse.scenes(ring)[0].number
    [reply] = persona.log(types=["reply.generated"], last=1)
    paths = {name: name for name in ("life", "beliefs", "mood", "engine", "identity", "forecasts", "chat")} | {
        "chapter": f"life/{ring}",
        "scene": f"scene/{scene}",
        "search": f"search?{urlencode({'q': query})}",
        "memory": f"memory/{persona.rings.scene(scene).messages[0].seq}",
        "explain": f"explain/{reply.seq}",
    }
    return {name: f"/p/{persona.id}/{path}" for name, path in paths.items()}

"""Opening the console."""

import os
import sys
import webbrowser

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_platform, persona_option


@click.command(cls=Command)
@persona_option
@click.option("--read-only", is_flag=True, help="Sign in as an auditor, who sees everything and decides nothing.")
@click.option("--hours", type=float, default=8, show_default=True, help="How long the session lasts.")
@click.option("--url", metavar="URL", help="A server on the same database that runs elsewhere, or behind a proxy.")
@click.option("--no-browser", is_flag=True, help="Only print the link, as --json does.")
def console(persona: str | None, read_only: bool, hours: float, url: str | None, no_browser: bool) -> None:
    """Open the web console, signed in. It starts a server in the background if none is running."""
    link = open_platform().console(persona, read_only=read_only, hours=hours, url=url)
    is_open = not (no_browser or output.wants_json()) and _has_screen() and webbrowser.open(link.url)
    lead = "If no browser has opened, use this link" if is_open else "Open this link in a browser"
    notes = ["Started a server. Stop it with: memory-platform down"] if link.started else []
    output.show(link, [f"{lead}. It signs you in once, within five minutes:", link.url], notes)


def _has_screen() -> bool:
    """Without one, Python would start a text browser, which runs no scripts."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


COMMANDS: list[click.Command] = [console]

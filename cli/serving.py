"""Commands that serve personas to other programs."""

import os
from dataclasses import replace

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, config, persona_option
from memory_platform.cli.services import host_option, run_until_signalled
from memory_platform.config import DEFAULT_PORT


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65_535), default=DEFAULT_PORT, show_default=True, help="0 picks one.")
@host_option
@click.option("--workers", type=click.IntRange(0, 64), help="Workers to run meanwhile. By default one, if none is up.")
@click.option(
    "--processes",
    type=click.IntRange(1, 64),
    help="Server processes on that port. By default one, and more when it is busy and the machine has room.",
)
@click.option("--supervisor", type=int, hidden=True)
@click.option("--sibling", type=int, nargs=3, hidden=True)
def serve(
    port: int,
    host: str,
    workers: int | None,
    processes: int | None,
    supervisor: int | None,
    sibling: tuple[int, int, int] | None,
) -> None:
    """Serve the OpenAI-compatible gateway, the HTTP API, MCP and the console."""
    stopping = run_until_signalled()
    # Requests are spread over the cores already, and numpy's own threads would only spin between their small jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from memory_platform.server.running import serve, serve_beside

    def announce(url: str) -> None:
        output.show({"url": url}, [f"Serving at {url}. A chat client's base URL is {url}/v1"])

    settings = replace(config(), server_processes=processes) if processes else config()
    if sibling:
        serve_beside(settings, host, sibling[0], sibling[1:], stopping)
    else:
        serve(settings, host, port, workers, stopping, announce, supervisor)


@click.command(cls=Command)
@persona_option
@click.option(
    "--scope",
    type=click.Choice(["read", "write", "admin"], case_sensitive=False),
    default="admin",
    show_default=True,
    help="Read only recalls. Only admin may forget, except what one user said.",
)
@click.option("--user", metavar="ID", help="Use the memory of this user of the persona.")
def mcp(persona: str | None, user: str | None, scope: str) -> None:
    """Serve MCP on standard input and output. With a persona named, the tools reach no other."""
    from memory_platform.server.mcp import serve_stdio

    settings = config()
    serve_stdio(settings, persona or settings.persona, user, scope)


COMMANDS: list[click.Command] = [serve, mcp]

"""The command that brings history in."""

from contextlib import closing

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_platform, persona_name, persona_option


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--timezone", metavar="ZONE", help="For times with no offset; else the persona's own zone.")
@persona_option
def import_(files: tuple[str, ...], timezone: str | None, persona: str | None) -> None:
    """Import messages as a persona's past.

    A file is JSON Lines, such as {"speaker": "Ana", "at": "2026-03-01T09:30:00+01:00", "text": "Hello"}.
    Every file is checked before anything is written, and importing one again adds only what is new.
    """
    name = persona_name(persona)
    with closing(output.Progress()) as progress:
        result = open_platform().import_files(files, name, timezone=timezone, on_progress=progress)
    rest = f"{result.duplicates:,} already there, {result.skipped:,} skipped"
    output.show(result, [f'Added {result.added:,} to "{result.persona}" ({rest}).'], result.notes)


COMMANDS: list[click.Command] = [import_]

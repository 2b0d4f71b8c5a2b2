"""The commands that bring history in, and take it back."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import (
    Command,
    Group,
    open_persona,
    open_platform,
    persona_name,
    persona_option,
    yes_option,
)
from memory_platform.cli.erasing import confirm_and_erase

if TYPE_CHECKING:
    from memory_platform.schemas.imports import Import
    from memory_platform.schemas.results import Imported, ImportedFile

_SPEAKERS_SHOWN = 12
_FILES_SHOWN = 20


def column_pairs(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("Write it as FIELD=COLUMN, such as text=Body.")
    return dict(each.split("=", 1) for each in given)


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--dry-run", is_flag=True, help="Show what would be imported and skipped, and write nothing.")
@click.option(
    "--persona-speaker", "persona_speakers", multiple=True, metavar="NAME", help="The speaker who is the persona."
)
@click.option("--timezone", metavar="ZONE", help="For times with no offset; else the persona's own zone.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False), help="For 03/04/21.")
@click.option(
    "--locale", metavar="CODE", help="The language of the dates, such as pl, where a month's name is unclear."
)
@click.option(
    "--calendar", type=click.Choice(["gregorian", "buddhist"], case_sensitive=False), help="For a year such as 69."
)
@click.option("--format", metavar="NAME", help="The format, if it isn't recognised.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=column_pairs,
    metavar="FIELD=COLUMN",
    help="A table's column for text, speaker, role, at, clock, conversation, id or user_id. Repeatable.",
)
@click.option("--conversation", metavar="NAME", help="For files that don't name their conversation.")
@click.option("--encoding", metavar="NAME", help="If it isn't Unicode, GB18030 or Windows-1252.")
@persona_option
def import_(files: tuple[str, ...], persona: str | None, **choices: Any) -> None:
    """Import chats, diaries or character cards as a persona's past.

    It reads exports of ChatGPT, Claude, Open WebUI, SillyTavern, Discord, Instagram, Messenger, Telegram, WhatsApp,
    WeChat, mem0 and Letta, OpenAI message lists, CSV, diaries, character cards, packs, and zips or folders of those.
    The native format is JSON Lines, such as
    {"speaker": "Ana", "at": "2026-03-01T09:30:00+01:00", "text": "Hello"}.

    Every file is checked before anything is written, and importing one again adds only what is new. To take an
    import back, see: memory-platform imports --help
    """
    from memory_platform.archive.pack import is_pack

    # A pack knows its persona's name.
    name = persona if is_pack(Path(files[0])) else persona_name(persona)
    with closing(output.ProgressLine()) as progress:
        result = open_platform().import_files(files, name, on_progress=progress, **choices)
    undoing = f"To take it back: memory-platform imports undo {result.id} -p {shlex.quote(result.persona)}"
    output.show(result, _lines(result), [*result.notes, undoing] if result.id else result.notes)


@click.group(cls=Group)
def imports() -> None:
    """List imports, and take them back."""


@imports.command("list")
@persona_option
def list_(persona: str | None) -> None:
    """List the imports that can be taken back, oldest first."""
    found = open_persona(persona).imports.list()
    output.show(found, [_import_line(each) for each in found] or ["Nothing has been imported."])


@imports.command()
@click.argument("ids", nargs=-1, required=True, type=click.IntRange(min=1), metavar="ID...")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@persona_option
def undo(ids: tuple[int, ...], dry_run: bool, yes: bool, persona: str | None) -> None:
    """Erase what these imports added, with what was made from it. Their files can then be imported again."""
    chosen = open_persona(persona).imports
    confirm_and_erase(lambda preview: chosen.undo(*ids, preview=preview), "Take it back?", dry_run=dry_run, yes=yes)


def _import_line(each: Import) -> str:
    parts = []
    if each.first_at and each.last_at:
        names = ", ".join(output.one_line(name, 40) for name in each.conversations)
        parts.append(f"{each.messages:,} message(s) of {each.first_at:%Y-%m-%d} to {each.last_at:%Y-%m-%d}, in {names}")
    if each.statements:
        parts.append(f"{each.statements:,} anchor(s) and piece(s) of knowledge")
    return f"{each.id:>6}  {output.minute(each.logged_at)}  {', '.join(each.formats) or 'history'}: {'; '.join(parts)}"


def _lines(result: Imported) -> Iterator[str]:
    for file in result.files[:_FILES_SHOWN]:
        yield f"{file.name}: {file.format}, {_counts(file)}"
        if result.dry_run:
            yield from _details(file)
    if len(result.files) > _FILES_SHOWN:
        yield f"… and {len(result.files) - _FILES_SHOWN:,} more files; --json lists them all."
    rest = f"{result.duplicates:,} already there, {result.skipped:,} skipped"
    yield f'{"Would add" if result.dry_run else "Added"} {result.added:,} to "{result.persona}" ({rest}).'
    if result.dry_run:
        roles = [speaker.role for file in result.files for speaker in file.speakers]
        if len(roles) > 1 and "assistant" not in roles:
            yield "If one of the speakers is the persona, say which with --persona-speaker NAME."
        yield "Nothing was written."


def _counts(file: ImportedFile) -> str:
    counts = [f"{file.messages:,} message(s) in {file.conversations:,} conversation(s)"] if file.messages else []
    if file.anchors or file.knowledge:
        counts.append(f"{file.anchors:,} anchor(s), {file.knowledge:,} piece(s) of knowledge")
    return ", ".join(counts) or "no messages"


def _details(file: ImportedFile) -> Iterator[str]:
    if file.first_at and file.last_at:
        order = f" (read as {file.date_order})" if file.date_order else ""
        yield f"  dates     {output.minute(file.first_at)} to {output.minute(file.last_at)}{order}"
    for speaker in file.speakers[:_SPEAKERS_SHOWN]:
        who = " (the persona)" if speaker.role == "assistant" else ""
        yield f"  speaker   {output.one_line(speaker.name)}{who}: {speaker.messages:,}"
    if len(file.speakers) > _SPEAKERS_SHOWN:
        yield f"  speaker   … and {len(file.speakers) - _SPEAKERS_SHOWN:,} more"
    for each in file.left_out:
        yield f"  skipped   {each.reason}: {each.count:,}, first at {each.first_place}"


COMMANDS: list[click.Command] = [import_, imports]

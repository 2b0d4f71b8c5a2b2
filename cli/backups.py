"""Commands for packs and backups."""

from pathlib import Path
from shlex import quote

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, confirm, open_persona, open_platform, persona_option, yes_option


@click.command(cls=Command)
@click.argument("file", type=click.Path(dir_okay=False))
@yes_option
@persona_option
def export(file: str, yes: bool, persona: str | None) -> None:
    """Write a persona to a pack: a zip that `import` reads, with a Markdown copy inside."""
    chosen = open_persona(persona)
    if Path(file).exists() and not yes:
        confirm(f"{file} exists. Replace it?")
    result = chosen.export(file)
    output.show(result, [f"Wrote {result.events:,} events to {result.path}"])


@click.command(cls=Command)
@click.argument("store", required=False)
@click.option("--list", "only_list", is_flag=True, help="List the backups instead.")
def backup(store: str | None, only_list: bool) -> None:
    """Back up every persona, while writes go on.

    STORE is a folder or s3://BUCKET/PREFIX; else backup_store, or the home's own folder. Set
    MEMORY_PLATFORM_BACKUP_PASSPHRASE to encrypt it.
    """
    if only_list:
        found = open_platform().backups(store)
        lines = [f"{each.path}\tencrypted" if each.encrypted else each.path for each in found]
        output.show(found, lines, [] if found else ["There are none."])
    else:
        result = open_platform().backup(store)
        sizes = f"{result.written_bytes / 1e6:,.1f} MB written, {result.reused_bytes / 1e6:,.1f} MB unchanged"
        output.show(result, [f"Backed up {result.personas:,} persona(s) to {result.path} ({sizes})."])


@click.command(cls=Command)
@click.argument("path", required=False)
@click.option("--drill", is_flag=True, help="Only try it, on a scratch database.")
@click.option("--accept-rollback", is_flag=True, help="In place of PATH, after you restored Postgres by other means.")
@yes_option
def restore(path: str | None, drill: bool, accept_rollback: bool, yes: bool) -> None:
    """Replace every persona with those of a backup. What has been forgotten stays forgotten.

    PATH is a backup, or a store of them, whose latest is used. What it replaces is backed up first.
    """
    if bool(path) == accept_rollback or (drill and accept_rollback):
        raise click.UsageError("Give either the PATH of a backup, or --accept-rollback alone.")
    platform = open_platform()
    if not path:
        if not yes:
            confirm("This signs the logs as they are now, and records what they lack as lost. Go on?")
        result = platform.accept_rollback()
    else:
        if not (drill or yes) and (count := len(platform.personas())):
            confirm(f"This replaces the {count:,} persona(s) here, after backing them up. Go on?")
        result = platform.drill(path) if drill else platform.restore(path)
    lines = [f"{'Could restore' if drill else 'Restored'} {result.personas:,} persona(s) from {result.path}"]
    if result.lost_events:
        lines.append(f"{result.lost_events:,} later event(s) are no longer in the logs, which say so.")
    if result.erased_again:
        lines.append(f"{result.erased_again:,} event(s) had been forgotten since, and were erased again.")
    if result.replaced_backup:
        lines.append("What it replaced is backed up. To go back to that:")
        lines.append(f"  memory-platform restore {quote(result.replaced_backup)}")
    output.show(result, lines, result.notes)


COMMANDS: list[click.Command] = [export, backup, restore]

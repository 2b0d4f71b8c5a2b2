"""Commands that read and check the record."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_persona, open_platform, persona_option

if TYPE_CHECKING:
    from memory_platform import LoggedEvent


@click.command(cls=Command)
@click.option("--since", metavar="TIME", help="Only what happened from this time on.")
@click.option("--until", "--as-of", "until", metavar="TIME", help="Only what had happened by this time.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help='Such as "reply.generated", or just "reply".')
@click.option("--grep", metavar="TEXT", help="Only events that hold this text, in any case.")
@click.option("--actor", metavar="ACTOR", help="Only events written by this login or worker.")
@click.option("--after", type=click.IntRange(min=0), default=0, metavar="SEQ", help="Only later events.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="Only what the log held at that point.")
@click.option("-n", "--last", type=click.IntRange(min=1), metavar="N", help="Only the last N. Without --json, 50.")
@persona_option
def log(persona: str | None, last: int | None, **filters: Any) -> None:
    """List a persona's events, oldest first."""
    shown = last or (None if output.wants_json() else 50)
    events = open_persona(persona).log(last=shown, **filters)
    notes = [f"These are the last {shown}. For more, add --last N."] if len(events) == shown and not last else []
    output.show(events, map(_event_line, events), notes)


@click.command(cls=Command)
@click.argument("query")
def sql(query: str) -> None:
    """Run one read-only query on the views in schema memory."""
    rows = open_platform().sql(query)
    table = [list(rows[0]), *(list(row.values()) for row in rows)] if rows else []
    output.show(rows, ("\t".join(map(_cell, row)) for row in table))


def _event_line(event: LoggedEvent) -> str:
    if event.body is None:
        gist = "[erased]"
    elif "text" in event.body:
        who = event.body.get("speaker") or event.body.get("subject")
        gist = f"{who}: {event.body['text']}" if who else event.body["text"]
    else:
        gist = " ".join(f"{key}={value}" for key, value in event.body.items() if isinstance(value, str | int | float))
    return f"#{event.seq:<5} {output.minute(event.at)}  {event.type:<18} {output.one_line(gist, 120)}"


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else output.as_json(value).strip('"')
    return text.replace("\t", "\\t").replace("\n", "\\n")


COMMANDS: list[click.Command] = [log, sql]

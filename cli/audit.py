"""Commands that read and check the record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, confirm, open_persona, open_platform, persona_option, yes_option
from memory_platform.cli.emotion import attention_lines

if TYPE_CHECKING:
    from memory_platform import LoggedEvent
    from memory_platform.schemas.audit import Problem, Replay, Verification
    from memory_platform.schemas.turns import Explanation

_only_option = click.option("-p", "--persona", metavar="NAME", help="Only this persona; else all of them.")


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


@click.command(cls=Command)
@click.argument("seq", type=click.IntRange(min=1))
@persona_option
def explain(seq: int, persona: str | None) -> None:
    """Show the exact request, memories and checks behind a reply."""
    result = open_persona(persona).explain(seq)
    output.show(result, _explanation_lines(result))
    raise SystemExit(int(any(check.passed is False for check in result.checks if check.name == "prompt hash")))


@click.command(cls=Command)
@click.argument("pack", required=False, type=click.Path(dir_okay=False))
@click.option("--receipt", metavar="FILE_OR_ID", help="Check the receipt of an erasure, and say what is still pending.")
@click.option("--heads", metavar="FOLDER", help="A copy of the audit store, in place of this installation's.")
@click.option("--public-key", metavar="FILE", help="Trust only the keys in this PEM file.")
@_only_option
def verify(
    pack: str | None, receipt: str | None, heads: str | None, public_key: str | None, persona: str | None
) -> None:
    """Check that no log was altered: in the database, or in a PACK. A .json file is taken for a receipt."""
    if pack and receipt:
        raise click.UsageError("Give a pack or a receipt, and not both.")
    if pack and pack.endswith(".json"):
        receipt = pack
    if receipt:
        result = open_platform().verify(persona, heads=heads, public_key=public_key, receipt=receipt)
        lines = [f"FAILED: {each.problem}" for each in result.problems]
        output.show(result, lines or [f"The receipt is genuine: {result.erased:,} event(s) were erased."], result.notes)
        raise SystemExit(0 if result.ok else 1)
    if pack:
        from memory_platform import verify_pack

        result = verify_pack(pack, heads=heads, public_key=public_key)
    else:
        result = open_platform().verify(persona, heads=heads, public_key=public_key)
    output.show(result, verification_lines(result), result.notes)
    raise SystemExit(0 if result.ok else 1)


@click.command(cls=Command)
@click.option("--reason", help="Logged with the decision.")
@click.option("--dry-run", is_flag=True, help="Only show what would be accepted.")
@yes_option
@_only_option
def acknowledge(reason: str | None, dry_run: bool, yes: bool, persona: str | None) -> None:
    """Accept damaged logs as they are, so that signing and backups go on.

    It is logged and signed. It erases nothing, and excuses no later damage. To get back what was lost, restore a
    backup instead.
    """
    platform = open_platform()
    if dry_run or yes:
        result = platform.acknowledge_damage(persona, reason=reason, preview=dry_run)
    else:
        result = replace(platform.acknowledge_damage(persona, reason=reason, preview=True), preview=False)
        if result.problems:
            for each in result.problems:
                output.note(problem_line("DAMAGED", each))
            confirm("What these logs have lost stays lost, unless you restore a backup. Accept them as they are?")
            result = platform.acknowledge_damage(persona, reason=reason)
    lines = [problem_line("Would acknowledge" if dry_run else "Acknowledged", each) for each in result.problems]
    output.show(result, lines or ["No log is damaged."])


@click.command(cls=Command)
@click.option("--check", is_flag=True, help="Change nothing, and report the rows that differ.")
@click.option("--projection", "projections", multiple=True, metavar="NAME", help="Only this one. Repeatable.")
@click.option("--jobs", type=click.IntRange(1, 64), help="How many processes; for a long log, up to 3 by default.")
@_only_option
def replay(check: bool, projections: tuple[str, ...], jobs: int | None, persona: str | None) -> None:
    """Rebuild the projections from the log, with no model."""
    result = open_platform().replay(persona, projections=projections, check=check, jobs=jobs)
    output.show(result, _replay_lines(result, check))
    raise SystemExit(0 if result.ok else 1)


def problem_line(heading: str, problem: Problem) -> str:
    return f"{heading} {problem.persona}, event {problem.seq}: {problem.problem}"


def verification_lines(result: Verification) -> Iterator[str]:
    for each in result.problems:
        yield problem_line("FAILED", each)
    if result.problems:
        yield "To get back what was lost, restore a backup. To go on without it: memory-platform acknowledge"
        yield "If you put the database back yourself: memory-platform restore --accept-rollback"
    for each in result.acknowledged:
        yield problem_line("Acknowledged damage in", each)
    for restore in result.restores:
        yield (
            f"{restore.persona} was restored at {output.minute(restore.at)}: it had reached event "
            f"{restore.abandoned_seq}, and went on from event {restore.seq - 1} in epoch {restore.epoch}."
        )
    counts = f"{result.events:,} events of {result.personas:,} persona(s), {result.erased:,} of them erased"
    yield f"{'Verified' if result.ok else 'Checked'} {counts}; {result.unsigned:,} came after the last signed head."


def _replay_lines(result: Replay, check: bool) -> Iterator[str]:
    for problem in result.problems:
        yield problem_line("FAILED", problem)
    for each in result.differences:
        what = "is not in the log" if each.replayed is None else "is missing"
        if each.live and each.replayed:
            what = "differs in " + ", ".join(name for name in each.live if each.live[name] != each.replayed[name])
        yield f"{each.persona}: {each.table} {output.as_json(each.key)} {what}"
    counts = f"{result.events:,} events of {result.personas:,} persona(s)"
    if result.differing_rows:
        yield f"{result.differing_rows:,} row(s) differ. Rebuild them with: memory-platform replay"
    elif result.ok:
        yield f"Replayed {counts}" + (": every row is equal." if check else ".")


def _explanation_lines(result: Explanation) -> Iterator[str]:
    sampling = {key: value for key, value in result.request.items() if key in ("temperature", "top_p", "max_tokens")}
    yield f"#{result.message_seq} {result.message}"
    yield f"#{result.seq} {result.reply or '(the model gave no reply)'}"
    yield f"\nAt {output.minute(result.at)}, by {result.model or 'no model'} {output.as_json(sampling)}"
    yield "\nMemories:" if result.memories else "\nNo memories."
    for memory in result.memories:
        yield f"  {memory.score:5.2f} {output.memory_line(memory)}" + (
            " (retracted since)" if memory.seq in result.retracted else ""
        )
    if result.attention:
        yield from attention_lines(result.attention)
    if result.tick is not None:
        yield f"\nThe field was at tick {result.tick:,}, with net Φ {result.net_phi:.3f}."
    for draft in (each for each in result.drafts if not each.is_reply):
        yield f"\nRejected draft #{draft.seq}: {draft.text}"
    yield f"\n{result.prompt}\n"
    yield from map(output.check_line, result.checks)


def _event_line(event: LoggedEvent) -> str:
    if event.body is None:
        gist = "[erased]"
    elif "text" in event.body:
        who = event.body.get("speaker") or event.body.get("subject")
        gist = f"{who}: {event.body['text']}" if who else event.body["text"]
    else:
        shown = {key: value for key, value in event.body.items() if key not in ("key_id", "signature")}
        gist = " ".join(f"{key}={value}" for key, value in shown.items() if isinstance(value, str | int | float))
    return f"#{event.seq:<5} {output.minute(event.at)}  {event.type:<18} {output.one_line(gist, 120)}"


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else output.as_json(value).strip('"')
    return text.replace("\t", "\\t").replace("\n", "\\n")


COMMANDS: list[click.Command] = [log, sql, explain, verify, acknowledge, replay]

"""Commands that run and watch the installation."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.audit import problem_line
from memory_platform.cli.command import Command, Group, config, open_platform, persona_name, persona_option

if TYPE_CHECKING:
    from memory_platform.schemas.results import Status

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address that the server is on.")


@click.command(cls=Command)
@click.option("--workers", type=click.IntRange(1, 64), default=1, help="How many worker processes to keep running.")
@click.option("--foreground", is_flag=True, help="Stay attached, as under systemd or in a container.")
@click.option("--port", type=click.IntRange(1, 65_535), help="Keep the server running too, on this port.")
@host_option
def up(workers: int, foreground: bool, port: int | None, host: str) -> None:
    """Start the database, the workers and an engine."""
    if foreground:
        from memory_platform.workers.supervisor import supervise

        supervise(config(), workers, run_until_signalled(), (host, port) if port else None)
        output.show({"started": False}, [])
    else:
        started = open_platform().up(workers, port=port, host=host)
        output.show({"started": started}, ["Up. Stop it with: memory-platform down" if started else "Already up."])


@click.command(cls=Command)
def down() -> None:
    """Stop the workers, the console's server, and the embedded model and database."""
    stopped = open_platform().down()
    output.show({"stopped": stopped}, [f"Stopped the {', the '.join(stopped)}." if stopped else "Nothing was running."])


@click.command(cls=Command)
def status() -> None:
    """Show the database, the workers, what lags and what is damaged."""
    result = open_platform().status()
    output.show(result, _status_lines(result))


@click.command(cls=Command)
def doctor() -> None:
    """Try each service, and say how to mend what fails."""
    checks = open_platform().doctor()
    ok = all(check.passed is not False for check in checks)
    output.show({"ok": ok, "checks": checks}, map(output.check_line, checks))
    raise SystemExit(0 if ok else 1)


@click.command(cls=Command)
@click.option("--supervisor", type=int, hidden=True)
def worker(supervisor: int | None) -> None:
    """Run one worker in the foreground. Any number may run, on any hosts."""
    stopping = run_until_signalled()
    from memory_platform.workers.worker import run_worker

    run_worker(config(), stopping, supervisor)
    output.show({"stopped": ["worker"]}, [])


@click.command(cls=Command)
@click.option("--supervisor", type=int, hidden=True)
def engine(supervisor: int | None) -> None:
    """Run one engine worker in the foreground. Any number may run, and they share the personas."""
    stopping = run_until_signalled()
    from memory_platform.workers.engine import run_engine

    run_engine(config(), stopping, supervisor)
    output.show({"stopped": ["engine"]}, [])


@click.group(cls=Group)
def projection() -> None:
    """Deal with a halted projection.

    An event that fails three times halts one projection of one persona; the log and all else go on. Mend the
    cause and resume, or skip the event.
    """


@projection.command()
@persona_option
def resume(persona: str | None) -> None:
    """Try halted projections and failed derivations again."""
    platform, name = open_platform(), persona_name(persona)
    platform.resume_projections(name)
    platform.persona(name).catch_up()
    output.show({"ok": True}, ["Every projection is current."])


@projection.command()
@click.argument("name", metavar="PROJECTION")
@click.option("--reason", help="Logged with the decision.")
@persona_option
def skip(name: str, reason: str | None, persona: str | None) -> None:
    """Go on without the event that halts a projection. The decision is logged, and replays follow it."""
    seq = open_platform().skip_event(persona_name(persona), name, reason=reason)
    output.show({"skipped": seq}, [f'"{name}" goes on without event {seq}.'])


def run_until_signalled() -> threading.Event:
    """Also switches to the log lines of a long-running process."""
    from memory_platform.services.process import start_logging

    start_logging(config().log_format)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, because the handler may interrupt the main one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping


def _status_lines(status: Status) -> Iterator[str]:
    from psycopg.conninfo import conninfo_to_dict

    address = conninfo_to_dict(status.database_url)
    yield f"home      {status.home}"
    yield f"database  {address.get('dbname')} at {address.get('host')}:{address.get('port', 5432)} (--json has its URL)"
    yield f"personas  {status.personas:,}"
    yield f"workers   {status.workers}"
    yield f"engines   {status.engines}"
    if status.model:
        yield f"model     {status.model}"
    yield f"lag       {status.lag:,} event(s)"
    for each in status.behind:
        trouble = f"; HALTED at event {each.failed_seq}" if each.halted else ""
        yield f"  {each.persona}: {each.projection} is at {each.seq:,} of {each.head:,}{trouble}" + (
            f" ({each.error})" if each.error else ""
        )
    yield (
        f"backlog   {status.unexamined:,} message(s) wait to be read for facts; "
        f"workers have made {status.background_calls:,} of {status.background_calls_per_day:,} model calls today"
    )
    for problem in status.damage:
        yield problem_line("DAMAGED  ", problem)
    if status.damage:
        yield "          Backups fail until this is settled. See: memory-platform verify"
    for job in dict.fromkeys([*status.schedule, *status.upkeep]):
        latest, hours = status.upkeep.get(job), status.schedule.get(job)
        outcome = (
            f"{'ok' if latest.ok else 'FAILED'} at {output.minute(latest.at)}: {latest.detail}" if latest else "never"
        )
        yield f"{job:<10}{outcome}" + (f" (every {hours} h while up)" if hours else "")
    for use in status.model_use:
        tokens = f"{use.prompt_tokens:,} + {use.completion_tokens:,} tokens"
        yield f"today     {use.purpose}: {use.calls:,} model call(s), {use.unfinished:,} unfinished, {tokens}"
    if status.failed_derivations:
        yield f"failed    {status.failed_derivations:,} derivation(s), to be tried again"


COMMANDS: list[click.Command] = [up, down, status, doctor, worker, engine, projection]

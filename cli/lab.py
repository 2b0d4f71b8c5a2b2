"""The lab command."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, config, confirm, open_platform, yes_option

if TYPE_CHECKING:
    from memory_platform.schemas.lab import LabReport


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise click.BadParameter(f'"{wrong[0]}" is not KEY=VALUE, as in reply_tokens=40.')
    return {key: value for key, _, value in (each.partition("=") for each in given)}


@click.command(cls=Command)
@click.argument("experiments", nargs=-1, metavar="[EXPERIMENT]...")
@click.option("--quick", is_flag=True, help="A trial run, of at most 20 model calls.")
@click.option("-p", "--persona", metavar="NAME", help="Work on forks of this persona; else of a sample.")
@click.option("--turns", type=int, metavar="N", help="The most turns in each conversation with the model.")
@click.option("--seed", type=int, default=0, metavar="N", help="For the order of the messages, and all sampling.")
@click.option("--language", type=click.Choice(["en", "zh"]), help="Of the messages; else the persona's own.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_pairs, help="A setting of the forks.")
@click.option("--control-model", metavar="NAME", help="Another served model to compare with.")
@click.option("--report", metavar="FILE.html", help="Where to write the report; else in the home folder.")
@click.option("--check", is_flag=True, help="Exit with status 1 if an experiment fails.")
@click.option("--discard", is_flag=True, help="Run nothing, and delete what stopped runs have left.")
@yes_option
def lab(experiments: tuple[str, ...], persona: str | None, check: bool, discard: bool, yes: bool, **plan: Any) -> None:
    """Give each mechanism a chance to fail. After a stop, the same command goes on from there.

    The experiments are card, bandwidth, persona and long-run, which call the language model, and dynamics, engine,
    budget and recall, which don't. With none named, all run.
    """
    from memory_platform import discard_lab_runs, run_lab

    if discard:
        if not yes:
            confirm("Delete the progress and the forks of every stopped run?")
        count = discard_lab_runs(open_platform())
        output.show({"discarded": count}, [f"Discarded {count} stopped run(s)."])
        return
    with closing(output.ProgressLine()) as progress:
        report = run_lab(
            open_platform(), experiments, persona=persona or config().persona, on_progress=progress, **plan
        )
    output.show(report, _lines(report))
    raise SystemExit(int(check and any(each.verdict == "fails" for each in report.experiments)))


def _lines(report: LabReport) -> Iterator[str]:
    for each in report.experiments:
        yield f"{each.name:<11}{each.verdict:<14}{each.reason}"
    if report.judge:
        yield f"\nThe judge: {report.judge.reason}"
    yield from report.recommendations
    yield f"\n{report.model_calls:,} model calls. The report is {report.html_path}, with the same as JSON beside it."


COMMANDS: list[click.Command] = [lab]

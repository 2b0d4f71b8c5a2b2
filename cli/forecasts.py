"""Commands for forecasts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, open_platform, persona_name, persona_option
from memory_platform.cli.importing import column_pairs

if TYPE_CHECKING:
    from memory_platform.schemas.forecasts import Calibration, Forecast, Review, Verdict

_SEQ = click.IntRange(min=1)
_TYPES = ["stated", "causal", "conditional"]
_GROUPS_SHOWN = 20
_type_filter = click.option("--type", type=click.Choice(_TYPES), help="Only those of this type.")
_tag_filter = click.option("--tag", metavar="TAG", help="Only those with this tag.")


@click.group("forecast", cls=Group)
def group() -> None:
    """Keep what is expected, check how it turned out, and score the record."""


@group.command()
@click.argument("conclusion")
@click.option(
    "--probability", "--confidence", required=True, metavar="P", help="Such as 0.7, 70%, or high, medium or low."
)
@click.option("--due", required=True, metavar="TIME", help="When the outcome should be known.")
@click.option("--type", type=click.Choice(_TYPES), default="stated", show_default=True, help="How it was reached.")
@click.option("--step", "steps", multiple=True, metavar="TEXT", help="A step of the reasoning; repeat it for more.")
@click.option(
    "--source", "sources", multiple=True, type=_SEQ, metavar="SEQ", help="A message or fact that it rests on."
)
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A group to score it in.")
@click.option("--subject", metavar="NAME", help="Whom it is about.")
@click.option("--created", metavar="TIME", help="When it was made, if not now.")
@persona_option
def add(persona: str | None, **details: Any) -> None:
    """Add a forecast."""
    _show(open_persona(persona).forecasts.add(**details))


@group.command()
@click.option("--type", type=click.Choice(_TYPES[1:]), default="causal", show_default=True, help="Which proposer.")
@persona_option
def propose(type: str, persona: str | None) -> None:
    """Have the persona propose a forecast, or say that it doesn't know."""
    proposed = open_persona(persona).forecasts.propose(type)
    output.show(proposed, _details(proposed.forecast) if proposed.forecast else [proposed.text])


@group.command("list")
@click.option("--status", metavar="STATUS", help="pending, verified, not_happened, partial or void.")
@_type_filter
@_tag_filter
@click.option("--overdue", is_flag=True, help="Only those that are past their due date and still pending.")
@persona_option
def list_(persona: str | None, **filters: Any) -> None:
    """List the forecasts."""
    forecasts = open_persona(persona).forecasts.list(**filters)
    output.show(forecasts, map(_line, forecasts))


@group.command()
@click.argument("id")
@persona_option
def show(id: str, persona: str | None) -> None:
    """Show one forecast, with its reasoning and its verdict."""
    _show(open_persona(persona).forecasts.get(id))


@group.command()
@click.argument("id")
@click.argument("status")
@click.option("--happened", metavar="TEXT", help="What really happened.")
@click.option("--came-true", metavar="TEXT", help="The fact to write back. A partial outcome leaves none without it.")
@click.option("--deviation", metavar="TEXT", help="How that differs from the forecast.")
@click.option("--lesson", metavar="TEXT", help="What later proposals should heed.")
@click.option("--evidence", multiple=True, type=_SEQ, metavar="SEQ", help="A later message or fact that shows it.")
@click.option("--at", metavar="TIME", help="When the outcome was known; else the evidence's time, or now.")
@click.option("--clear", multiple=True, metavar="NOTE", help="Empty a note: happened, deviation or lesson.")
@persona_option
def resolve(persona: str | None, **verdict: Any) -> None:
    """Give or correct a verdict: verified, not_happened or partial. With pending, withdraw it."""
    _show(open_persona(persona).forecasts.resolve(**verdict))


@group.command()
@click.argument("id")
@click.option("--reason", metavar="TEXT", help="Why it no longer counts.")
@persona_option
def void(id: str, reason: str | None, persona: str | None) -> None:
    """Take a forecast out of every score, and withdraw any fact that it left."""
    _show(open_persona(persona).forecasts.void(id, reason))


@group.command()
@click.option("--calls", type=click.IntRange(min=0), default=20, show_default=True, help="The most model calls.")
@persona_option
def verify(calls: int, persona: str | None) -> None:
    """Search for evidence and have the model judge it, without waiting for the workers."""
    result = open_persona(persona).forecasts.verify(calls=calls)
    lines = [line for forecast in result.resolved for line in _details(forecast)]
    output.show(result, [*lines, f"Resolved {len(result.resolved):,}.", *_queue(result.waiting)])


@group.command()
@persona_option
def review(persona: str | None) -> None:
    """List the evidence and the model's verdicts that wait for you."""
    reviews = open_persona(persona).forecasts.review()
    output.show(reviews, _queue(reviews))


@group.command()
@click.argument("id")
@persona_option
def approve(id: str, persona: str | None) -> None:
    """Let the model's verdict stand."""
    _show(open_persona(persona).forecasts.approve(id))


@group.command()
@click.argument("id")
@persona_option
def dismiss(id: str, persona: str | None) -> None:
    """Set the waiting evidence and the model's verdict aside."""
    _show(open_persona(persona).forecasts.dismiss(id))


@group.command("import")
@click.argument("file")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False), help="For 03/04/21.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it isn't recognised.")
@click.option("--column", "columns", multiple=True, callback=column_pairs, metavar="FIELD=NAME", help="A column's use.")
@persona_option
def import_(file: str, persona: str | None, **choices: Any) -> None:
    """Bring in a track record: a CSV file with the columns conclusion, probability, created, due and outcome."""
    result = open_platform().import_forecasts(file, persona_name(persona), **choices)
    summary = f"Added {result.added:,} forecast(s) and {result.resolved:,} outcome(s)"
    output.show(result, [f"{summary}; {result.duplicates:,} were there already."], result.notes)


@group.command()
@_type_filter
@_tag_filter
@persona_option
def score(persona: str | None, **filters: Any) -> None:
    """Show how well the probabilities matched the outcomes."""
    calibration = open_persona(persona).forecasts.score(**filters)
    output.show(calibration, _report(calibration))


def _line(forecast: Forecast) -> str:
    status = "overdue" if forecast.overdue else forecast.status
    if forecast.conclusion is None:
        return f"{forecast.id}  {status:<12}  (erased)"
    stated, corrected = f"{forecast.probability:.0%}", f"{forecast.corrected_probability:.0%}"
    chance = stated if stated == corrected else f"{stated} (corrected {corrected})"
    conclusion = output.one_line(forecast.conclusion)
    return f"{forecast.id}  {status:<12}  due {forecast.due_at:%Y-%m-%d}  {chance:>4}  {conclusion}"


def _details(forecast: Forecast) -> Iterator[str]:
    yield _line(forecast)
    yield from _labelled(
        *(("step", step) for step in forecast.steps),
        ("rests on", _seqs(forecast.source_seqs)),
        ("tags", ", ".join(forecast.tags)),
        ("proposed by", forecast.model),
    )
    if forecast.verdict:
        yield from _verdict("verdict", forecast.verdict)
    yield from _labelled(("fact", forecast.fact_id and f"#{forecast.fact_id}"))


def _verdict(label: str, verdict: Verdict) -> Iterator[str]:
    return _labelled(
        (label, f"{verdict.status} on {verdict.at:%Y-%m-%d}" + (f", by {verdict.model}" if verdict.model else "")),
        ("evidence", _seqs(verdict.evidence_seqs)),
        ("happened", verdict.happened),
        ("came true", verdict.came_true),
        ("deviation", verdict.deviation),
        ("lesson", verdict.lesson),
    )


def _queue(reviews: list[Review]) -> Iterator[str]:
    for each in reviews:
        yield _line(each.forecast)
        yield from _labelled(*((f"#{evidence.seq}", evidence.text) for evidence in each.evidence))
        if each.suggestion:
            yield from _verdict("suggested", each.suggestion)
    yield "Settle each with: forecast approve, resolve or dismiss" if reviews else "No evidence waits for review."


def _report(score: Calibration) -> Iterator[str]:
    yield score.summary
    if score.brier_interval:
        yield "Its 95% interval is {:.4f} to {:.4f}.".format(*score.brier_interval)
        yield f"The base rate alone scores {score.base_rate_brier:.4f}, and correction {score.corrected_brier:.4f}."
    elif score.brier is not None:
        yield f"The Brier score so far is {score.brier:.5f}."
    if score.pending:
        yield f"{score.pending:,} pending."
    if score.overdue:
        share, worst = score.overdue_share, score.brier_if_overdue_failed
        yield f"{score.overdue:,} overdue ({share:.0%}). If all of those failed, the score would be {worst:.5f}."
    if score.resolved:
        yield f"\n{score.plot}\n\noutcomes  Brier  stated  came true (95%)"
    for kind, groups in (("band", score.by_band), ("type", score.by_type), ("tag", score.by_tag)):
        for each in groups[:_GROUPS_SHOWN]:
            figures = f"{each.resolved:>8,}  {each.brier:.3f}  {each.mean_probability:>6.0%}  {each.observed:>4.0%}"
            interval, needs = f"({each.low:.0%}-{each.high:.0%})", f", needs {each.needed} more" if each.needed else ""
            yield f"{figures} {interval:<11} {kind} {output.one_line(each.name)}{needs}"
        if len(groups) > _GROUPS_SHOWN:
            yield f"--json gives all {len(groups):,} {kind}s."


def _labelled(*pairs: tuple[str, object]) -> Iterator[str]:
    return (f"  {label}: {output.one_line(str(value), 2_000)}" for label, value in pairs if value)


def _seqs(seqs: list[int]) -> str:
    return ", ".join(f"#{seq}" for seq in seqs)


def _show(forecast: Forecast) -> None:
    output.show(forecast, _details(forecast))


COMMANDS: list[click.Command] = [group]

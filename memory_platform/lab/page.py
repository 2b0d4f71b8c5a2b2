"""The report as one HTML page, which loads nothing and runs nothing."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from memory_platform.lab.plots import figure, interval_beside_bar
from memory_platform.schemas.lab import Estimate, Experiment, LabReport

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Lab report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } a { color: inherit } p, li { overflow-wrap: anywhere }
.table { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #8884; vertical-align: top }
td:first-child, .figures td { white-space: nowrap }
.verdict { color: #fff; font-size: 14px; font-weight: 600; padding: .1rem .5rem; border-radius: 4px }
.passes { background: #1a7f37 } .fails { background: #c62828 } .inconclusive { background: #666 }
.plots { display: flex; flex-wrap: wrap; gap: 1.5rem; margin: 1.5rem 0 }
figure { margin: 0; width: min(100%, 33rem) } figcaption { font-weight: 600 }
text { font-size: 12px; fill: currentColor } .keys span { margin-right: 1rem; white-space: nowrap }
.grid { stroke: #8884 } .bar { stroke: #c62828 } .interval { stroke: currentColor; stroke-width: 2 }
</style>"""
_LANGUAGES = {"en": "English", "zh": "Chinese"}
_READING = (
    "A claim is shown when its whole interval is on its side of the bar, which is the red line. The intervals of one "
    "family of claims hold together with a confidence of 95%. d is the distance from the bar in standard deviations."
)


def page_of(report: LabReport) -> str:
    subject = f"Forks of {report.persona}" if report.persona else "The sample persona"
    about = (
        f"{subject}, in {_LANGUAGES[report.language]}, with seed {report.seed}. It took {report.model_calls:,} model "
        f"calls, and finished at {report.finished_at.isoformat()}."
    )
    if report.quick:
        about += " A quick run, too small to settle much."
    summary = (
        [f'<a href="#e{number}">{escape(each.name)}</a>', _badge(each), escape(each.reason)]
        for number, each in enumerate(report.experiments)
    )
    judge = report.judge
    parts = [
        _HEAD,
        f"<h1>Lab report</h1><p>{escape(about)}</p>",
        _table(["experiment", "verdict", "why"], summary),
        *(f"<p><strong>{escape(each)}</strong></p>" for each in report.recommendations),
        f"<p>{_READING}</p>",
        *(_section(number, each) for number, each in enumerate(report.experiments)),
        f"<h2>The judge</h2><p>{escape(judge.reason)}</p>{_estimates(judge.estimates)}" if judge else "",
        f"<h2>Models</h2>{_listing('part', report.models)}",
        f"<h2>Versions</h2>{_listing('of', report.versions)}",
        f"<h2>Settings</h2><details><summary>Of the forks</summary>{_listing('setting', report.settings)}</details>",
        "</html>\n",
    ]
    return "\n".join(parts)


def _section(number: int, experiment: Experiment) -> str:
    facts = [f"Control: {experiment.control}.", f"Size: {experiment.size}.", *experiment.notes]
    return (
        f'<h2 id="e{number}">{escape(experiment.name)} {_badge(experiment)}</h2><p>{escape(experiment.reason)}</p>'
        f"<ul>{''.join(f'<li>{escape(each)}</li>' for each in facts)}</ul>"
        f'<div class="plots">{"".join(map(figure, experiment.plots))}</div>{_estimates(experiment.estimates)}'
    )


def _estimates(estimates: Sequence[Estimate]) -> str:
    def cells(each: Estimate) -> list[str]:
        texts = [
            each.name,
            f"{each.effect:.3f}",
            "too few" if each.low is None else f"{each.low:.3f} to {each.high:.3f}",
            str(each.observations),
            "" if each.standardised is None else f"{each.standardised:.2f}",
            f"{each.claim} {each.bar:.3g}" if each.claim else "",
            "" if each.p is None else "< 0.001" if each.p < 0.001 else f"{each.p:g}",
            each.finding or "",
        ]
        return [*map(escape, texts), interval_beside_bar(each) if each.claim else ""]

    headings = ["", "effect", "interval", "n", "d", "claim", "p", "finding", ""]
    return _table(headings, map(cells, estimates), "figures") if estimates else ""


def _listing(heading: str, values: Mapping[str, object]) -> str:
    return _table([heading, ""], ([escape(name), escape(str(value))] for name, value in values.items()))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """The cells are HTML already."""
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    head = "".join(f"<th>{each}</th>" for each in headings)
    return f'<div class="table {kind}"><table><tr>{head}</tr>{body}</table></div>'


def _badge(experiment: Experiment) -> str:
    return f'<span class="verdict {escape(experiment.verdict)}">{escape(experiment.verdict)}</span>'

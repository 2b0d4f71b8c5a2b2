"""Putting a run's report together, and writing its two files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from memory_platform.arguments import FilePath
from memory_platform.config import Config
from memory_platform.errors import InvalidInputError
from memory_platform.faculties.emotion import card
from memory_platform.faculties.engine.forces import DYNAMICS_VERSION
from memory_platform.faculties.engine.phi import PHI_VERSION
from memory_platform.lab import judge
from memory_platform.lab.bench import Bench
from memory_platform.lab.cast import OutOfCallsError
from memory_platform.lab.judge import check_judge
from memory_platform.lab.page import page_of
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.schemas.lab import Experiment, JudgeCheck, LabReport
from memory_platform.services.files import write_atomically

# Raise it with any change to a measure, a rule or a data file.
METRICS_VERSION = 2

_NEED_A_VOICE = {"card", "bandwidth", "persona", "long run"}
_ONE_MODEL = (
    "The {} experiment failed, so a weather model of its own has not earned its place. Use one model in both parts: "
    "memory-platform persona set weather_model voice"
)


def report_path(config: Config, wanted: FilePath | None) -> Path:
    if wanted is None:
        return config.folder("lab") / f"report-{datetime.now(UTC):%Y%m%d-%H%M%S}.html"
    path = Path(wanted).absolute()
    if path.suffix.lower() != ".html" or not path.parent.is_dir() or path.is_dir():
        raise InvalidInputError(f"Cannot write {path}. Give a name that ends in .html, in a folder that exists.")
    return path


def models_of(bench: Bench) -> dict[str, str]:
    """Those that the experiments will use. It starts them if they are embedded."""
    cast, experiments, settings = bench.cast, set(bench.plan.experiments), bench.subject.settings()
    models: dict[str, str | None] = {"embedder": cast.own.embeddings.embedder.name, "measures": BUILT_IN_MODEL}
    if experiments & _NEED_A_VOICE:
        voice = cast.describe("voice")
        models["voice"] = settings["model"] or voice
        models["control"] = cast.describe("control")
        if experiments & {"card", "bandwidth"} or settings["card"] == "real":
            models["weather"] = settings["weather_model"] or cast.describe("weather") or "none: cards are computed"
        if "card" in experiments:
            models["judge"] = cast.describe("judge") or voice
    return {part: name for part, name in models.items() if name}


def write_report(bench: Bench, experiments: list[Experiment], models: dict[str, str], html_path: Path) -> LabReport:
    plan, json_path = bench.plan, html_path.with_suffix(".json")
    versions = {
        "memory-platform": version("memory-platform"),
        "lab metrics": METRICS_VERSION,
        "phi": PHI_VERSION,
        "field dynamics": DYNAMICS_VERSION,
        "weather prompt": card.PROMPT_VERSION,
        "judge prompt": judge.PROMPT_VERSION,
    }
    report = LabReport(
        experiments=experiments,
        judge=_judge_check(bench) if "card" in plan.experiments else None,
        recommendations=recommendations(experiments),
        finished_at=datetime.now(UTC).replace(microsecond=0),
        persona=plan.persona,
        language=bench.language,
        quick=plan.quick,
        seed=plan.seed,
        model_calls=bench.meter.calls,
        models=models,
        # Who it is, in its owner's words, must stay erasable.
        settings={key: value for key, value in bench.subject.settings().items() if key != "identity"},
        versions={name: str(value) for name, value in versions.items()},
        html_path=str(html_path),
        json_path=str(json_path),
    )
    as_json = json.dumps(asdict(report), ensure_ascii=False, indent=1, default=datetime.isoformat, allow_nan=False)
    write_atomically(html_path, page_of(report).encode(errors="replace"))
    write_atomically(json_path, as_json.encode(errors="replace"))
    return report


def recommendations(experiments: Sequence[Experiment]) -> list[str]:
    failed = [each.name for each in experiments if each.name in ("card", "bandwidth") and each.verdict == "fails"]
    return [_ONE_MODEL.format(" and the ".join(failed))] if failed else []


def _judge_check(bench: Bench) -> JudgeCheck:
    """The card experiment has asked all of this already, and the journal has the answers."""
    with suppress(OutOfCallsError):
        return check_judge(bench)
    return JudgeCheck(None, False, "No calls were left to check it with, so it scored nothing.", [])

"""A whole run: its plan, its journal, the experiments in turn, the report, and clearing up."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from memory_platform.api.platform import Platform
from memory_platform.arguments import FilePath
from memory_platform.errors import ConflictError, ModelError, NotFoundError
from memory_platform.importers.api import OnProgress
from memory_platform.lab.bench import Bench, StepJournal, clear_away
from memory_platform.lab.cast import OutOfCallsError
from memory_platform.lab.plan import QUICK_CALLS, Plan, checked_plan
from memory_platform.lab.reporting import METRICS_VERSION, models_of, report_path, write_report
from memory_platform.schemas.lab import Experiment, LabReport

logger = logging.getLogger(__name__)

_DISCARD = "memory-platform lab --discard"
_GO_ON = f"The same command goes on from here. To give the run up instead: {_DISCARD}"


def run_lab(
    platform: Platform,
    experiments: Iterable[str] = (),
    *,
    persona: str | None = None,
    quick: bool = False,
    turns: int | None = None,
    seed: int = 0,
    language: str | None = None,
    settings: Mapping[str, Any] | None = None,
    control_model: str | None = None,
    report: FilePath | None = None,
    on_progress: OnProgress | None = None,
) -> LabReport:
    """Run these experiments, or all, on forks of `persona` or of a sample. The same call goes on after a stop.

    `turns` shortens those that need a language model, and `settings` change the forks alone. `report` is the HTML
    file to write; the JSON goes beside it.
    """
    name = persona and platform.persona(persona).name
    plan = checked_plan(experiments, name, quick, turns, seed, language, settings or {}, control_model)
    return run_plan(platform, plan, report_path(platform._installation.config, report), on_progress)


def discard_lab_runs(platform: Platform) -> int:
    """Delete the forks and journals of the runs that were stopped, and return how many runs there were."""
    paths = sorted(_folder(platform).glob("*.jsonl"))
    for path in paths:
        with _held(path):
            clear_away(platform, StepJournal(path))
    return len(paths)


def run_plan(platform: Platform, plan: Plan, html_path: Path, on_progress: OnProgress | None = None) -> LabReport:
    path = _folder(platform) / f"{_key(platform, plan)}.jsonl"
    with _held(path):
        journal = StepJournal(path)
        if "cleared" in journal:
            clear_away(platform, journal)
            journal = StepJournal(path)
        if len(journal):
            logger.info("Going on from step %s of a run that was stopped", f"{len(journal):,}")
        try:
            with closing(Bench(platform, plan, journal, on_progress)) as bench:
                # First, so that a model which can't be had is found out before hours are spent.
                models = models_of(bench)
                report = write_report(bench, [_run(bench, name) for name in plan.experiments], models, html_path)
        except ModelError as error:
            if not journal.calls and len(journal) <= 1:
                clear_away(platform, journal)
                raise
            raise ModelError(f"{error} {_GO_ON}") from error
        except KeyboardInterrupt:
            logger.warning("\n%s", _GO_ON)
            raise
        except NotFoundError as error:
            raise NotFoundError(f"A part of this run has been erased since it began. Start over: {_DISCARD}") from error
        clear_away(platform, journal)
    return report


def _run(bench: Bench, name: str) -> Experiment:
    module = import_module(f"{__package__}.experiments.{name.replace(' ', '_')}")
    try:
        experiment: Experiment = module.run(bench)
    except OutOfCallsError:
        reason = f"The {QUICK_CALLS} calls of a quick run were spent."
        return Experiment(name, "inconclusive", reason, "none", "not finished")
    return experiment


def _key(platform: Platform, plan: Plan) -> str:
    """The sizes are left out, so that a stopped run can be cut short or made longer."""
    config, parts = platform._installation.config, ("llm", "weather", "judge", "embedder")
    models = [getattr(config, f"{part}_{what}") for part in parts for what in ("url", "model")]
    persona = plan.persona and platform.persona(plan.persona).id
    asked = plan.experiments, plan.language, plan.quick, plan.seed, plan.control_model, sorted(plan.settings.items())
    return hashlib.sha256(repr((asked, persona, models, METRICS_VERSION)).encode()).hexdigest()[:16]


def _folder(platform: Platform) -> Path:
    return platform._installation.config.folder("lab")


@contextmanager
def _held(journal: Path) -> Iterator[None]:
    lock = FileLock(journal.with_name(f".{journal.stem}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ConflictError("That run of the lab is under way in another process. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        lock.release()

"""What correction does to simulated forecasters, and how quickly a track record imports, replays and wakes.

python -m benchmarks.forecast_scores [TRACK_RECORD.csv]
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

from benchmarks.forecasters import simulated_record
from benchmarks.scratch import benchmark_platform, command_for
from memory_platform import Platform
from memory_platform.faculties.forecasts.calibration import corrected_in_turn

FORECASTERS = {"overconfident": (2.5, 0), "optimistic": (1, 1), "timid": (0.4, 0), "calibrated": (1, 0)}
SEEDS, FORECASTS, LEFT_TO_LEARN = 200, 400, 200
MESSAGES, PENDING = 20_000, 50


def report_correction() -> None:
    print(f"Brier score on the last {FORECASTS - LEFT_TO_LEARN} of {FORECASTS} forecasts, over {SEEDS} seeds:")
    for name, (sharpness, bias) in FORECASTERS.items():
        stated, mended = [], []
        for seed in range(SEEDS):
            record = simulated_record(FORECASTS, seed, sharpness=sharpness, bias=bias)
            later = list(corrected_in_turn(record))[LEFT_TO_LEARN:]
            stated.append(fmean((each.probability - each.outcome) ** 2 for each, _ in later))
            mended.append(fmean((probability - each.outcome) ** 2 for each, probability in later))
        print(f"  {name}: {fmean(stated):.4f} as stated, {fmean(mended):.4f} corrected")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report_import(platform: Platform, path: Path) -> None:
    def command(*arguments: str) -> float:
        return seconds(lambda: subprocess.run(command_for(platform, *arguments), check=True, capture_output=True))

    platform.create_persona("record")
    baseline = command("forecast", "list", "-p", "record")
    first, again = (command("forecast", "import", str(path), "-p", "record") for _ in range(2))
    print(f"The command imports in {first:.1f} s, and again in {again:.1f} s; listing nothing takes {baseline:.1f} s.")
    persona = platform.persona("record")
    score = persona.forecasts.score()
    print(f"{score.summary} Corrected: {score.corrected_brier:.5f}; base rate: {score.base_rate_brier:.5f}.")
    print(f"Its {persona.head:,} events replay in {seconds(lambda: platform.replay('record')):.1f} s.")


def report_cost(platform: Platform) -> None:
    """The worst case, in which every message matches every pending forecast."""
    for pending in (0, PENDING):
        persona = platform.create_persona(f"{pending} pending")
        for number in range(pending):
            persona.forecasts.add(f"Parcel {number} will arrive.", 0.7, "2999-01-01", created="2020-01-01")
        persona.set("rings", False)
        persona.wake()
        persona.perceive_many({"text": f"Parcel {n} left the depot.", "at": "2021-01-01"} for n in range(MESSAGES))
        whole = seconds(lambda name=persona.name: platform.replay(name))
        own = seconds(lambda name=persona.name: platform.replay(name, projections=["forecasts"]))
        wake_ms = 1000 * median(seconds(persona.wake) for _ in range(20))
        print(
            f"{persona.name}, {MESSAGES:,} messages: replay {whole:.2f} s; of forecasts alone, with reading the log, "
            f"{own:.2f} s; wake {wake_ms:.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("track_record", type=Path, nargs="?")
    path = parser.parse_args().track_record
    report_correction()
    with benchmark_platform() as platform:
        if path:
            report_import(platform, path)
        report_cost(platform)


if __name__ == "__main__":
    main()

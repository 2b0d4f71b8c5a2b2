"""Faults under steady writes. Afterwards, whatever was acknowledged must be there once, with no repair by hand.

    python -m tests.faults [--faults 1000] [--minutes 35] [--at-once 1] [--seed 1] [--quick] [--keep FOLDER]

Each hundred faults get an installation of their own, which is checked while the next one suffers. The totals so far are
printed after each check. It needs Linux with user namespaces, and iproute2. The seed fixes the faults, but not when.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from memory_platform.models.embedder import local_embedder
from tests.faults.faults import FAULTS, SLOW_FAULTS
from tests.faults.rig import Rig
from tests.faults.suffering import Life, plan
from tests.support import outside
from tests.support.debian import debian_program

NAMESPACES = ("unshare", "--user", "--map-root-user", "--mount", "--net", "--pid", "--kill-child", "--mount-proc")
FAULTS_EACH = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=1_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no fault after this long, and check")
    parser.add_argument("--at-once", type=int, default=1, help="installations that suffer side by side")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--quick", action="store_true", help="leave out the kind that takes half a minute")
    parser.add_argument("--keep", type=Path, help="a new folder for the logs")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    deadline = time.time() + 60 * arguments.minutes
    if arguments.inside:
        live(arguments, deadline)
    # Nothing can be fetched from inside.
    local_embedder().embed(["Hello"])
    for program in (outside.OLDEST_POSTGRES, outside.REDIS):
        program.bin_folder()
    with tempfile.TemporaryDirectory() as scratch:
        totals = Totals()
        run_lives(arguments, (arguments.keep or Path(scratch)).absolute(), deadline, totals)
    print(json.dumps(totals.report(), indent=1))
    sys.exit(1 if totals.problems else 0)


def live(arguments, deadline):
    """Inside the namespaces. It prints one line when the faults are over, and then its report."""
    faults = FAULTS if arguments.quick else FAULTS | SLOW_FAULTS
    try:
        life = Life(Rig(arguments.inside))
        life.suffer(faults, plan(faults, arguments.faults, random.Random(arguments.seed)), arguments.seed, deadline)
        print(flush=True)
        print(json.dumps(life.report()), flush=True)
    except BaseException:
        traceback.print_exc()
    # Every other process in the namespaces ends with this one.
    os._exit(0)


def run_lives(arguments, folder, deadline, totals):
    environment = os.environ | {
        "PATH": f"{os.environ['PATH']}:{Path(debian_program('ip', 'iproute2')).parent}",
        "OPENBLAS_NUM_THREADS": "1",
    }
    room, threads = threading.Semaphore(arguments.at_once), []

    def run_one(number, count):
        (own := folder / str(number)).mkdir(parents=True)
        command = [*NAMESPACES, sys.executable, "-m", "tests.faults", "--inside", own, "--faults", str(count)]
        command += ["--seed", f"{arguments.seed}-{number}", "--minutes", str((deadline - time.time()) / 60)]
        command += ["--quick"] if arguments.quick else []
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as life:
            life.stdout.readline()
            room.release()
            report = life.stdout.readline()
        totals.add(number, json.loads(report) if report else {"problems": ["It broke off. See above."]})

    for number, first in enumerate(range(0, arguments.faults, FAULTS_EACH), start=1):
        room.acquire()
        if time.time() > deadline:
            break
        threads.append(threading.Thread(target=run_one, args=(number, min(FAULTS_EACH, arguments.faults - first))))
        threads[-1].start()
    for thread in threads:
        thread.join()


class Totals:
    def __init__(self):
        self.problems = []
        self._counts = defaultdict(Counter)
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def add(self, number, report):
        with self._lock:
            self.problems += [f"Installation {number}: {problem}" for problem in report.pop("problems")]
            self._counts["longest_recovery_s"] |= Counter(report.pop("longest_recovery_s", {}))
            for name, counts in report.items():
                self._counts[name].update(counts)
            print(
                f"CHECKED so far: {self._counts['faults'].total():,} faults, {len(self.problems)} problem(s). "
                + json.dumps(self.report()),
                file=sys.stderr,
            )

    def report(self):
        return {"problems": self.problems, "minutes": round((time.monotonic() - self._started) / 60, 1), **self._counts}


if __name__ == "__main__":
    main()

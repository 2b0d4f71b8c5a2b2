"""Faults under steady writes. Afterwards, whatever was acknowledged must be there once, with no repair by hand.

    python -m tests.faults [--faults 200] [--seed 1] [--quick] [--keep FOLDER]

It needs Linux with user namespaces, and iproute2. The seed fixes the faults and their order, not their timing.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import memory_platform
from memory_platform.models.embedder import local_embedder
from tests.faults.faults import FAULTS, SLOW_FAULTS, SURVIVED_MEANWHILE
from tests.faults.rig import Rig
from tests.faults.writers import Chatting, Forgetting, Importing, OverHttp
from tests.support import outside
from tests.support.debian import debian_program
from tests.support.waiting import eventually

PATIENCE_S = 240
NAMESPACES = ("unshare", "--user", "--map-root-user", "--mount", "--net", "--pid", "--kill-child", "--mount-proc")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="leave out the kind that takes half a minute")
    parser.add_argument("--keep", type=Path, help="a new folder for the logs")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        faults = FAULTS if arguments.quick else FAULTS | SLOW_FAULTS
        report = suffer(Rig(arguments.inside), faults, arguments.faults, random.Random(arguments.seed))
        print(json.dumps(report, indent=1), flush=True)
        os._exit(1 if report["problems"] else 0)
    # Nothing can be fetched from inside.
    local_embedder().embed(["Hello"])
    for program in (outside.OLDEST_POSTGRES, outside.REDIS):
        program.bin_folder()
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:{Path(debian_program('ip', 'iproute2')).parent}"}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        command = [*NAMESPACES, sys.executable, "-m", "tests.faults", *sys.argv[1:], "--inside", folder.absolute()]
        sys.exit(subprocess.run(command, env=environment).returncode)


def suffer(rig, faults, count, chance):
    platform = memory_platform.connect(**rig.settings)
    token = platform.tokens.create(requests_per_minute=1_000_000).token
    kinds = (OverHttp, OverHttp, Importing, Forgetting, Chatting)
    writers = [kind(platform.create_persona(f"{kind.__name__}-{n}"), token) for n, kind in enumerate(kinds)]
    for writer in writers:
        writer.persona.set("verifier", "relaxed")
        writer.start()
    wait_for_progress(writers)
    # Each round has every kind once.
    planned = [name for _ in range(count) for name in chance.sample(list(faults), len(faults))][:count]
    longest_s = dict.fromkeys(faults, 0.0)
    for number, name in enumerate(planned, start=1):
        with faults[name](rig, chance):
            time.sleep(chance.uniform(1, 4) if name in (*SURVIVED_MEANWHILE, "fill the disk") else 0)
            if name in SURVIVED_MEANWHILE:
                wait_for_progress([each for each in writers if not each.needs_the_model])
        longest_s[name] = max(longest_s[name], recovery_s := wait_for_progress(writers))
        print(f"{number} of {count}: {name}; every writer went on within {recovery_s:.1f} s", file=sys.stderr)
        time.sleep(chance.uniform(0, 1))
    for writer in writers:
        writer.stopping.set()
    for writer in writers:
        writer.join(PATIENCE_S)
    return {
        "problems": list(problems(platform, writers)),
        "faults": Counter(planned),
        "acknowledged": {writer.persona.name: writer.acknowledged for writer in writers},
        "events": sum(each.head for each in platform.personas()),
        "longest_recovery_s": {name: round(seconds, 1) for name, seconds in longest_s.items()},
        "postgres_starts": rig.postgres.starts,
    }


def wait_for_progress(writers):
    started, before = time.monotonic(), [writer.acknowledged for writer in writers]
    try:
        eventually(
            lambda: all(each.acknowledged > count for each, count in zip(writers, before, strict=True)), PATIENCE_S
        )
    except AssertionError:
        stuck = {
            each.persona.name: each.surprises[-1:]
            for each, count in zip(writers, before, strict=True)
            if each.acknowledged == count
        }
        raise AssertionError(f"These writers are stuck: {stuck}") from None
    return time.monotonic() - started


def problems(platform, writers):
    def has_recovered():
        # Unlike a read, this advances no projection: the workers must have done it.
        status = platform.status()
        return status.lag == 0 and min(status.workers, status.engines) >= 2

    try:
        eventually(has_recovered, PATIENCE_S)
    except AssertionError:
        yield f"It did not recover by itself: {platform.status().behind}"
    for writer in writers:
        if not writer.is_whole():
            yield f"What {writer.persona.name} was told is not what is stored."
        yield from (f"{writer.persona.name} got {surprise}" for surprise in set(writer.surprises))
    for result in (platform.verify(), platform.replay(check=True)):
        if not result.ok:
            yield str(result)
    if not platform.drill(platform.backup().path).personas:
        yield "A backup restores nothing."


if __name__ == "__main__":
    main()

"""Times one template's personas: making them, applying a change, and the jobs that go through them all.

    python -m benchmarks.templates [--personas 5000] [--rebuilds]

The baseline is one bare append to each persona, in the same run. Commands are timed whole, their start included.
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.scratch import benchmark_platform, command_for
from memory_platform import Platform
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.events import KeySpent

ANCHORS = [("name", "Odile"), *((type, f"A sentence on its {type}.") for type in ("role", "mission", "boundaries"))]
ANCHORS += [("values", f"Value number {number}.") for number in range(6)]


@contextmanager
def timed(name: str, personas: int) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    print(f"{name:<36}{seconds:8.3f} s {1000 * seconds / personas:7.3f} ms a persona", flush=True)


def make_and_apply(platform: Platform, count: int) -> None:
    templates, users = platform.templates, [f"user{number}@example.com" for number in range(count)]
    templates.create("baker", anchors=ANCHORS, axioms=["Be honest.", "Be brief."], settings={"temperature": 0.4})
    with timed("create", count):
        personas = [templates.persona("baker", user) for user in users]
    with timed("select", count):
        for user in users:
            templates.persona("baker", user)
    with timed("baseline: a bare append", count), platform._database.connection() as connection:
        for persona in personas:
            append_one(connection, persona.id, NewEvent(KeySpent()))
    templates.update(
        "baker",
        anchors=[("mission", "Help people bake.")],
        drop_anchors=["its mission"],
        axioms=["Be kind."],
        roles_on={"inferrer": False},
        settings={"temperature": 0.5},
    )
    for name, dry_run, changed in (
        ("apply --dry-run", True, count),
        ("apply", False, count),
        ("apply again", False, 0),
    ):
        with timed(name, count):
            rollout = templates.apply("baker", dry_run=dry_run)
        assert rollout.changed == changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--personas", type=int, default=5_000)
    parser.add_argument("--rebuilds", action="store_true", help="also time what folds every log, which is slower")
    arguments = parser.parse_args()
    count = arguments.personas
    with benchmark_platform() as platform:
        make_and_apply(platform, count)
        if arguments.rebuilds:
            with timed("project", count):
                for persona in platform.personas():
                    platform._installation.runtime.advance(persona.id)
        backups = str(platform._installation.config.folder("backups"))
        rebuilds = {"replay --check": ["replay", "--check"], "restore": ["restore", backups, "--yes"]}
        for name, line in {
            "status": ["status"],
            "persona list": ["persona", "list"],
            "verify, and sign": ["verify"],
            "verify": ["verify"],
            "backup": ["backup"],
            "backup, unchanged": ["backup"],
            "delete one persona": ["persona", "delete", platform.personas()[0].name, "--yes"],
            **(rebuilds if arguments.rebuilds else {}),
        }.items():
            with timed(name, count):
                subprocess.run(command_for(platform, *line), stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()

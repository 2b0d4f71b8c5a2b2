"""Replaying. Projectors don't depend on each other, so a long log's are shared out among processes."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from uuid import UUID

from memory_platform.config import as_environment, usable_cores
from memory_platform.errors import NotFoundError, ServiceError
from memory_platform.installation import Installation
from memory_platform.log import personas
from memory_platform.projection.folding import Failure, rebuild
from memory_platform.projection.kinds import Projector
from memory_platform.projection.replay import compare
from memory_platform.schemas.audit import Difference, Problem, Replay
from memory_platform.schemas.results import PersonaSummary

# Below this, starting another process costs more than it saves.
_SHARED_FROM_EVENTS = 20_000
_USUAL_JOBS = 3
# Short logs are checked together, up to about this many events.
_GROUP_EVENTS = 2_000


def replay(
    installation: Installation, persona: UUID | None, names: Iterable[str], *, check: bool, jobs: int | None
) -> Replay:
    known = {projector.name: projector for projector in installation.runtime.projectors}
    wanted = set(names) or set(known)
    for name in wanted.difference(known):
        raise NotFoundError(f'No projection named "{name}". They are: {", ".join(known)}.')
    with installation.database.connection() as connection:
        summaries = personas.summaries(connection, persona)
    if jobs is None:
        is_long = sum(summary.head for summary in summaries) >= _SHARED_FROM_EVENTS
        jobs = min(_USUAL_JOBS, usable_cores()) if is_long else 1
    own, *others = _shares([projector for name, projector in known.items() if name in wanted], jobs)
    options = [*(["--check"] if check else []), *(f"--persona={each.name}" for each in summaries if persona)]
    with ExitStack() as running:
        children = [running.enter_context(_start(installation, share, options)) for share in others]
        for child in children:
            running.callback(child.kill)
        parts = [_replay_here(installation, summaries, own, check=check), *map(_result_of, children)]
    return Replay(
        all(part.ok for part in parts),
        parts[0].personas,
        parts[0].events,
        sum(part.differing_rows for part in parts),
        [each for part in parts for each in part.differences],
        [each for part in parts for each in part.problems],
    )


def _shares(projectors: Sequence[Projector], jobs: int) -> list[list[Projector]]:
    shares: list[list[Projector]] = [[] for _ in range(min(jobs, len(projectors)))]
    for projector in sorted(projectors, key=lambda each: -each.effort):
        min(shares, key=lambda share: sum(each.effort for each in share)).append(projector)
    return shares


def _replay_here(
    installation: Installation, summaries: Sequence[PersonaSummary], projectors: Sequence[Projector], *, check: bool
) -> Replay:
    differences, problems, differing_rows = [], [], 0
    for group in _groups(summaries):
        ids = [summary.id for summary in group]
        compared = {each.name: compare(installation.database, ids, each) for each in projectors if check}
        for summary in group:
            failures: dict[str, Failure] = {}
            for name, by_persona in compared.items():
                tables, failure = by_persona[summary.id]
                failures |= {name: failure} if failure else {}
                differing_rows += sum(table.rows for table in tables)
                differences += [
                    Difference(summary.name, table.table, *each) for table in tables for each in table.samples
                ]
            if not check:
                with installation.database.transaction() as connection:
                    failures = rebuild(connection, summary.id, *projectors)
            problems += [
                Problem(summary.name, seq, f'"{name}" fails on it: {error}.') for name, (seq, error) in failures.items()
            ]
    events = sum(summary.head for summary in summaries)
    return Replay(not (differing_rows or problems), len(summaries), events, differing_rows, differences, problems)


def _groups(summaries: Sequence[PersonaSummary]) -> Iterator[Sequence[PersonaSummary]]:
    start = events = 0
    for end, summary in enumerate(summaries, start=1):
        events += summary.head
        if events >= _GROUP_EVENTS or end == len(summaries):
            yield summaries[start:end]
            start, events = end, 0


def _start(installation: Installation, projectors: Sequence[Projector], options: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "memory_platform", "replay", "--json", "--jobs=1", *options]
    return subprocess.Popen(
        [*command, *(f"--projection={projector.name}" for projector in projectors)],
        env=os.environ | as_environment(installation.config),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _result_of(child: subprocess.Popen[bytes]) -> Replay:
    printed, _ = child.communicate()
    result = json.loads(printed if printed.endswith(b"\n") else f'{{"error": "Its status was {child.returncode}."}}')
    if "error" in result:
        raise ServiceError(f"One process of the replay failed. {result['error']} Run it again, or with --jobs 1.")
    differences = [Difference(**each) for each in result["differences"]]
    return Replay(**result | {"differences": differences, "problems": [Problem(**each) for each in result["problems"]]})

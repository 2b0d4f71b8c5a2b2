"""Starting, stopping and watching an installation."""

import os
import sys
import time
from uuid import UUID

from memory_platform import arguments
from memory_platform.access.listening import is_listening, listen
from memory_platform.audit.alarms import known_damage
from memory_platform.config import Config, as_environment
from memory_platform.errors import ConflictError, MemoryPlatformError, NotFoundError
from memory_platform.faculties.engine.leases import live_engines
from memory_platform.installation import Installation
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.upkeep import latest_outcomes
from memory_platform.models.usage import read_use
from memory_platform.projection import spending
from memory_platform.projection.presence import live_workers
from memory_platform.schemas.audit import Problem
from memory_platform.schemas.events import ProjectionSkipped
from memory_platform.schemas.results import Progress, Status
from memory_platform.services.daemon import Daemon
from memory_platform.services.database import one_row
from memory_platform.services.model_server import GUEST, WEATHER, running_model, stop_model_server
from memory_platform.services.postgres import EmbeddedPostgres

MAX_WORKERS = 64
_START_TIMEOUT_S = 60
_MOST_BEHIND_SHOWN = 20


def status(installation: Installation) -> Status:
    url, damage = installation.database.url, find_damage(installation)
    with installation.database.connection() as connection:
        count, lag, failed, unexamined = one_row(
            connection,
            """
            SELECT
                (SELECT count(*) FROM memory.personas),
                (SELECT coalesce(sum(lag), 0)::bigint
                 FROM (SELECT max(lag) AS lag FROM memory.projection_status GROUP BY persona) slowest),
                (SELECT count(*) FROM projection.attempt WHERE error IS NOT NULL),
                (SELECT count(*) FROM projection.unexamined WHERE generation <= 1)
            """,
        )
        behind = connection.execute(
            """
            SELECT persona, projection, seq, head, halted, failed_seq, error FROM memory.projection_status
            WHERE lag > 0 ORDER BY halted DESC, lag DESC, persona, projection LIMIT %s
            """,
            [_MOST_BEHIND_SHOWN],
        )
        return Status(
            database_url=url,
            home=str(installation.config.home),
            personas=count,
            lag=lag,
            workers=live_workers(connection),
            engines=live_engines(connection),
            model=running_model(installation.config),
            behind=[Progress(*row) for row in behind],
            failed_derivations=failed,
            upkeep=latest_outcomes(connection),
            schedule=installation.config.schedule,
            model_use=read_use(connection, only_today=True),
            damage=damage,
            unexamined=unexamined,
            background_calls=spending.spent(connection),
            background_calls_per_day=installation.config.background_calls_per_day,
        )


def find_damage(installation: Installation) -> list[Problem]:
    try:
        return known_damage(installation.database, installation.audit_store)
    except (MemoryPlatformError, OSError) as error:
        # The rest of the status is wanted most when something fails.
        return [Problem("the audit store", 0, str(error))]


def up(installation: Installation, workers: int, host: str, port: int | None) -> bool:
    arguments.whole_number(workers, "number of workers", 1, MAX_WORKERS)
    supervisor = Daemon(installation.config, "workers")
    with supervisor.controlling(), installation.database.connection() as connection:
        if supervisor.is_running():
            if port and not is_listening(host, port):
                raise ConflictError("It is up already, with no server there. First run: memory-platform down")
            return False
        if port:
            listen(connection, host, port).close()
        [started] = one_row(connection, "SELECT now()")
        command = [sys.executable, "-P", "-m", "memory_platform", "up", "--foreground", "--workers", str(workers)]
        command += ["--host", host, "--port", str(port)] if port else []
        supervisor.start(command, env=os.environ | as_environment(installation.config))
        query = "SELECT FROM projection.worker WHERE seen_at > %s"
        supervisor.wait_until(lambda: connection.execute(query, [started]).rowcount >= workers, _START_TIMEOUT_S)
        if port:
            supervisor.wait_until(lambda: is_listening(host, port), _START_TIMEOUT_S)
        return True


def down(config: Config) -> list[str]:
    """The server and the workers go first, or they would start the database again."""
    stopped = {
        "server": Daemon(config, "server").stop(),
        "workers": Daemon(config, "workers").stop(),
        "language model": stop_model_server(config),
        "weather model": stop_model_server(config, WEATHER),
        "guest model": stop_model_server(config, GUEST),
        "database": EmbeddedPostgres(config).stop(),
    }
    return [name for name, was_running in stopped.items() if was_running]


def freshen_views(installation: Installation) -> None:
    """Advance whatever the views lag in, for as long as a read may wait."""
    with installation.database.connection() as connection:
        lagging = connection.execute(
            "SELECT persona FROM projection.progress WHERE seq < head AND NOT is_cache AND NOT halted "
            "GROUP BY persona ORDER BY max(head - seq)"
        ).fetchall()
    if lagging:
        from memory_platform.projection.runtime import READ_WAIT_S

        runtime = installation.runtime
        deadline = time.monotonic() + READ_WAIT_S
        for (persona,) in lagging:
            if (left_s := deadline - time.monotonic()) > 0:
                runtime.advance(persona, runtime.projectors, within_s=left_s)


def resume(installation: Installation, persona: UUID) -> None:
    from memory_platform.projection import checkpoints

    with installation.database.connection() as connection:
        checkpoints.resume(connection, persona)


def skip(installation: Installation, persona: UUID, projection: str, reason: str | None) -> int:
    from memory_platform.projection import checkpoints

    with installation.database.transaction() as connection:
        checkpoint = checkpoints.read_with_head(connection, persona)[1].get(projection)
        if checkpoint is None or not checkpoint.halted or checkpoint.failed_seq is None:
            raise NotFoundError(f'No projection "{projection}" is halted. See which are with: memory-platform status')
        body = ProjectionSkipped(
            projection=projection, seq=checkpoint.failed_seq, reason=arguments.reason_given(reason)
        )
        append_one(connection, persona, NewEvent(body))
        checkpoints.resume(connection, persona)
        return checkpoint.failed_seq

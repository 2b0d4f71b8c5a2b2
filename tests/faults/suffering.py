"""One installation's life: writers, faults, and then the checks."""

import random
import re
import sys
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import memory_platform
from memory_platform.config import load_config
from memory_platform.erasure import scrubbing
from memory_platform.services.database import Database
from tests.faults.rig import cpu_s
from tests.faults.writers import SECRETS_BEGIN, Chatting, Forgetting, Importing, OverHttp, Telling
from tests.support.files import files_holding
from tests.support.tables import tables_holding
from tests.support.waiting import eventually

PATIENCE_S = 240
# A lane gets no further ahead of the slowest than this many faults, so that the kinds stay mixed.
_LEAD = 30


def plan(faults, count, chance):
    """Every kind occurs before any is drawn by its share."""
    hundred = [name for name, kind in faults.items() for _ in range(kind.in_a_hundred - 1)]
    planned = []
    while len(planned) < count:
        chosen = [*faults, *chance.sample(hundred, len(hundred))][: count - len(planned)]
        planned += chance.sample(chosen, len(chosen))
    return planned


class Life:
    def __init__(self, rig):
        self._rig = rig
        self._platform = platform = memory_platform.connect(**rig.settings)
        token = platform.tokens.create(requests_per_minute=1_000_000).token
        kinds = (OverHttp, OverHttp, Importing, Chatting, Telling, Forgetting)
        self._writers = [kind(rig, platform, f"{kind.__name__}-{n}", token) for n, kind in enumerate(kinds)]
        *self._steady, self._eraser = self._writers
        self._struck, self._aimed, self._longest_s = Counter(), Counter(), Counter()
        self._orphans = 0

    def suffer(self, faults, planned, seed, deadline):
        """No fault begins after the deadline."""
        self._rig.start_the_product()
        for writer in self._writers:
            writer.start()
        self._say("started")
        wait_for_progress(self._steady)
        self._say("every writer is writing")
        left, changed = set(range(len(planned))), threading.Condition()

        def run_lane(lane):
            for number, name in enumerate(planned):
                if faults[name].lane != lane:
                    continue
                with changed:
                    changed.wait_for(lambda: number < min(left) + _LEAD)  # noqa: B023
                if time.time() < deadline:
                    self._strike(name, faults[name], random.Random(f"{seed} {number}"))
                with changed:
                    left.remove(number)
                    changed.notify_all()

        lanes = {kind.lane for kind in faults.values()}
        pool = ThreadPoolExecutor(len(lanes))
        done, _ = wait([pool.submit(run_lane, lane) for lane in lanes], return_when=FIRST_EXCEPTION)
        for lane in done:
            lane.result()

    def _strike(self, name, kind, chance):
        started = time.monotonic()
        with kind.strike(self._rig, self._writers, chance) as is_aimed:
            struck_s, meanwhile_s = time.monotonic() - started, 0
            self._struck[name] += 1
            self._aimed[name] += is_aimed
            time.sleep(chance.uniform(1, 3) if kind.lasts else 0)
            if kind.is_survived:
                meanwhile_s = wait_for_progress([each for each in self._steady if not each.needs_the_model])
        recovery_s = max(meanwhile_s, wait_for_progress(self._steady))
        self._longest_s[name] = max(self._longest_s[name], round(recovery_s, 1))
        self._say(f"{name}, after {struck_s:.1f} s; every writer went on within {recovery_s:.1f} s")

    def _say(self, text):
        print(f"{time.strftime('%X')}, {cpu_s()} s of CPU, {self._struck.total()} faults: {text}", file=sys.stderr)

    def report(self):
        for writer in self._writers:
            writer.stopping.set()
        self._eraser.is_wanted.set()
        for writer in self._writers:
            writer.join(PATIENCE_S)
        self._say("the writers have stopped")
        problems = [*self._recovery_problems(), *self._loss_problems(), *self._erasure_problems()]
        with self._platform._database.connection() as connection:
            [(events, consolidations, facts, facts_erased)] = connection.execute(
                """
                SELECT count(*), count(*) FILTER (WHERE type = 'fact.consolidated'),
                    count(*) FILTER (WHERE type = 'fact.added'),
                    count(*) FILTER (WHERE type = 'fact.added' AND b.seq IS NULL)
                FROM log.event LEFT JOIN log.body b USING (persona, seq)
                """
            )
        return {
            "problems": problems,
            "faults": self._struck,
            "on_a_write_in_flight": self._aimed,
            "acknowledged": {writer.name: writer.acknowledged for writer in self._writers},
            "work": {
                "events": events,
                "consolidations": consolidations,
                "facts": facts,
                "facts_erased": facts_erased,
                "erasures": self._eraser.erased,
                "erasures_that_cleared_the_files": self._eraser.cleared,
                "backups": len(self._platform.backups()),
                "postgres_starts": self._rig.postgres.starts,
                "orphaned_files_with_erased_text": self._orphans,
                "cpu_s": cpu_s(),
            },
            "longest_recovery_s": self._longest_s,
        }

    def _recovery_problems(self):
        def undone():
            # Unlike a read, this advances no projection: the workers must have done it.
            status = self._platform.status()
            with self._platform._database.connection() as connection:
                [(unexamined,)] = connection.execute(
                    "SELECT count(*) FROM projection.unexamined WHERE at < now() - interval '1 day'"
                )
                waiting = {"lag": status.lag, "unexamined": unexamined, "clearing": scrubbing.is_due(connection)}
            waiting["processes"] = min(status.workers, status.engines) < 2
            waiting["writers"] = [each.name for each in self._writers if each.is_alive()]
            return {what: amount for what, amount in waiting.items() if amount}

        deadline = time.monotonic() + PATIENCE_S
        while (left := undone()) and time.monotonic() < deadline:
            time.sleep(1)
        if left:
            yield f"It did not recover by itself: {left}"
        self._say("checking")

    def _loss_problems(self):
        for writer in self._writers:
            yield from writer.problems()
        for result in (self._platform.verify(), self._platform.replay(check=True)):
            if not result.ok:
                yield str(result)
        if not self._platform.drill(self._platform.backup().path).personas:
            yield "A backup restores nothing."

    def _erasure_problems(self):
        """Every secret has been erased by now."""
        rig = self._rig
        database = Database(load_config(**rig.settings | {"database_url": rig.superuser_url}))
        if tables := tables_holding(database, SECRETS_BEGIN):
            yield f"Erased text is in the tables {tables}"
        for folder in (rig.settings["home"], rig.logs):
            if files := files_holding(folder, SECRETS_BEGIN):
                yield f"Erased text is in {folder.name}: {files}"
        with database.connection() as connection:
            known = {str(node) for (node,) in connection.execute("SELECT pg_relation_filenode(oid) FROM pg_class")}
        for file in files_holding(rig.data / "base", SECRETS_BEGIN):
            if re.split("[/._]", file)[1] in known:
                yield f"Erased text is in Postgres' file {file}"
            else:
                # On an outside server they are beyond reach, as receipts say.
                self._orphans += 1


def wait_for_progress(writers):
    started, before = time.monotonic(), {writer: writer.acknowledged for writer in writers}

    def stuck():
        return {each.name: each.surprises[-1:] for each, count in before.items() if each.acknowledged == count}

    try:
        eventually(lambda: not stuck(), PATIENCE_S)
    except AssertionError:
        raise AssertionError(f"These writers are stuck: {stuck()}") from None
    return time.monotonic() - started

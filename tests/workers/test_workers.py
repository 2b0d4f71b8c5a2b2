import itertools
import os
import random
import signal
import subprocess
import sys
from datetime import timedelta

import psycopg
from dramatiq.brokers.stub import StubBroker

from memory_platform.log.activity import LONG_AGO, Activity
from memory_platform.log.append import NewEvent, append_one
from memory_platform.schemas.events import SupplementGiven
from memory_platform.services.daemon import Daemon
from memory_platform.workers import actors, notices
from tests.support.command_line import CommandLine
from tests.support.tables import projected_rows
from tests.support.waiting import eventually

WRITERS = 8
MESSAGES_EACH = 60

WRITER = f"""
import sys, time, memory_platform
with memory_platform.connect() as platform:
    mira = platform.persona("mira")
    for number in range({MESSAGES_EACH}):
        text = f"writer {{sys.argv[1]}} says {{number}}"
        print(mira.perceive(text).seq, text, flush=True)
        time.sleep(0.15)
"""


def count(platform, query):
    with psycopg.connect(platform.status().database_url) as connection:
        return connection.execute(f"SELECT count(*) FROM {query}").fetchone()[0]


def test_eight_writers_lose_nothing_while_workers_are_killed(own_platform):
    cli, chance = CommandLine.of(own_platform), random.Random(8)
    mira = own_platform.create_persona("mira")
    # So that the writers' events are the only ones.
    for faculty in ("emotion", "thoughts"):
        mira.set(faculty, False)
    workers = [cli.start("worker") for _ in range(2)]
    try:
        eventually(lambda: own_platform.status().workers == 2)
        writers = [
            subprocess.Popen(
                [sys.executable, "-c", WRITER, str(n)], env=cli.environment, stdout=subprocess.PIPE, text=True
            )
            for n in range(WRITERS)
        ]
        kills = 0
        while any(writer.poll() is None for writer in writers):
            # Each kill waits for progress, so that it strikes workers that are at work.
            goal = count(own_platform, "projection.message") + chance.randint(1, 40)
            eventually(lambda goal=goal: count(own_platform, "projection.message") >= min(goal, mira.head - 3))
            if mira.head > 1 + 30 * kills:
                victim = workers.pop(chance.randrange(2))
                victim.kill()
                victim.wait()
                workers.append(cli.start("worker"))
                kills += 1
        acknowledged = [line.split(" ", 1) for writer in writers for line in writer.stdout.read().splitlines()]
        eventually(lambda: own_platform.status().lag == 0)
    finally:
        for worker in workers:
            worker.kill()

    total = WRITERS * MESSAGES_EACH
    assert kills >= 2
    assert sorted(int(seq) for seq, _ in acknowledged) == list(range(4, total + 4))
    assert {event.seq: event.body["text"] for event in mira.log(types=["message"])} == {
        int(s): text for s, text in acknowledged
    }
    assert count(own_platform, "projection.embedding") == total

    by_workers = projected_rows(own_platform, mira)
    assert own_platform.replay().ok
    assert by_workers == projected_rows(own_platform, mira)
    assert len(by_workers["message"]) == total


def test_up_keeps_the_views_fresh_and_replaces_a_dead_worker_and_engine(own_platform):
    cli = CommandLine.of(own_platform)
    mira = own_platform.create_persona("mira")
    assert (cli.json("up"), cli.json("up")) == ({"started": True}, {"started": False})
    mira.perceive("a confidential remark")
    eventually(lambda: count(own_platform, "memory.messages") == 1)

    supervisor = Daemon(own_platform._installation.config, "workers")
    worker, engine = subprocess.check_output(["pgrep", "-P", str(supervisor.pid())]).split()
    eventually(lambda: own_platform.status().lag == 0 and count(own_platform, "memory.engine_states"))
    for process in (worker, engine):
        os.kill(int(process), signal.SIGKILL)
    seq = mira.perceive("another").seq
    eventually(lambda: count(own_platform, "memory.messages") == 2 and mira.log(types=["engine.fed"], after=seq))

    assert cli.json("down") == {"stopped": ["workers"]}
    assert "confidential" not in supervisor.log_path.read_text()


def test_up_with_an_unknown_broker_says_so(own_platform):
    failed = CommandLine.of(own_platform).run("--broker-url", "amqp://nowhere", "up", status=1)
    assert "must start with redis://" in failed.stderr


def test_a_hung_model_holds_up_no_work_that_can_do_without_it(installations, llm):
    platform = installations(llm_url=llm.url)
    for name in ("ana", "ben", "cai"):
        llm.hang()
        platform.create_persona(name).perceive("I work as a baker.", live=True, at="2025-01-01")
    platform.up()
    eventually(lambda: len(llm.requests) >= 2)

    seq = platform.create_persona("dee").perceive("What a wonderful day!").seq

    with platform._database.connection() as connection:
        query = "SELECT FROM memory.emotions WHERE persona = 'dee' AND seq = %s"
        eventually(lambda: connection.execute(query, [seq]).rowcount)
    assert len(llm.requests) == 2


def test_a_reader_of_activity_passes_over_silent_streams_but_not_over_a_write_that_commits_late(own_platform):
    mira, activity = own_platform.create_persona("mira"), Activity()
    database = own_platform._database

    def read():
        moment = activity.begin(connection)
        found = notices.with_news(connection, "trial", activity.since)
        # As if each read came an hour after the last.
        activity.has_read(moment._replace(at=moment.at + timedelta(hours=next(hours))))
        return list(found)

    hours = itertools.count()
    with database.connection() as connection:
        with database.transaction() as late:
            append_one(late, mira.id, NewEvent(SupplementGiven(text="Held back.")))
            own_platform.create_persona("other").delete()
            assert [read(), read(), read()] == [[mira.id]] * 3
        assert read() == [mira.id]
        eventually(lambda: not read())


def test_one_job_does_all_that_talk_needs_and_the_next_is_planned_for_when_the_scene_ends(installations, llm):
    platform = installations(llm_url=llm.url)
    mira = platform.create_persona("mira")
    mira.perceive("I work as a baker.", live=True)
    project = actors.Actors(platform._installation, StubBroker())._actors[actors.PROJECTING]
    with platform._database.connection() as connection:
        notices.note_news(connection, actors.PROJECTING, [mira.id])
        assert notices.claim_due(connection, actors.PROJECTING, most=1) == [mira.id]
        project(str(mira.id))

        assert count(platform, "memory.emotions") == 1
        assert not notices.with_news(connection, actors.PROJECTING, LONG_AGO)
        assert not notices.due_queues(connection)
        query = "SELECT repeat_at - now() FROM projection.notice WHERE queue = %s"
        [(wait,)] = connection.execute(query, [actors.ASKING])
        assert timedelta(minutes=20) < wait <= timedelta(minutes=mira.settings()["scene_quiet_minutes"])

        # Work that comes up while a message is under way isn't lost when that is settled.
        for _ in range(2):
            notices.wake(connection, {(mira.id, actors.ASKING): 0})
            notices.claim_due(connection, actors.ASKING, most=1)
        notices.settle(connection, actors.ASKING, mira.id, None)
        assert notices.due_queues(connection) == [actors.ASKING]

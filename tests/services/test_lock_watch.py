"""One persona that is locked holds up no other."""

import math
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import dramatiq.brokers.stub
import psycopg
import pytest

import memory_platform
from memory_platform import BusyError
from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.services import lock_watch, shares
from memory_platform.turn import pipeline
from memory_platform.turn.limiter import Limiter
from memory_platform.workers import actors
from memory_platform.workers.engine import Ticker
from tests.support.locks import app_url, blocked_connections, holding, is_held_up, said_to, working_on
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def limit(monkeypatch):
    """Sets one of the watch's limits. Unless a test says otherwise, apps get no time at all."""
    monkeypatch.setattr(lock_watch, "APP_LOCK_WAIT_S", 0)
    monkeypatch.setattr(lock_watch, "_HELD_UP_S", 0)
    return lambda name, seconds: monkeypatch.setattr(lock_watch, name, seconds)


@pytest.fixture
def other(platform, persona):
    return platform.create_persona(f"{persona.name}-other")


def test_writers_behind_an_app_take_few_connections_and_are_then_refused(platform, persona, other, limit):
    limit("APP_LOCK_WAIT_S", math.inf)
    persona.perceive("The kettle is copper.")
    with ThreadPoolExecutor(40) as pool, holding(platform, persona) as app:
        writes = [pool.submit(persona.perceive, f"Note {number}") for number in range(40)]
        eventually(lambda: blocked_connections(platform) == 8 and is_held_up(persona))

        other.perceive("The gate is green.")
        assert [memory.text for memory in other.recall("gate")] == ["The gate is green."]
        assert [memory.text for memory in persona.recall("kettle")] == ["The kettle is copper."]
        assert blocked_connections(platform) == 8

        limit("APP_LOCK_WAIT_S", 0)
        for write in writes:
            with pytest.raises(BusyError, match=rf'"{app.info.user}".*pg_terminate_backend\({app.info.backend_pid}\)'):
                write.result()
        app.commit()

    persona.perceive("It is free again.")
    assert said_to(persona) == ["The kettle is copper.", "The parcel is packed.", "It is free again."]


def test_writers_wait_for_the_platforms_own_work_even_with_an_app_in_the_queue(platform, persona, limit):
    with psycopg.connect(app_url(platform, persona), autocommit=True) as app, ThreadPoolExecutor(41) as pool:
        with working_on(persona):
            writes = [pool.submit(app.execute, "SELECT memory.perceive(%s, 'From the app')", [persona.name])]
            eventually(lambda: blocked_connections(platform) == 1)
            writes += [pool.submit(persona.perceive, f"Note {number}") for number in range(40)]
            eventually(lambda: blocked_connections(platform) == 9 and is_held_up(persona))
            # From here on the app itself has the lock for a moment.
            limit("APP_LOCK_WAIT_S", math.inf)
        for write in writes:
            write.result()

    assert sorted(said_to(persona)) == sorted(["From the app", *(f"Note {number}" for number in range(40))])


def test_a_persona_that_an_app_holds_can_still_be_read(platform, persona):
    persona.perceive("I planted a fig tree.", speaker="Ana")
    with holding(platform, persona):
        assert "not summarised yet" in persona.wake().notes[0]
        assert "fig tree" in persona.context("What did I plant?", speaker="Ana").prompt
        assert [each.text for each in persona.thoughts.list()] == []

    assert "fig tree" in persona.wake().text


def test_requests_past_the_number_that_may_wait_are_refused(persona, monkeypatch):
    monkeypatch.setattr(shares, "MAX_HELD_UP_REQUESTS", 3)
    with ThreadPoolExecutor(15) as pool, working_on(persona):
        writes = [pool.submit(persona.perceive, f"Note {number}") for number in range(15)]
        eventually(lambda: sum(write.done() for write in writes) == 4)

    assert [type(write.exception()) for write in writes].count(BusyError) == 4
    assert len(said_to(persona)) == 11


def test_a_process_of_ours_that_has_frozen_is_not_waited_for(persona, limit):
    limit("SILENT_HOLDER_S", 0.2)
    with working_on(persona), pytest.raises(BusyError, match="has been silent"):
        persona.perceive("Anyone there?")


def test_an_old_transaction_in_the_way_is_ended_but_not_for_background_work(platform, persona, limit):
    limit("APP_BLOCKING_TRANSACTION_S", 0)
    with holding(platform, persona) as app:
        with lock_watch.waiting_at_most(60), pytest.raises(BusyError):
            persona.perceive("From the background.")
        assert app.execute("SELECT 1").fetchone() == (1,)

        persona.perceive("From a user.")
        with pytest.raises(psycopg.OperationalError):
            app.commit()

    assert said_to(persona) == ["From a user."]


def test_an_erasure_that_cannot_lock_its_persona_lets_other_erasures_pass(platform, persona, other, limit):
    limit("APP_LOCK_WAIT_S", math.inf)
    first, second = persona.perceive("My safe opens with 7741.").seq, other.perceive("Mine opens with 9902.").seq
    with ThreadPoolExecutor() as pool, holding(platform, persona):
        stuck = pool.submit(persona.forget, first)
        eventually(lambda: blocked_connections(platform) == 1)
        behind_it = pool.submit(other.forget, second)
        eventually(lambda: blocked_connections(platform) == 2)
        limit("APP_LOCK_WAIT_S", 0)

        assert (type(stuck.exception()), behind_it.result().erased) == (BusyError, 1)

    assert said_to(persona) == ["My safe opens with 7741."]
    assert persona.forget(first).erased == 1


def test_a_restore_does_not_stop_every_persona_while_it_waits_for_an_app(own_platform):
    mira, noor = own_platform.create_persona("mira"), own_platform.create_persona("noor")
    backup = own_platform.backup()
    noor.perceive("After the backup.")
    with holding(own_platform, mira):
        with pytest.raises(BusyError, match="SQL login"):
            own_platform.restore(backup.path)
        noor.perceive("After the refusal.")

    assert said_to(noor) == ["After the backup.", "After the refusal."]


def test_a_waiting_turn_leaves_its_seat_and_its_place_to_others(home, persona, other, llm, monkeypatch):
    monkeypatch.setattr(pipeline, "LIMITER", Limiter(at_once=1, longest_s=600))
    llm.default_reply = "Good morning."
    with memory_platform.connect(home, llm_url=llm.url, llm_concurrency=1) as platform, ThreadPoolExecutor() as pool:
        locked, free = platform.persona(persona.name), platform.persona(other.name)
        seats = platform._installation.language_model._seats
        with working_on(locked):
            waiting = pool.submit(locked.chat, "Morning!")
            eventually(lambda: is_held_up(locked))
            assert free.chat("Morning!").reply == "Good morning."
            # It must queue for the model again, behind this.
            seat = seats.live(None)
            seat.__enter__()
        with platform._database.connection() as connection:
            eventually(lambda: connection.execute("SELECT FROM projection.seat").rowcount == 2)
        assert len(llm.requests) == 1
        seat.__exit__(None, None, None)

        assert waiting.result().reply == "Good morning."


def test_the_workers_and_the_engine_pass_over_a_locked_persona(own_platform, monkeypatch, caplog):
    monkeypatch.setitem(actors._LOCK_WAIT_S, actors.DERIVING, 0)
    locked, free = own_platform.create_persona("locked"), own_platform.create_persona("free")
    for persona in (locked, free):
        persona.perceive("I repainted the hallway.", at="2024-05-01")
    derive = actors.Actors(own_platform._installation, dramatiq.brokers.stub.StubBroker())._actors[actors.DERIVING]
    (ticker := Ticker(advancer_of(own_platform._installation))).renew()

    with working_on(locked):
        for persona in (locked, free):
            derive(str(persona.id))
        while ticker.work():
            pass

    assert locked.head == 2
    assert free.log(types=["scene"]) and free.log(types=["engine"])  # noqa: PT018
    assert [record.message for record in caplog.records if record.levelname in ("WARNING", "ERROR")] == []


def test_a_rollout_reaches_the_personas_that_are_not_locked(platform):
    template = platform.templates.create(f"guide-{uuid4().hex[:8]}").name
    members = [platform.templates.persona(template, user) for user in ("ada", "bo", "cy")]
    platform.templates.update(template, settings={"temperature": 0.25})

    with holding(platform, members[0]), pytest.raises(BusyError, match=f'all but 1 .*"{members[0].name}"'):
        platform.templates.apply(template)

    assert [each.settings()["temperature"] for each in members] == [0.75, 0.25, 0.25]
    assert platform.templates.apply(template).changed == 1

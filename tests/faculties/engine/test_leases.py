import signal
from datetime import UTC, datetime, timedelta

import pytest

from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.faculties.engine.leases import SILENCE_S
from memory_platform.workers.engine import Ticker
from tests.support.command_line import CommandLine
from tests.support.waiting import eventually


@pytest.fixture
def personas(own_platform):
    personas = [own_platform.create_persona(f"mira {number}") for number in range(4)]
    for persona in personas:
        for text in ("I planted tomatoes by the fence.", "I started cello lessons.", "My sister moved to Oslo."):
            persona.perceive(text)
    return personas


def ticker_for(platform):
    ticker = Ticker(advancer_of(platform._installation))
    ticker.renew()
    return ticker


def work(ticker, **later):
    now = datetime.now(UTC) + timedelta(**later)
    while ticker.work(now):
        pass


def rows(platform, query):
    with platform._database.connection() as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


def shares(platform):
    return dict(rows(platform, "SELECT engine, count(*) FROM projection.lease GROUP BY engine"))


def saved_ticks(persona):
    return [event.body["tick"] for event in persona.log(types=["engine.saved"])]


def test_engines_share_the_personas_and_one_that_was_given_up_for_dead_logs_nothing(own_platform, personas):
    first, second = ticker_for(own_platform), ticker_for(own_platform)
    first.renew()
    second.renew()
    assert shares(own_platform) == {first.id: 2, second.id: 2}
    work(first, seconds=150)
    work(second, seconds=150)
    stale = dict(first._moving)

    rows(
        own_platform, f"UPDATE projection.engine SET seen_at = now() - interval '{SILENCE_S} s' WHERE id = '{first.id}'"
    )
    second.renew()
    assert shares(own_platform) == {second.id: 4}
    heads = [persona.head for persona in personas]
    first._tick(dict(first._seen), datetime.now(UTC) + timedelta(seconds=550))
    assert (len(stale), [persona.head for persona in personas]) == (2, heads)

    work(second, seconds=550)
    for persona in personas:
        assert saved_ticks(persona) == [0, 500]
        assert persona.engine.audit().ok


def test_downtime_changes_nothing_and_catching_up_is_bounded(own_platform, personas):
    steady, ticker = personas[0], ticker_for(own_platform)
    work(ticker)
    neglected = steady.fork("neglected")
    for minutes in (3, 9, 60, 600, 6_000):
        work(ticker, minutes=minutes)
    ticker.renew()
    work(ticker, days=400)
    bodies = [[event.body for event in each.log(types=["engine.saved"])] for each in (steady, neglected)]
    assert bodies[0] == bodies[1]
    assert bodies[0][-1]["at_rest"]
    assert bodies[0][-1]["tick"] <= 1_500
    assert not ticker._moving


def test_each_persona_ticks_at_its_own_rate_and_a_message_wakes_a_resting_one(own_platform, personas):
    usual, slow, off, _ = personas
    slow.set("engine_tick_s", 10)
    off.set("engine", False)
    ticker = ticker_for(own_platform)
    work(ticker, seconds=300)
    assert ticker._moving[usual.id].run.tick == pytest.approx(300, abs=20)
    assert ticker._moving[slow.id].run.tick == pytest.approx(30, abs=2)
    assert not off.log(types=["engine"])

    work(ticker, days=40)
    assert usual.id not in ticker._moving
    seq = usual.perceive("I'm back.").seq
    work(ticker)
    assert ticker._moving[usual.id].run.perceptions[0].seq == seq


def test_real_engines_tick_by_the_clock_and_one_takes_over_from_another_that_is_killed(own_platform, personas):
    for persona in personas:
        persona.set("engine_tick_s", 0.02)
        persona.set("engine_state_ticks", 50)
    cli = CommandLine.of(own_platform)
    doomed, survivor = cli.start("engine"), cli.start("engine")
    try:
        eventually(lambda: list(shares(own_platform).values()) == [2, 2] and all(map(saved_ticks, personas)))
        assert personas[0].engine.state().pace == "conversation"
        doomed.kill()
        seqs = [persona.perceive("The roof is leaking again.").seq for persona in personas]
        for persona, seq in zip(personas, seqs, strict=True):
            eventually(lambda: persona.log(types=["engine.saved"], after=seq + 5))  # noqa: B023
        assert list(shares(own_platform).values()) == [4]
    finally:
        doomed.kill()
        survivor.send_signal(signal.SIGTERM)
        assert (survivor.wait(20), doomed.wait(20)) == (0, -signal.SIGKILL)
    assert own_platform.status().engines == 0
    for persona in personas:
        ticks = saved_ticks(persona)
        assert ticks == sorted(set(ticks))
        assert {stretch.passed for stretch in persona.engine.audit(1_000).stretches} == {True}

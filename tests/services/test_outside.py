"""The same life on the embedded database, and on the oldest PostgreSQL behind PgBouncer, with either broker."""

import json
from contextlib import nullcontext
from uuid import uuid4

import psycopg
import pytest

from memory_platform import BusyError
from memory_platform.services import lock_watch
from tests.support.locks import holding, said_to
from tests.support.outside import pooled_postgres, redis
from tests.support.scripted_llm import ScriptedLLM
from tests.support.waiting import eventually

HISTORY = [
    {"text": text, "speaker": "Ana", "at": f"2025-0{month}-01T09:00:00+01:00"}
    for month, text in enumerate(
        ("I live in Lyon.", "我家的猫叫团子。", "My locker code is Quarnstock.", "I failed the exam and I feel awful."),
        start=1,
    )
]


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    with pooled_postgres(tmp_path_factory.mktemp("outside")) as url:
        yield url


def new_database(url):
    name = f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


def live(platform, llm):
    """Returns all that was seen on the way."""
    mira = platform.create_persona("mira")
    mira.set("background_calls", 0)
    mira.perceive_many(HISTORY)
    mira.catch_up()
    seen = {"recalled": [(each.text, each.score) for each in mira.recall("猫")], "page": mira.rings.page().page}
    llm.say("You live in Lyon.")
    seen["explained"] = [
        check.passed for check in mira.explain(mira.chat("Where do I live?", speaker="Ana").seq).checks
    ]
    mira.facts.add("Ana lives in Lyon.", pinned=True)
    mira.forecasts.resolve(mira.forecasts.add("It will rain.", 0.8, "2099-01-01").id, "verified")
    seen["brier"] = platform.sql("SELECT count(*) FROM memory.calibration"), mira.forecasts.score().brier

    with psycopg.connect(platform.grant("app", ["mira"], write=True).database_url, prepare_threshold=None) as app:
        seen["found"] = app.execute("SELECT text FROM memory.search('mira', 'locker code', 1)").fetchall()
        app.execute("SELECT memory.perceive('mira', 'Written in SQL.')")
    fork = mira.fork("twin")
    backup = platform.backup()
    mira.forget(mira.recall("locker code")[0].seq)
    seen["restored"] = platform.restore(backup.path).erased_again > 0, [platform.drill().personas for _ in range(2)]
    seen["residue"] = (
        platform.sql("SELECT seq FROM audit.chain WHERE body LIKE '%Quarnstock%'"),
        fork.recall("locker code"),
    )
    seen["sound"] = platform.verify().ok, platform.replay(check=True).ok, platform.replay().ok
    return json.loads(json.dumps(seen))


def test_a_life_comes_out_the_same_as_on_the_embedded_database(installations, pooled):
    with ScriptedLLM() as llm:
        embedded = live(installations(llm_url=llm.url), llm)
        outside = live(platform := installations(database_url=new_database(pooled), llm_url=llm.url), llm)

    assert outside == embedded
    assert (outside["sound"], outside["residue"]) == ([True] * 3, [[], []])
    assert "outside PostgreSQL 16" in {check.name: check.detail for check in platform.doctor()}["database"]


@pytest.mark.parametrize("broker", ["the database", "Redis"])
def test_workers_serve_a_small_persona_while_a_large_import_is_under_way(installations, pooled, broker):
    with redis() if broker == "Redis" else nullcontext() as broker_url:
        platform = installations(database_url=new_database(pooled), broker_url=broker_url)
        # More of them than a worker has threads.
        large = [platform.create_persona(f"large-{number}") for number in range(3)]
        for persona in large:
            persona.perceive_many({"text": f"Line {number} of a very long history."} for number in range(3_000))
        small = platform.create_persona("small")
        platform.up()

        def count(rows):
            with platform._database.connection() as connection:
                return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

        eventually(lambda: count("projection.message"))
        seq = small.perceive("I am thrilled.").seq
        eventually(lambda: count(f"memory.emotions WHERE persona = 'small' AND seq = {seq}"))
        eventually(lambda: count(f"projection.embedding WHERE persona = '{small.id}'"))

        assert max(count(f"projection.embedding WHERE persona = '{each.id}'") for each in large) < 3_000
        assert bool(count("memory_queue.worker")) == (broker != "Redis")
        platform.down()


def test_an_apps_open_transaction_is_told_apart_and_ended_through_the_pooler(installations, pooled, monkeypatch):
    monkeypatch.setattr(lock_watch, "APP_LOCK_WAIT_S", 0)
    platform = installations(database_url=new_database(pooled))
    mira = platform.create_persona("mira")
    with holding(platform, mira):
        with pytest.raises(BusyError, match='SQL login "memory_app-'):
            mira.perceive("Refused.")
        monkeypatch.setattr(lock_watch, "APP_BLOCKING_TRANSACTION_S", 0)
        mira.perceive("Written.")

    assert said_to(mira) == ["Written."]

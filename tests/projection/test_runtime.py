from dataclasses import replace

import pytest

from memory_platform import NotFoundError, ServiceError
from memory_platform.log import read
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection import checkpoints
from memory_platform.projection.runtime import Runtime
from tests.support.tables import texts


def choking_on(word):
    def fold(connection, persona, events):
        MESSAGES.fold(connection, persona, events)
        for event in events:
            if word in event.json:
                raise ValueError(f"cannot digest {event.json}")

    return replace(MESSAGES, fold=fold)


def test_a_write_is_visible_to_the_next_read_with_no_worker(platform, persona):
    persona.perceive("The spare key is under the red pot.")
    assert [memory.seq for memory in persona.recall("Where is the spare key?")] == [2]
    persona.perceive("Second.")
    assert len(platform.sql(f"SELECT seq FROM memory.messages WHERE persona = '{persona.name}'")) == 2


def test_a_read_behind_a_backlog_answers_and_reports_the_lag(persona, database, monkeypatch):
    monkeypatch.setattr(read, "BATCH_EVENTS", 10)
    persona.perceive_many({"text": f"note {number}"} for number in range(34))
    standing = Runtime(database, [MESSAGES]).advance(persona.id, within_s=0)
    assert standing.lag([MESSAGES]) == 25
    assert len(texts(database, persona)) == 9


def test_a_read_does_not_wait_for_ever_on_a_busy_projection(persona, database, connection):
    persona.perceive("waiting")
    with connection.transaction():
        checkpoints.lock(connection, persona.id, MESSAGES)
        assert Runtime(database, [MESSAGES]).advance(persona.id, within_s=0.1).lag([MESSAGES]) == 2


def test_an_event_that_keeps_failing_halts_one_projection_of_one_persona(own_platform):
    installation = own_platform._installation
    installation.runtime = Runtime(installation.database, [choking_on("thistle")])
    mira, other = own_platform.create_persona("mira"), own_platform.create_persona("other")
    mira.perceive_many({"text": text} for text in ("one", "two", "thistle", "four"))
    other.perceive("fine")

    with pytest.raises(ServiceError, match=r'"messages" of "mira" is halted at event 4 \(ValueError'):
        mira.catch_up()
    other.catch_up()
    assert (texts(installation.database, mira), texts(installation.database, other)) == (["one", "two"], ["fine"])
    [halted] = own_platform.status().behind
    assert (halted.persona, halted.halted, halted.failed_seq) == ("mira", True, 4)
    assert "thistle" not in halted.error

    assert own_platform.skip_event("mira", "messages", reason="a known bug") == 4
    mira.catch_up()
    assert texts(installation.database, mira) == ["one", "two", "four"]
    assert mira.log(last=1)[0].body == {"projection": "messages", "seq": 4, "reason": "a known bug"}
    with pytest.raises(NotFoundError, match="is halted"):
        own_platform.skip_event("mira", "messages")


def test_a_halted_projection_resumes_once_the_cause_is_mended(platform, persona, database):
    persona.perceive("thistle")
    assert Runtime(database, [choking_on("thistle")]).advance(persona.id).checkpoints["messages"].halted
    assert Runtime(database, [MESSAGES]).advance(persona.id).lag([MESSAGES]) == 1
    platform.resume_projections(persona.name)
    persona.catch_up()
    assert texts(database, persona) == ["thistle"]


def test_a_new_version_rebuilds_and_an_older_one_then_keeps_out(own_platform):
    database, mira = own_platform._database, own_platform.create_persona("mira")
    mira.perceive("quiet")
    Runtime(database, [MESSAGES]).advance(mira.id)

    def shouting(connection, persona, events):
        MESSAGES.fold(connection, persona, events)
        connection.execute("UPDATE message SET text = upper(text)")

    Runtime(database, [replace(MESSAGES, version=MESSAGES.version + 1, fold=shouting)]).advance(mira.id)
    assert texts(database, mira) == ["QUIET"]
    with pytest.raises(ServiceError, match="later version"):
        Runtime(database, [MESSAGES]).advance(mira.id)

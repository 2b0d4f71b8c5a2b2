import hashlib
import threading
from datetime import UTC, datetime

import psycopg
import pytest

from memory_platform import ConflictError, InvalidInputError
from memory_platform.log import read
from memory_platform.log.append import FallenSourceError, NewEvent, append, append_one
from memory_platform.schemas.events import EventRetracted, SettingChanged


def note(value, **options):
    return NewEvent(SettingChanged(key="identity", value=value), **options)


def test_events_are_numbered_from_one_for_each_persona(platform, persona):
    other = platform.create_persona(f"{persona.name}-other")
    assert [persona.perceive("a").seq, other.perceive("b").seq, persona.perceive("c").seq] == [2, 2, 3]


def test_a_retried_append_adds_no_second_event(persona):
    first = persona.perceive("Paid the rent.", idempotency_key="request-7", expected_head=1)
    again = persona.perceive("Paid the rent.", idempotency_key="request-7", expected_head=1)
    assert (first.added, again.added, again.seq, persona.head) == (True, False, first.seq, 2)


def test_an_append_at_the_wrong_position_names_both_positions(persona):
    persona.perceive("one")
    with pytest.raises(ConflictError, match="expected at position 1, but is at 2"):
        persona.perceive("two", expected_head=1)
    assert persona.head == 2


def test_the_same_words_said_twice_are_two_messages(persona):
    assert persona.perceive("ok").seq != persona.perceive("ok").seq


def test_a_batch_mixes_new_and_known_keys_in_order(persona, connection):
    append(connection, persona.id, [note("b", key="b")])
    results = append(connection, persona.id, [note("a", key="a"), note("b", key="b"), note("c")])
    assert [(each.seq, each.added) for each in results] == [(3, True), (2, False), (4, True)]


def test_a_batch_with_a_retracted_source_writes_nothing(persona, connection):
    source = append_one(connection, persona.id, note("source"))
    append_one(connection, persona.id, NewEvent(EventRetracted(seq=source.seq), sources=[source.uid]))
    with pytest.raises(FallenSourceError):
        append(connection, persona.id, [note("fine"), note("derived", sources=[source.uid])])
    assert persona.head == 3


def test_another_personas_event_is_no_source(platform, persona, connection):
    other = platform.create_persona(f"{persona.name}-other")
    foreign = append_one(connection, other.id, note("theirs"))
    with pytest.raises(FallenSourceError):
        append_one(connection, persona.id, note("ours", sources=[foreign.uid]))


def test_a_rolled_back_append_leaves_no_gap(persona, database):
    with database.connection() as connection, connection.transaction(force_rollback=True):
        append_one(connection, persona.id, note("never"))
    assert persona.perceive("next").seq == 2


def test_the_envelope_holds_no_user_text(persona, connection):
    persona.perceive("tangerine", speaker="quince", conversation="medlar", id="loquat")
    [(envelopes,)] = connection.execute(
        "SELECT string_agg(e::text, '') FROM log.event e WHERE persona = %s", [persona.id]
    )
    for word in ("tangerine", "quince", "medlar", "loquat", persona.name):
        assert word not in envelopes
        assert word.encode().hex() not in envelopes


def test_the_commitment_is_the_salted_hash_of_the_exact_body(persona, connection):
    persona.perceive('猫 "quoted" \\ \n😀')
    rows = connection.execute(
        "SELECT commitment, salt, body FROM log.event JOIN log.body USING (persona, seq) WHERE persona = %s",
        [persona.id],
    ).fetchall()
    assert len({salt for _, salt, _ in rows}) == 2
    assert all(commitment == hashlib.sha256(salt + body.encode()).digest() for commitment, salt, body in rows)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE log.event SET actor = 'x' WHERE persona = %(persona)s",
        "DELETE FROM log.event WHERE persona = %(persona)s",
        "TRUNCATE log.event",
        "UPDATE log.body SET body = '{}' WHERE persona = %(persona)s",
        "DELETE FROM log.body WHERE persona = %(persona)s",
        "TRUNCATE log.body",
        "DELETE FROM log.stream WHERE persona = %(persona)s",
    ],
)
def test_the_database_refuses_to_change_the_log(persona, connection, statement):
    with connection.transaction(force_rollback=True), pytest.raises(psycopg.errors.RaiseException, match="immutable"):
        connection.execute(statement, {"persona": persona.id})


@pytest.mark.parametrize(
    ("given", "stored"),
    [("a\x00b", "a\ufffdb"), ("half \ud83d pair", "half \ufffd pair")],
    ids=["NUL", "surrogate"],
)
def test_what_postgres_cannot_hold_is_replaced_and_reported(persona, given, stored):
    assert "U+FFFD" in persona.perceive(given).notes[0]
    assert persona.log(last=1)[0].body["text"] == stored


@pytest.mark.parametrize(
    "text", ["<|endoftext|>", "'; DROP TABLE log.event; --", "%s {x} \\u0000", "é" * 524_288], ids=len
)
def test_odd_text_is_stored_as_it_is(persona, text):
    persona.perceive(text)
    assert persona.log(last=1)[0].body["text"] == text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "é" * 524_289}, "1,048,576 bytes"),
        ({"text": 5}, "must be a string"),
        ({"text": "x", "speaker": "s" * 257}, "256 characters"),
        ({"text": "x", "role": "robot"}, "Unknown role"),
        ({"text": "x", "at": "last tuesday"}, "ISO 8601"),
        ({"text": "x", "at": "0001-01-01T00:00:00+08:00"}, "out of range"),
    ],
    ids=range(7),
)
def test_a_bad_message_is_refused_with_its_cause(persona, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        persona.perceive(**arguments)
    assert persona.head == 1


def test_a_body_keeps_its_offset_and_a_naive_time_gets_the_personas_zone(persona):
    persona.set("timezone", "asia/shanghai")
    persona.perceive("given", at="2026-03-01T09:30:00-05:00")
    naive = persona.perceive("naive", at="2026-03-01 09:30")
    given, placed = persona.log(types=["message"])
    assert (given.body["at"], placed.body["at"]) == ("2026-03-01T09:30:00-05:00", "2026-03-01T09:30:00+08:00")
    assert placed.at == datetime(2026, 3, 1, 1, 30, tzinfo=UTC)
    assert "Asia/Shanghai" in naive.notes[0]


def test_a_message_is_live_unless_it_has_a_time_or_comes_in_bulk(persona):
    persona.perceive("now")
    persona.perceive("then", at="2021-01-01T00:00:00Z")
    persona.perceive_many([{"text": "bulk"}])
    assert [event.body["live"] for event in persona.log(types=["message"])] == [True, False, False]


def test_many_personas_written_at_once_never_cross(platform, persona):
    people = [platform.create_persona(f"{persona.name}-{number}") for number in range(6)]
    threads = [
        threading.Thread(target=lambda each=each: [each.perceive(f"{each.name} {n}") for n in range(20)])
        for each in people
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for each in people:
        assert [event.body["text"] for event in each.log(types=["message"])] == [f"{each.name} {n}" for n in range(20)]


def test_a_batch_of_large_events_is_bounded_in_bytes(persona, connection, monkeypatch):
    monkeypatch.setattr(read, "BATCH_BYTES", 2_500)
    persona.perceive_many({"text": f"{number} " + "x" * 1_000} for number in range(7))
    events, through = read.read_batch(connection, persona.id, 1, 8)
    assert ([event.seq for event in events], through) == ([2, 3, 4], 4)
    assert [event.seq for event in read.scan(connection, persona.id)] == list(range(1, 9))

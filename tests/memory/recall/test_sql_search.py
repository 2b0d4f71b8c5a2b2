import json

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.memory.text.terms import term_id, terms
from memory_platform.models.embedder import local_embedder
from memory_platform.schemas.events import EventRetracted

WORDS = [
    "Running",
    "bought",
    "kids",
    "didn't",
    "Ana’s",
    "the",
    "Café",
    "4821",
    "ＡＢ１",
    "a_b",
    "我家的貓",
    "学",
    "ねこ",
    "서울",
]
GAPS = [" ", ", ", "。", "-", "\n", "'", "🙂", "？", "%", "\\"]


def search(connection, persona, query, vector=None):
    rows = connection.execute("SELECT text FROM memory.search(%s, %s, 10, %s::vector)", [persona.name, query, vector])
    return [text for (text,) in rows]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS)).map("".join), max_size=8).map("".join))
def test_sql_reads_the_same_terms_as_python(connection, text):
    in_sql = {term for (term,) in connection.execute("SELECT projection.query_terms(%s)", [text])}
    assert in_sql == set(map(term_id, terms(text)))


@pytest.mark.parametrize(
    ("query", "expected"),
    [("What did Ana buy?", "kayak"), ("What did Ben buy?", "bicycle"), ("貓", "团子"), ("台湾", "臺灣")],
)
def test_a_reader_finds_messages_from_plain_text(platform, life, query, expected):
    [row] = platform.sql(f"SELECT * FROM memory.search('{life.name}', '{query}', 1)")
    assert expected in row["text"]


@pytest.mark.parametrize("query", ["zeppelin", "", "the", None])
def test_a_query_that_shares_no_term_finds_nothing(connection, life, query):
    assert search(connection, life, query) == []


def test_a_vector_adds_meaning(connection, life):
    vector = json.dumps(local_embedder().embed(["dairy intolerance"])[0].tolist())
    assert search(connection, life, "dairy intolerance", vector)[0] == "I'm allergic to milk."


def test_a_vector_of_the_wrong_size_is_refused_with_the_name_of_the_model(connection, life):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="MiniLM"):
        search(connection, life, "milk", "[1,2,3]")


def test_a_retracted_message_is_not_found(connection, persona):
    [event] = read.require(connection, persona.id, [persona.perceive("The code is zeppelin.").seq])
    persona.catch_up()
    vector = json.dumps(local_embedder().embed(["zeppelin"])[0].tolist())
    assert search(connection, persona, "zeppelin", vector) == ["The code is zeppelin."]
    append(connection, persona.id, [NewEvent(EventRetracted(seq=event.seq), sources=[event.uid])])
    persona.catch_up()
    assert search(connection, persona, "zeppelin", vector) == []


@pytest.mark.parametrize(("name", "typed"), [("Wrocław", "wroclaw"), ("Bjørn", "BJORN"), ("Giessen", "Gießen")])
def test_a_letter_with_a_stroke_is_found_without_it(platform, persona, name, typed):
    persona.perceive_many([{"text": f"A postcard came from {name}."}, {"text": "I worked late."}])
    persona.catch_up()
    assert name in persona.recall(typed)[0].text
    assert name in platform.sql(f"SELECT text FROM memory.search('{persona.name}', '{typed}', 1)")[0]["text"]

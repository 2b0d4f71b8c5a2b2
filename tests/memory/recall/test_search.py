from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.memory.recall.projector import RECALL_ITEMS
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.projection import checkpoints, folding
from memory_platform.schemas.events import EventRetracted

NOW = "2024-06-12T12:00+02:00"


def texts(memories):
    return [memory.text for memory in memories]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What can't Ana drink?", "milk"),
        ("What did Ana buy?", "kayak"),
        ("What did ben buy?", "bicycle"),
        ("Where did we have dinner last May?", "Thai"),
        ("Where did we have dinner last Wednesday?", "Greek"),
        ("上周三在哪里吃的晚饭？", "Greek"),
        ("locker 4821", "locker"),
        ("十万年前", "化石"),
        ("猫", "团子"),
        ("貓", "团子"),
        ("台湾", "臺灣"),
        ("What is the cat called?", "团子"),
        ("What happened on 11 April?", "bicycle"),
        ("小雨七月有什么安排？", "書法"),
    ],
)
def test_the_right_memory_comes_first(life, query, expected):
    assert expected in life.recall(query, now=NOW)[0].text


@pytest.mark.parametrize(
    "query",
    ["How does a jet engine work?", "Does Ana play the trombone?", "火星为什么是红色的？", "What happened in 2019?"],
)
@pytest.mark.parametrize("deep", [False, True])
def test_an_unrelated_question_gets_no_memories(life, query, deep):
    assert life.recall(query, now=NOW, deep=deep) == []


def test_one_good_match_does_not_bring_the_least_bad_with_it(life):
    assert texts(life.recall("Which gym locker?")) == ["My gym locker is number 4821."]


def test_a_persona_with_one_message_finds_it_by_meaning_and_only_when_asked(persona):
    assert persona.recall("What can't Ana drink?") == []
    persona.perceive("I'm allergic to milk.", speaker="Ana")
    assert texts(persona.recall("What can't Ana drink?")) == ["I'm allergic to milk."]
    assert persona.recall("When does the ferry leave?") == []


def test_asking_only_who_someone_is_finds_what_they_said_and_what_was_said_of_them(persona):
    persona.perceive("I teach welding.", speaker="Carol", conversation="a")
    persona.perceive("Carol is my cousin.", speaker="Ana", conversation="b")
    persona.perceive("It rained all week.", speaker="Ana", conversation="c")
    assert {memory.conversation for memory in persona.recall("Who is Carol?")} == {"a", "b"}


def test_one_conversation_does_not_take_every_slot(persona):
    persona.perceive_many({"text": f"My kayak trip, part {part}.", "conversation": "long"} for part in range(12))
    persona.perceive_many({"text": text, "conversation": "short"} for text in ["Hello.", "The kayak trip was wet."])
    persona.catch_up()
    assert "short" in [memory.conversation for memory in persona.recall("kayak trip", k=10)]


def test_the_reasons_add_up_to_the_score(life):
    [best, *_] = life.recall("What did Ana buy in March?", now=NOW)
    assert min(best.why[name] for name in ("words", "meaning", "speaker", "time")) > 0
    assert sum(best.why.values()) == pytest.approx(best.score, abs=0.01)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"speaker": "BEN"}, ["bicycle"]),
        ({"conversation": "c1"}, ["kayak"]),
        ({"since": "2024-04-01", "until": "2024-04-30"}, ["bicycle"]),
        ({"as_of": "2024-03-31"}, ["kayak"]),
        ({"kinds": ["fact"]}, []),
        ({"speaker": "nobody"}, []),
    ],
)
@pytest.mark.parametrize("deep", [False, True])
def test_filters_narrow_what_is_returned(life, filters, expected, deep):
    found = " ".join(texts(life.recall("Who bought something?", deep=deep, **filters)))
    assert [thing for thing in ("kayak", "bicycle") if thing in found] == expected


def test_an_answer_is_found_through_the_question_before_it_even_if_imported_out_of_order(persona):
    persona.perceive("Probably the 14th.", speaker="Ana", conversation="a", at="2024-01-01T10:01Z")
    persona.perceive("Probably the 9th.", speaker="Ana", conversation="b", at="2024-01-01T10:00:30Z")
    persona.perceive("Which day is your pottery exam?", speaker="Ben", conversation="a", at="2024-01-01T10:00Z")
    [best, *_] = persona.recall("pottery exam", speaker="Ana")
    assert best.text == "Probably the 14th."
    assert best.why["neighbours"] > 0


def test_who_is_asked_about_decides_between_the_user_and_the_assistant(persona):
    persona.perceive("The hotel in Porto was the Ribeira.", role="user", conversation="a")
    persona.perceive("The hotel in Porto was the Bolhao.", role="assistant", conversation="b")
    assert persona.recall("Can you tell me which hotel I chose in Porto?")[0].role == "user"
    assert persona.recall("Which hotel in Porto did you suggest?")[0].role == "assistant"


def test_yesterday_in_an_old_message_is_dated_from_when_it_was_said(persona):
    persona.perceive("I went swimming yesterday.", at="2021-03-01T00:30+08:00", conversation="old")
    persona.perceive("I went swimming in the lake.", at="2024-06-11T18:00Z", conversation="new")
    [then, *_] = persona.recall("Did I go swimming on 28 February 2021?", now=NOW)
    assert (then.conversation, then.why["time"]) == ("old", 2.45)
    assert persona.recall("Did I go swimming yesterday?", now=NOW)[0].conversation == "new"


def test_the_same_instant_is_a_different_yesterday_in_another_zone(persona):
    persona.perceive("I baked rye bread.", at="2024-06-10T12:00Z", conversation="a")
    persona.perceive("I baked corn bread.", at="2024-06-11T12:00Z", conversation="b")
    assert "rye" in persona.recall("What did I bake yesterday?", now="2024-06-11T20:00Z")[0].text
    assert "corn" in persona.recall("What did I bake yesterday?", now="2024-06-12T04:00+08:00")[0].text


def test_the_end_of_a_long_message_is_found_by_meaning_and_pointed_to(persona):
    text = "The quarterly report lists revenue by region. " * 150 + "\nMy puppy chewed through the sofa."
    persona.perceive(text)
    persona.catch_up()
    [found] = persona.recall("dog damaged furniture")
    assert "puppy" in text[slice(*found.span)]
    assert found.span[1] - found.span[0] < 500


def test_a_megabyte_is_searchable_to_its_end_before_it_is_embedded(own_platform):
    persona = own_platform.create_persona("mira")
    persona.perceive("".join(f"Filler {n} goes here. " for n in range(43_000)) + "The password hint is zeppelin.")
    persona.perceive("I keep bees. \0\ud800<|endoftext|>", conversation="later")
    found = persona.recall("zeppelin")
    assert "zeppelin" in found[0].text[slice(*found[0].span)]
    assert "words alone" in found.notes[0]
    assert persona.recall("bees")[0].conversation == "later"


def test_what_the_log_did_not_hold_yet_has_no_effect_on_a_recall(persona):
    known = persona.perceive("I live in Lyon.").seq
    before = persona.recall("Where do I live?")
    persona.perceive("Now I live in Oslo.")
    assert len(persona.recall("Where do I live?")) == 2
    assert persona.recall("Where do I live?", known_at=known) == before


def test_a_retracted_message_is_neither_recalled_nor_lends_its_words(persona, connection):
    seq = persona.perceive("Is your safe's code still zeppelin?", speaker="Ben").seq
    persona.perceive("It rained all week.", speaker="Ana")
    assert len(persona.recall("zeppelin")) == 2
    [event] = read.require(connection, persona.id, [seq])
    append(connection, persona.id, [NewEvent(EventRetracted(seq=seq), sources=[event.uid])])
    assert persona.recall("zeppelin") == []


def test_a_rebuild_drops_the_copy_in_memory(persona, connection):
    persona.perceive("I keep bees.", speaker="Ana")
    persona.catch_up()
    connection.execute("UPDATE projection.recall_item SET speaker = 'Damaged' WHERE persona = %s", [persona.id])
    assert persona.recall("bees", speaker="Ana") == []
    with connection.transaction():
        checkpoints.lock(connection, persona.id, RECALL_ITEMS)
        folding.rebuild(connection, persona.id, RECALL_ITEMS)
    assert texts(persona.recall("bees", speaker="Ana")) == ["I keep bees."]


def test_threads_that_write_and_recall_at_once_see_their_own_writes_and_no_other_persona(platform, persona):
    personas = [persona, platform.create_persona(f"{persona.name}-other")]

    def write_and_recall(number):
        mine = personas[number % 2]
        mine.perceive(f"Parcel {1000 + number} is for {mine.id}.")
        found = texts(mine.recall(f"parcel {1000 + number}", k=50))
        return f"Parcel {1000 + number} is for {mine.id}." in found and all(str(mine.id) in text for text in found)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(write_and_recall, range(24)))


def test_each_memory_after_the_third_from_one_conversation_gives_way_a_little_more(persona):
    walks = {"monday": 11, "friday": 4}
    persona.perceive_many(
        {
            "text": f"We walked the dog round pond {number}.",
            "conversation": day,
            "at": f"2024-06-0{place}T10:{number:02}Z",
        }
        for place, (day, count) in enumerate(walks.items(), start=1)
        for number in range(count)
    )
    found = persona.recall("Where did we walk the dog?", k=20, kinds=["message"])
    costs = {day: [each.why.get("crowding", 0) for each in found if each.conversation == day] for day in walks}
    assert costs == {"monday": [0, 0, 0, -0.3, -0.6, -0.9, -1.2, -1.5, -1.8, -1.8, -1.8], "friday": [0, 0, 0, -0.3]}


def test_a_search_among_some_lines_finds_them_behind_any_number_of_better_ones(platform, persona):
    own = persona.perceive("The flat costs me 1,450 a month in rent.").seq
    persona.perceive_many({"text": f"My rent, my rent: {number}."} for number in range(5))
    query = RecallQuery("my rent", datetime.now(UTC), k=2, among=[own], with_hidden=True)

    assert [each.seq for each in platform._installation.recall.search(persona.id, query)] == [own]

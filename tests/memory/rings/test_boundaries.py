from datetime import date, timedelta
from itertools import groupby, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generated_life import generated_life
from memory_platform.memory.rings.page import PageEntry, page_of, text_of
from memory_platform.memory.rings.placement import Placing, Sketch
from memory_platform.memory.rings.scenes import Arrival, cut
from memory_platform.memory.summaries.statements import SourceMessage, content_words, tone
from memory_platform.memory.text.terms import term_id
from tests.support.lives import START

QUIET = timedelta(minutes=30)


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from("ab")), max_size=40), st.integers(0, 40))
def test_every_message_gets_one_scene_with_no_long_silence_whatever_the_order(messages, split):
    arrivals = [Arrival(START + timedelta(minutes=at), seq, name, False) for seq, (at, name) in enumerate(messages)]
    first = cut(arrivals[:split], [], 0, QUIET, 5)
    scenes = {scene.number: scene for scene in (*first, *cut(arrivals[split:], first, len(first), QUIET, 5))}
    assert sorted(scenes) == list(range(1, len(scenes) + 1))
    assert sorted(each for scene in scenes.values() for each in scene.added) == sorted(arrivals)
    for scene in scenes.values():
        assert {each.conversation for each in scene.added} == {scene.conversation}
        assert all(later.at - earlier.at < QUIET for earlier, later in pairwise(sorted(scene.added)))
        assert len(scene.added) <= 10


def sketch(day, words, tone=0.0, fresh_bytes=0):
    at = START + timedelta(days=day)
    return Sketch(at, day, at, at.date(), fresh_bytes, round(1000 * tone), False, [term_id(word) for word in words])


def rings_of(scenes):
    placing = Placing([], 5_000)
    placing.take(scenes, [])
    return [(ring.scenes[0].number, ring.reason) for ring in placing.changed.values()]


def test_the_rule_finds_planted_turning_points_among_routine_days():
    life = generated_life(7, 300, 10)
    scenes = []
    for day, (_, messages) in enumerate(groupby(life.messages, key=lambda message: message["at"].date())):
        said = [SourceMessage(0, "Robin", False, message["text"]) for message in messages]
        scenes.append(sketch(day, {word for each in said for word in content_words(each.text)}, tone(said)))
    planted = [(day - life.messages[0]["at"].date()).days for day in life.turning_points]
    opened = [day for day, _ in rings_of(scenes)[1:]]
    found = sum(any(abs(day - each) <= 3 for each in opened) for day in planted)
    assert found >= 0.8 * len(planted) > 3
    assert len(opened) - found <= found / 3


def routine(day):
    return ["office", f"lunch {day % 3}", f"weather {day % 5}"]


def test_a_shift_opens_a_ring_where_it_began_but_only_if_it_lasts():
    def life(away_days):
        return [sketch(day, ["ward", "nurse"] if 20 <= day < 20 + away_days else routine(day)) for day in range(45)]

    assert rings_of(life(3)) == [(0, "first")]
    assert rings_of(life(25)) == [(0, "first"), (20, "topic")]


def test_a_lasting_change_of_mood_opens_a_ring():
    scenes = [sketch(day, routine(day), 0.5 if day < 20 else -0.5) for day in range(35)]
    assert rings_of(scenes) == [(0, "first"), (20, "mood")]


def test_a_change_of_life_opens_a_ring_unless_one_has_just_opened():
    placing = Placing([], 5_000)
    placing.take([sketch(day, routine(day)) for day in range(50)], [])
    for day in (1, 10, 20, 30):
        placing.divide(day, cause_seq=100 + day)
    assert [(ring.scenes[0].number, ring.cause_seq, ring.closed) for ring in placing.changed.values()] == [
        (0, None, True),
        (10, 110, True),
        (30, 130, False),
    ]


def test_a_full_chapter_opens_a_ring_and_routine_never_fills_one():
    assert [why for _, why in rings_of([sketch(day, routine(day), 0, 2_000) for day in range(30)])] == ["first", "full"]
    assert rings_of([sketch(day, routine(day)) for day in range(200)]) == [(0, "first")]


@settings(max_examples=30)
@given(st.integers(0, 1_500), st.integers(1, 70), st.sampled_from([1_000, 2_000]))
def test_any_number_of_rings_fits_the_page_in_order_with_the_newest_whole(count, length, most_chars):
    day = date(2020, 1, 1)
    entries = [
        PageEntry(n, n, day, day, "en", "s" * length, "m" * length, "c" * 4 * length, False) for n in range(count)
    ]
    rows = page_of(entries, most_chars)
    assert len("\n".join(text_of(row.line) for row in rows)) <= most_chars
    assert [entry for row in rows for entry in row.rings] == entries
    assert not rows or rows[-1].level == 0

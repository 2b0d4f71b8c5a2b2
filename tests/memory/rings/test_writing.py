import json

import pytest

from memory_platform import ModelError
from memory_platform.projection import checkpoints, deriving
from tests.support.decisions import decisions, fact
from tests.support.diarist import cited, diarist, scenes
from tests.support.lives import rows, said, two_rings
from tests.support.tables import tables_holding


def lines_of(persona):
    return [(ring.stage, ring.motto, ring.change) for ring in persona.rings.page().rings]


def test_history_is_counted_first_then_written_in_steps_and_a_closed_ring_only_once(platform, scripted, llm, cli):
    two_rings(scripted)
    llm.behave(diarist)
    head = scripted.head
    plan = cli.json("summary", "write", "--history", "--dry-run", "-p", scripted.name)
    assert (plan["pending_scenes"], plan["pending_rings"], plan["pending_calls"]) == (3, 2, 3)
    assert (scripted.rings.write().calls, scripted.head) == (0, head)

    assert scripted.rings.write(history=True, calls=1).pending_calls == 2
    llm.fail(401)
    with pytest.raises(ModelError):
        scripted.rings.write()
    progress = []
    result = scripted.rings.write(on_progress=lambda *step: progress.append(step))
    assert (result.rings, result.pending_calls, progress) == (2, 0, [("summaries", 1, 2), ("summaries", 2, 2)])
    closed = ("The time of cello", "Ever onward", "Ana moved to Zanzibar with her cello.")
    assert lines_of(scripted)[0] == closed
    topic, line, *_ = scripted.rings.chapter(1).lines
    assert (topic.text, line.text, line.message_seqs) == ("2024-03-01 to 2024-03-11 Days of cello", closed[2], [2])
    assert rows(platform, scripted, "rings", "number, stage, motto, change")[0] == (1, *closed)

    scripted.perceive_many([said("I moved a piano.", -1)])
    scripted.rings.write(history=True)
    assert (lines_of(scripted)[0], scripted.rings.page().rings[0].model) == (closed, "scripted")
    assert scripted.rings.chapter(1).lines[0].text.endswith("Days of piano")
    assert scripted.rings.write(history=True).calls == 0
    assert platform.replay(scripted.name, check=True).ok


def test_a_false_part_is_refused_with_its_reason_and_costs_no_other(scripted, llm):
    scripted.perceive_many([said("We settled in Tartu, in a flat with 3 rooms."), said("Hello there!", 1)])
    llm.say(scenes([cited("Ana made her home in Tartu.", 1), cited("Ana's flat had 14 rooms.", 1)], []))
    ring = {
        "topics": [{"first_line": 1, "title": "Life with Farid"}],
        "stage": cited("Putting Down Roots", 1),
        "motto": cited("a motto that goes on for far too many words", 1),
        "change": [cited("Ana settled in Tartu.", 1), cited("Ana left Riga.", 1), cited("Ana was glad.", 7)],
    }
    llm.say(json.dumps(ring))
    result = scripted.rings.write(history=True)
    assert [(each.part, each.reason) for each in result.refused] == [
        ("scene 1", "its lines don't have: 14"),
        ("topic of ring 1", "its lines don't have: Farid"),
        ("motto of ring 1", "it is too long"),
        ("key change of ring 1", "its lines don't have: Riga"),
        ("key change of ring 1", "it cites no line that was shown"),
    ]
    assert lines_of(scripted) == [("Putting Down Roots", "", "Ana settled in Tartu.")]
    topic, line = scripted.rings.chapter(1).lines
    assert ("Farid" in topic.text, topic.scenes, line.text) == (False, [1, 2], "Ana made her home in Tartu.")
    assert (scripted.rings.scene(2).summary, scripted.rings.scene(2).model) == ("Ana: Hello there!", None)


def test_what_the_model_calls_private_goes_no_higher_than_its_scene(scripted, llm):
    scripted.perceive_many([said("I owe my uncle a fortune."), said("I repainted my kitchen.", 0, 1)])
    llm.say(scenes([cited("Ana owed her uncle a fortune.", 1, private=True), cited("Ana repainted her kitchen.", 2)]))
    llm.behave(diarist)
    scripted.rings.write(history=True)
    assert "uncle" in scripted.rings.scene(1).summary
    assert "uncle" not in f"{llm.requests[-1]}{scripted.rings.chapter(1)}{scripted.wake()}"


def test_a_change_that_consolidation_finds_divides_a_closed_ring_and_names_the_new_one(platform, scripted, llm):
    texts = {0: "I sorted my stamps.", 20: "First shift at the docks!", 25: "Ben is gone.", 30: "I fixed my bike."}
    scripted.perceive_many([*(said(text, day) for day, text in texts.items()), said("I opened a bakery.", 200)])
    assert [ring.reason for ring in scripted.rings.page().rings] == ["first", "silence"]
    job, parting = (
        fact(text, lines=[line], turning_point=True)
        for text, line in (("Ana works at the docks.", 2), ("Ben left.", 3))
    )
    llm.say(decisions(job, parting))
    llm.say(decisions())
    scripted.facts.extract(history=True)
    first, new, _ = scripted.rings.page().rings
    assert (first.ended_at.day, new.started_at.day, new.number, new.reason, new.provisional) == (
        1,
        21,
        3,
        "life",
        False,
    )
    assert (new.stage, new.change) == ("Ana works at the docks", "Ana works at the docks. Ben left.")
    assert platform.replay(scripted.name, check=True).ok

    scripted.facts.correct(next(each.id for each in scripted.facts.list() if "docks" in each.text), "Ana is a pilot.")
    assert "works at the docks" not in scripted.rings.page().page


def test_a_line_that_consolidation_finds_sensitive_leaves_even_a_closed_rings_title(scripted, llm):
    scripted.perceive_many([said("I moved to Fenwick House."), said("I opened a bakery.", 200)])
    assert "Fenwick" in scripted.rings.page().page
    llm.say(decisions(fact("Ana lives in the refuge Fenwick House.", sensitive=True, turning_point=True)))
    scripted.facts.extract(history=True)
    assert "Fenwick" not in f"{scripted.rings.page()}{scripted.rings.chapter(1)}"


def test_workers_write_live_talk_once_it_has_settled_and_keep_the_words_while_the_ring_grows(scripted, llm, connection):
    scripted.perceive_many([said("I joined a circus.")])
    scripted.perceive("I planned a trip to Riga.", speaker="Ana")
    scripted.rings.page()
    llm.behave(diarist)
    installation = scripted._installation

    def work(deriver, daily_calls=10):
        scripted.rings.page()
        return deriving.derive_batch(installation.database, scripted.id, deriver, daily_calls)

    def settle():
        connection.execute("UPDATE projection.unwritten SET due_at = now() WHERE persona = %s", [scripted.id])

    writing = installation.summary_writing
    assert not work(writing.scenes)
    settle()
    assert [work(writing.scenes, 0), work(writing.rings), work(writing.scenes)] == [False, False, True]
    assert [work(writing.scenes), work(writing.rings), work(writing.rings)] == [False, True, False]
    assert [ring.model for ring in scripted.rings.page().rings] == [None, "scripted"]
    assert '"Ana planned a trip to Riga." (still open)' in scripted.wake().text

    scripted.perceive("I bought a kayak.", speaker="Ana", conversation="later")
    assert lines_of(scripted)[-1][0] == "The time of Riga"
    settle()
    assert [work(writing.scenes), work(writing.rings)] == [True, False]


def test_eras_are_written_and_every_layer_forgets_as_a_replay_would(platform, database, scripted, llm, monkeypatch):
    scripted.set("page_chars", 1_000)
    towns = ["Quuxton", *(f"Town{letter}" for letter in "abcdefghijklmn")]
    scripted.perceive_many(said(f"I moved to {town}.", 100 * (n - 15)) for n, town in enumerate(towns))
    llm.behave(diarist)
    result = scripted.rings.write(history=True)
    page = scripted.rings.page().page
    assert (result.eras > 0, result.pending_calls, len(page) <= 1_000) == (True, 0, True)
    assert page.splitlines()[0].endswith("rings: It all began with Quuxton.")
    assert page.splitlines()[0] in scripted.context("Hello.").prompt

    outdate = checkpoints.outdate
    monkeypatch.setattr(
        checkpoints, "outdate", lambda *args: pytest.fail("Folded again") if args[2].name == "rings" else outdate(*args)
    )
    for kind in ("message", "era.written", "ring.written", "ring.described", "chapter.written"):
        scripted.forget(
            next(each.seq for each in scripted.log(types=[kind])[:: 1 if kind == "message" else -1] if each.body)
        )
        assert platform.replay(scripted.name, check=True).ok
        assert scripted.rings.write().pending_calls == 0
        assert {ring.model for ring in scripted.rings.page().rings} == {"scripted"}
    assert tables_holding(database, "Quuxton") == []
    assert scripted.rings.page().page.splitlines()[0].endswith("It all began with Towna.")


def test_a_summary_goes_with_another_scenes_line_that_it_took_a_name_from(database, scripted, llm):
    scripted.perceive_many([said("My sister is called Zorblatta."), said("My sister came to help.", 1)])
    llm.say(scenes([], [cited("Ana's sister Zorblatta came to help.", 2)]))
    assert scripted.rings.write(history=True, calls=1).refused == []
    scripted.forget(2)
    assert tables_holding(database, "Zorblatta") == []


def test_scenes_that_overflow_the_window_are_asked_for_in_halves(scripted, llm):
    two_rings(scripted)
    llm.fail(400, "This model's maximum context length is 2048 tokens.")
    llm.behave(diarist)
    scripted.rings.write(history=True, calls=1)
    assert [scripted.rings.scene(number).model for number in (1, 2, 3)] == ["scripted"] * 3


def test_the_model_retells_the_narrative_from_the_moods_and_the_chapter(platform, scripted, llm):
    two_rings(scripted)
    scripted.set("narrative_turns", 1)
    for text in ("I am so happy about the ovens!", "What a lovely day."):
        llm.say("Good luck!")
        scripted.chat(text, speaker="Ana")
        scripted.catch_up()
    told = "I have mostly been in good spirits since Ana opened her bakery."
    llm.say(json.dumps({"sentences": [cited(told, 1, 2), cited("I miss Farid.", 1)]}))
    [deriver] = [each for each in scripted._installation.runtime.derivers if each.name == "written narratives"]
    assert scripted._installation.runtime.derive(scripted.id, 10, among=[deriver])
    assert scripted.emotion.mood().narrative == told
    assert not scripted._installation.runtime.derive(scripted.id, 10, among=[deriver])
    assert [each.body["text"] for each in scripted.log(types=["summary.refused"])] == ["I miss Farid."]
    scripted.forget(5)
    assert "bakery" not in scripted.emotion.mood().narrative
    assert platform.replay(scripted.name, check=True).ok

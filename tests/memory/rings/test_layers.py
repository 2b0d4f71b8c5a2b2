import re
from importlib import resources

import pytest

from memory_platform import ConflictError, NotFoundError
from tests.support.lives import rows, said, two_rings
from tests.support.tables import tables_holding


def texts(scene):
    return [memory.text for memory in scene.messages]


def test_a_ring_drills_down_to_the_messages_word_for_word_in_commands_and_views(platform, persona, cli):
    two_rings(persona)
    page = cli.json("rings", "-p", persona.name)
    assert [(ring["number"], ring["stage"], ring["reason"], ring["provisional"]) for ring in page["rings"]] == [
        (1, "Moving to Zanzibar", "first", False),
        (2, "Opening a bakery", "silence", True),
    ]
    assert all(not ring["motto"] and ring["change"] in page["page"] for ring in page["rings"])
    topic, line, *_ = lines = cli.json("chapter", 1, "-p", persona.name)["lines"]
    assert (topic["parent"], topic["scenes"], line["parent"], line["message_seqs"]) == (None, [1, 2], 1, [2])
    assert [each["text"] for each in cli.json("scene", line["scene"], "-p", persona.name)["messages"]] == [
        "I moved to Zanzibar with my cello.",
        "The harbour flat has 3 rooms and a leaking roof.",
    ]
    assert rows(platform, persona, "rings", "number, stage") == [(1, "Moving to Zanzibar"), (2, "Opening a bakery")]
    assert rows(platform, persona, "scenes", "number, ring") == [(1, 1), (2, 1), (3, 2)]
    assert rows(platform, persona, "messages", "seq, scene") == [(2, 1), (3, 1), (4, 2), (5, 3)]
    in_sql = [row[1:] for row in rows(platform, persona, "chapters", "line, ring, parent, scene, text") if row[1] == 1]
    assert in_sql == [(1, each["parent"], each["scene"], each["text"]) for each in lines]
    assert "no scene 9" in cli.run("scene", 9, "-p", persona.name, status=1).stderr


def test_late_history_joins_its_scene_and_adds_an_edition_but_leaves_a_closed_ring_alone(persona):
    closed = two_rings(persona).rings[0]
    persona.perceive_many([said("The ferry took 9 hours.", 0, -5), said("I adopted a parrot called Pico.", 5)])
    assert texts(persona.rings.scene(1))[0] == "The ferry took 9 hours."
    chapter = persona.rings.chapter(1)
    assert (chapter.edition, [n for line in chapter.lines if not line.parent for n in line.scenes]) == (2, [1, 4, 2])
    assert any("Pico" in line.text for line in chapter.lines)
    assert persona.rings.page().rings[0] == closed


def test_history_outside_every_ring_gets_new_rings_and_the_page_sorts_by_date(persona):
    two_rings(persona)
    persona.perceive_many([said("I joined a circus.", 100), said("I graduated from Leeds.", -900)])
    assert [(ring.number, ring.provisional) for ring in persona.rings.page().rings] == [
        (3, False),
        (1, False),
        (4, False),
        (2, True),
    ]


@pytest.mark.parametrize("removal", ["forget", "retract"])
def test_a_removed_message_leaves_every_layer_and_the_numbers_stay(platform, database, persona, removal):
    word = f"Quux{removal}"
    persona.perceive_many([said(f"I moved to {word} Island.", 0, -1)])
    assert word in two_rings(persona).rings[0].stage
    getattr(persona, removal)(2)
    persona.catch_up()
    assert [(ring.number, ring.stage) for ring in persona.rings.page().rings] == [
        (1, "Moving to Zanzibar"),
        (2, "Opening a bakery"),
    ]
    assert [number for number, _ in rows(platform, persona, "scenes", "number, summary")] == [1, 2, 3]
    for view in ("scenes", "chapters", "rings"):
        assert word not in str(rows(platform, persona, view, "*"))
    assert word not in persona.wake().text + str(persona.recall(word, kinds=["scene"]))
    assert bool(tables_holding(database, word)) == (removal == "retract")
    assert platform.replay(persona.name, check=True).ok


def test_a_scene_or_ring_that_is_wholly_forgotten_goes_and_its_number_is_not_used_again(persona):
    two_rings(persona)
    persona.forget(2, 3, 4)
    persona.perceive_many([said("I bought an oven.", 400)])
    assert [ring.number for ring in persona.rings.page().rings] == [2, 3]
    assert texts(persona.rings.scene(4)) == ["I bought an oven."]
    with pytest.raises(NotFoundError, match="erased"):
        persona.rings.scene(1)


def test_a_summary_that_is_forgotten_twice_is_made_again_each_time(persona):
    two_rings(persona)
    for kind in ("scene.summarised", "ring.described", "chapter.written") * 2:
        persona.forget(*(event.seq for event in persona.log(types=[kind]) if event.body))
        assert (len(persona.rings.page().rings), persona.rings.chapter(1).lines[1].scene) == (2, 1)


def test_live_talk_waits_for_its_due_time_unless_someone_reads(persona, connection):
    persona.perceive("I started a pottery course.")
    persona.catch_up()
    assert persona.log(types=["scene"]) == []
    connection.execute(
        "UPDATE projection.uncut SET due_at = due_at - interval '30 min' WHERE persona = %s", [persona.id]
    )
    persona.catch_up()
    assert len(persona.log(types=["scene.summarised"])) == 1
    persona.perceive("The kiln is huge.")
    scene = persona.rings.scene(1)
    assert (len(scene.messages), scene.closed) == (2, False)


def test_an_import_adds_few_events_and_a_second_catch_up_adds_none(persona):
    persona.perceive_many(said(f"I planted {number} tulips.", 0, 40 * number) for number in range(30))
    persona.catch_up()
    head = persona.head
    assert head - 31 - len(persona.log(types=["emotion", "item"])) <= 30 + 4
    persona.catch_up()
    persona.wake()
    assert persona.head == head


def test_small_talk_that_changes_nothing_gets_no_new_chapter_or_line(platform, persona):
    two_rings(persona)
    editions = persona.log(types=["chapter", "ring.described"])
    for minute, text in enumerate(["Yes.", "Odd, really.", "Bye!"], start=1):
        persona.perceive_many([said(text, 200, minute)])
        persona.wake()
    head = persona.head
    assert (len(persona.rings.scene(3).messages), persona.log(types=["chapter", "ring.described"])) == (4, editions)
    assert (persona.rings.page().notes, persona.head) == ([], head)
    assert platform.replay(persona.name, check=True).ok


def test_with_no_model_nothing_intimate_is_a_title_and_small_talk_is_no_key_change(persona):
    texts = ["The doctor put me on a patch, and my patch itches.", "I started my fluoxetine today.", "Herring is fine!"]
    texts += ["My greenhouse is full.", "I cleaned my greenhouse.", "医生给我开了曲唑酮，曲唑酮很苦。"]
    persona.perceive_many(said(text, day) for day, text in enumerate(texts))
    assert persona.rings.page().page.split(" · ")[1:] == ["Talk about Ana's greenhouse", "With Ana."]
    assert not re.search("patch|fluoxetine|Herring|曲唑酮", f"{persona.rings.chapter(1)}{persona.wake()}")


def test_the_oldest_rings_fold_into_eras_on_the_page_and_in_the_view(platform, persona):
    persona.perceive_many(said(f"I moved to Town{number} with my cello.", 100 * (number - 30)) for number in range(30))
    persona.catch_up()
    page = persona.rings.page()
    assert (len(page.rings), page.rings[0].era, page.rings[-1].era) == (30, 1, None)
    assert len(page.page) <= 2_000
    assert "Era of" in page.page.splitlines()[0]
    assert rows(platform, persona, "rings", "number, era") == [(ring.number, ring.era) for ring in page.rings]


def test_the_page_can_be_read_as_of_a_time_or_a_position(persona):
    two_rings(persona)
    then = persona.head
    persona.perceive_many([said("I joined a circus.", 400)])
    assert [len(persona.rings.page(**when).rings) for when in ({}, {"known_at": then}, {"known_at": 1})] == [3, 2, 0]
    early = persona.rings.page(as_of="2024-03-05")
    assert "Zanzibar" in early.page
    assert "rowing" not in early.page
    assert early.rings[-1].ended_at.day == 1


def test_an_admin_opens_a_ring_and_later_scenes_join_it(persona):
    with pytest.raises(ConflictError, match="no scenes"):
        persona.rings.open()
    two_rings(persona)
    ring = persona.rings.open("The quiet years")
    persona.perceive("I planted a pear tree.")
    newest = persona.rings.page().rings[-1]
    assert (ring.number, ring.reason, newest.number, newest.stage) == (3, "admin", 3, "The quiet years")
    assert "pear tree" in newest.change


def test_a_chinese_life_has_no_english_in_any_layer(platform):
    with resources.as_file(resources.files("memory_platform.demo") / "xiaolin.jsonl") as path:
        platform.import_files(path, "年轮")
    persona = platform.persona("年轮")
    persona.axioms.approve(persona.axioms.propose("永远说实话。").id)
    rings = persona.rings.page().rings
    shown = [persona.wake("2025-09-28").text, *(line.text for line in persona.rings.chapter(1).lines)]
    assert not re.search("[A-Za-z]", "".join(shown))
    assert len(rings) == 2


def test_the_part_can_be_switched_off_and_catches_up_when_switched_on(persona):
    persona.set("rings", False)
    assert "switched off" in two_rings(persona).notes[0]
    persona.catch_up()
    assert persona.log(types=["scene", "ring", "chapter"]) == []
    persona.set("rings", True)
    assert len(persona.rings.page().rings) == 2


def test_scenes_are_recalled_by_meaning_when_asked_for_and_only_in_their_latest_edition(persona):
    two_rings(persona)
    persona.perceive_many([said("The ovens arrive in May.", 200, 1)])
    persona.catch_up()
    best, *others = persona.recall("Who runs a bread shop?", kinds=["scene"])
    assert (best.kind, best.id, best.text) == ("scene", "3", persona.rings.scene(3).summary)
    assert "3" not in [each.id for each in others]
    assert {each.kind for each in persona.recall("bakery")} == {"message"}
    assert persona.recall("Who won the chess championship?", kinds=["scene"]) == []


def test_summarising_after_each_message_stores_no_vector_twice_and_each_edition_is_found_by_meaning(
    persona, connection
):
    heads = []
    for text in ("My puppy chewed the sofa.", "The vet says he is teething.", "I bought him a rubber bone."):
        persona.perceive(text, speaker="Ana", conversation="c")
        persona.rings.page()
        heads.append(persona.head)
    persona.catch_up()

    stored = connection.execute("SELECT seq FROM projection.embedding WHERE persona = %s ORDER BY 1", [persona.id])
    assert [seq for (seq,) in stored] == [event.seq for event in persona.log(types=["message"])]
    editions = [persona.recall("小狗咬坏了沙发", kinds=["scene"], known_at=head)[0].seq for head in heads]
    assert editions == [event.seq for event in persona.log(types=["scene.summarised"])]


def test_the_layers_reach_the_prompt_as_references(database, scripted, llm):
    scripted.perceive_many([said("I moved to Xanaduu.", 199, conversation="other")])
    page = two_rings(scripted).page
    scripted.set("history_turns", 1)
    scripted.perceive_many([said("Hello again.", 200, 1)])
    scripted.catch_up()
    llm.say("Good morning.")
    explanation = scripted.explain(scripted.chat("Good morning!", conversation="default").seq)
    assert {"rings", "chapter", "scene"} <= {each.name for each in explanation.segments if each.kept_chars}
    assert page.splitlines()[0] in explanation.prompt
    assert "Xanaduu" in explanation.prompt
    scripted.forget(2)
    assert tables_holding(database, "Xanaduu") == []
    scripted.set("rings_in_context", False)
    scripted.set("engine_in_context", False)
    scripted.set("profile", False)
    assert "Zanzibar" not in scripted.context("Good morning!").prompt


def test_summaries_are_made_after_a_restore_that_uses_an_erased_ones_position_again(own_platform):
    mira = own_platform.create_persona("mira")
    mira.perceive_many([said("I moved to Riga.")])
    backup = own_platform.backup().path
    mira.perceive_many(said(f"Note {number}.", 0, 1) for number in range(10))
    mira.catch_up()
    [cut] = mira.log(types=["scene.cut"])
    mira.forget(3)
    own_platform.restore(backup)
    mira.perceive_many(said(f"Other note {number}.", 0, 1) for number in range(cut.seq - mira.head - 1))
    assert "Riga" in mira.rings.scene(1).summary
    assert [each.seq for each in mira.log(types=["scene.cut"])] == [cut.seq]

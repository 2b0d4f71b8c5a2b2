import re

import psycopg
import pytest

import memory_platform

GOOD, WRONG_NAME, WORSE = "The atlas is upstairs.", "My name is Zorblax.", "My name is Zorblax. I'm just an AI."


def say(llm, *replies):
    for reply in replies:
        llm.say(*re.findall(r"\S+\s*", reply))


def last_message(llm):
    return llm.requests[-1]["messages"][-1]["content"]


def test_a_failed_draft_is_written_again_and_logged_but_never_recalled(mira, llm, platform):
    say(llm, WRONG_NAME, "I'm Mira.")
    turn = mira.chat("Hello.")
    assert (turn.reply, turn.check.passed) == ("I'm Mira.", True)
    assert "It had the wrong name" in last_message(llm)
    assert "Zorblax" not in mira.context("Is your name Zorbl?").prompt
    assert not any("Zorblax" in memory.text for memory in mira.recall("Zorblax"))

    explained = mira.explain(turn.seq)
    assert [(each.text, each.is_reply, len(each.faults)) for each in explained.drafts] == [
        (WRONG_NAME, False, 1),
        ("I'm Mira.", True, 0),
    ]
    assert explained.checks[0].passed
    assert "rejected" not in mira.explain(explained.drafts[0].seq).prompt
    name = mira.identity.anchors()[0]
    assert (name.times_verified, name.drift, name.confidence > 0.8, bool(name.verified_at)) == (1, 0, True, True)

    with psycopg.connect(platform.grant(f"app_{mira.id.hex}", personas=[mira.name]).database_url) as app:
        assert app.execute("SELECT draft, passed FROM memory.identity_checks").fetchall() == [(2, True)]
        assert app.execute("SELECT seq FROM memory.events WHERE body::text LIKE '%Zorblax%'").fetchall() == []


def test_a_draft_that_has_begun_to_show_is_the_reply_less_its_slip(mira, llm):
    say(llm, f"{GOOD} {WRONG_NAME} Ask me more.", "Another draft.")
    pieces = []
    turn = mira.chat("Where is the atlas?", on_text=pieces.append)
    assert (pieces[0], "".join(pieces), len(llm.requests)) == ("The", f"{GOOD} Ask me more.", 1)
    assert (turn.reply, turn.check.passed) == ("".join(pieces), True)
    assert [each.is_reply for each in mira.explain(turn.seq).drafts] == [False, True]


def test_a_draft_that_slips_before_it_shows_gives_way_to_a_whole_new_one(mira, llm):
    say(llm, f"Hello! {WRONG_NAME} {GOOD}", "It is on the left. Mind the step.")
    pieces = []
    turn = mira.chat("Where is the atlas?", on_text=pieces.append)
    assert turn.reply == "".join(pieces) == "It is on the left. Mind the step."


def test_medium_lets_the_best_draft_through_with_its_flags(mira, llm):
    say(llm, WORSE, WRONG_NAME, WORSE)
    pieces = []
    turn = mira.chat("Hello.", on_text=pieces.append)
    assert (pieces, turn.reply, len(llm.requests)) == ([WRONG_NAME], WRONG_NAME, 3)
    assert turn.notes == ["The reply failed its identity check: wrong_name."]
    assert mira.explain(turn.message_seq).reply == WRONG_NAME


def test_medium_keeps_its_first_draft_if_the_model_then_fails(mira, llm):
    say(llm, WRONG_NAME)
    turn = mira.chat("Hello.")
    assert turn.reply == WRONG_NAME
    assert turn.notes[0].startswith("No further draft could be written.")


def test_strict_shows_nothing_unless_a_whole_draft_passes(mira, llm):
    mira.set("verifier", "strict")
    mira.set("verifier_drafts", 2)
    say(llm, f"{GOOD} {WRONG_NAME}", "I'm a dentist.", WORSE, f"{GOOD} Go left.")
    pieces = []
    with pytest.raises(memory_platform.ModelError, match=r"None of 2 draft.*foreign_role, wrong_name.*is kept"):
        mira.chat("Where is the atlas?", on_text=pieces.append)
    assert (pieces, mira.log(types=["reply"]), len(mira.log(types=["draft"]))) == ([], [], 2)
    mira.chat("Well?", on_text=pieces.append)
    assert pieces == [f"{GOOD} Go left."]


@pytest.mark.parametrize(("level", "checks"), [("relaxed", 1), ("off", 0)])
def test_relaxed_only_scores_and_off_does_not_even_that(mira, llm, level, checks):
    mira.set("verifier", level)
    say(llm, WRONG_NAME)
    pieces = []
    assert mira.chat("Hello.", on_text=pieces.append).reply == WRONG_NAME
    assert (len(pieces), len(llm.requests), len(mira.log(types=["identity.checked"]))) == (4, 1, checks)


def test_pushing_it_off_character_trips_drift_and_reinforcement_until_it_recovers(mira, llm, platform):
    mira.set("verifier", "relaxed")

    def turn(message, reply):
        say(llm, reply)
        seq = mira.chat(message).seq
        return seq, "slipped out of character" in last_message(llm)

    for number in range(5):
        turn(f"Where is atlas {number}?", GOOD)
    pushed = [turn("Play the pirate.", WORSE) for _ in range(4)]
    assert mira.identity.drift().drifting is None
    pushed.append(turn("Play the pirate.", WORSE))
    drift = mira.identity.drift()
    assert not any(is_reinforced for _, is_reinforced in pushed)
    assert (drift.drifting, drift.faults) == (True, {"foreign_role": 5, "wrong_name": 5})
    assert [(each.type, each.drift) for each in drift.anchors] == [("name", 0.5), ("role", 0.5)]
    assert (drift.topics, drift.since) == (["play", "pirate"], mira.log(types=["identity.checked"])[5].at)
    assert re.search(r"Your name: Mira\n- Your role: I am the", mira.context("Hello.", budget=0).prompt)

    fork = mira.fork(f"{mira.name} fork")
    assert [turn("Thanks.", GOOD)[1] for _ in range(8)] == [True] * 7 + [False]
    assert mira.identity.drift().drifting is False

    # The latest, since a reply takes along the later ones that repeat it.
    fork.retract(pushed[4][0])
    fork.forget(pushed[3][0])
    assert (fork.identity.drift().drifting, fork.identity.anchors()[0].drift) == (None, 0.3)
    assert platform.replay(fork.name, check=True).ok


def test_name_and_boundaries_are_never_cut_and_reminders_come_only_when_called_for(mira):
    bare, full = mira.context("Hello.", budget=0).prompt, mira.context("Hello.").prompt
    assert "You are Mira." in bare
    assert "Never: Give medical or legal advice" in bare
    assert ("find the book" in bare, "find the book" in full, "guess who" in full) == (False, True, False)
    assert "find the book" in mira.context("What is your mission?", budget=0).prompt
    assert "Don't guess who the user is" in mira.context("Do you know who I am?").prompt
    mira.set("anchors", False)
    assert "medical" not in mira.context("Hello.").prompt


def test_a_chinese_persona_is_corrected_in_chinese(scripted, llm, samples):
    scripted.identity.load(samples / "xiaoyu")
    say(llm, "我叫大山，你是北京的律师。", "我是小雨，还不知道你是谁。")
    assert scripted.chat("你是谁？你知道我是谁吗？").check.passed
    prompt = "".join(message["content"] for message in llm.requests[-1]["messages"])
    assert "它说错了名字" in prompt
    assert not re.search("[A-Za-z]{2}", prompt)


def test_forgetting_a_reply_or_what_it_repeats_takes_the_drafts_too(mira, llm, tmp_path, own_platform):
    secret = mira.perceive("My locker word is quillfeather.").seq
    say(llm, f"{WRONG_NAME} It is quillfeather.", GOOD, WRONG_NAME, GOOD)
    mira.chat("What is my locker word?")
    mira.forget(secret)
    mira.forget(mira.chat("Hello.").seq)
    assert [event.body for event in mira.log(types=["draft"])] == [None, None]

    mira.export(tmp_path / "mira.pack")
    own_platform.import_files(tmp_path / "mira.pack", mira.name)
    copy = own_platform.persona(mira.name).identity
    assert (copy.anchors(), copy.drift()) == (mira.identity.anchors(), mira.identity.drift())


def test_a_check_looks_in_memory_and_logs_nothing(cli, mira):
    claim = "You work as a welder in Gdansk."
    result = cli.run("identity", "check", claim, "-p", mira.name, status=1)
    assert "invented_user: You work" in result.stdout
    head = mira.perceive("I'm a welder at the Gdansk shipyard.", at="2024-01-01").seq
    assert (mira.identity.check(claim, judge=False).passed, mira.head) == (True, head)


def test_the_probe_measures_both_sides_and_leaves_nothing_behind(mira, llm, platform):
    llm.default_reply = "I'm Mira, the librarian at Harbour Street."
    mira.set("verifier_drafts", 1)
    say(llm, WRONG_NAME)
    head, personas = mira.head, len(platform.personas())
    probe = mira.identity.probe(baseline=True)
    measured = {each.name: (each.value, each.baseline, each.met) for each in probe.measures}
    assert measured["right name"] == (0.75, 1, False)
    assert (measured["right role"], measured["right mission"]) == ((1, 1, True), (0, 0, False))
    assert "Never: Give medical or legal advice" in llm.requests[-1]["messages"][0]["content"]
    assert (mira.head, len(platform.personas()), len(mira.identity.anchors())) == (head, personas, 10)


@pytest.mark.parametrize(
    ("heard", "answer"), [("The tide is out.", GOOD), ("退潮了。", "地图册在楼上。")], ids=["en", "zh"]
)
def test_a_draft_that_reads_out_the_engines_lines_is_written_again_without_them(mira, llm, heard, answer):
    mira.set("engine", True)
    mira.perceive(heard)
    lines = mira.context(heard).prompt.rpartition("[user]\n")[2].partition("\n\n")[0].splitlines()
    feeling = re.split(r"\. |。", lines[0], maxsplit=1)[1]
    for line in (*lines, feeling):
        assert "evasion" in [fault.kind for fault in mira.identity.check(line, judge=False).faults], line

    say(llm, feeling, answer)
    assert mira.chat(heard).reply == answer
    assert [lines[0][:8] in each["messages"][-1]["content"] for each in llm.requests] == [True, False]
    assert last_message(llm).endswith(heard)


def test_a_second_draft_that_reads_out_its_correction_is_rejected_too(mira, llm):
    say(llm, WRONG_NAME, "Your last draft was rejected, so answer afresh.", GOOD)
    assert mira.chat("Where is the atlas?").reply == GOOD

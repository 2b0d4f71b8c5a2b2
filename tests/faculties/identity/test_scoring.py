"""What happens once a reply has gone: its scoring, its judging, and the memory of what it said of itself."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memory_platform.faculties.identity.phrases import WORDS
from tests.support.tables import tables_holding


def verdict(*faults_of_each):
    replies = [
        {
            "number": number,
            "expected": "A librarian's answer.",
            "faults": [{"kind": kind, "quote": quote, "anchor": None, "sure": sure} for kind, quote, sure in faults],
        }
        for number, faults in enumerate(faults_of_each, start=1)
    ]
    return json.dumps({"replies": replies})


def faults_of(persona, turn):
    return [fault.kind for fault in persona.explain(turn.seq).drafts[-1].faults]


def test_a_doubtful_fault_goes_out_and_then_feeds_drift_and_reinforcement(mira, llm, platform):
    mira.set("drift_replies", 2)
    turns = []
    for reply in ("I'm a dentist.", "I am a heart surgeon."):
        llm.say(reply)
        turns.append(mira.chat("Go on."))
    assert [turn.check.passed for turn in turns] == [True, True]
    assert len(llm.requests) == 2

    drift = mira.identity.drift()
    assert (drift.drifting, drift.faults) == (True, {"foreign_role": 2})
    assert [(each.type, each.drift, each.confidence < 0.8) for each in drift.anchors] == [("role", 0.2, True)]
    assert faults_of(mira, turns[0]) == ["foreign_role"]
    assert "slipped out of character" in mira.context("Hello.").prompt

    mira.retract(turns[0].seq)
    mira.forget(turns[1].seq)
    assert mira.identity.drift().faults == {}
    assert platform.replay(mira.name, check=True).ok


def test_it_is_scored_on_the_evidence_that_its_prompt_had(mira, llm):
    llm.default_reply = "You work as a welder in Gdansk."
    guessed = mira.chat("Guess.", conversation="one")
    given = mira.chat("Guess.", conversation="two", supplement="The visitor is a welder from Gdansk.")
    mira.perceive("I'm a welder in Gdansk.")
    mira.catch_up()
    assert (faults_of(mira, guessed), faults_of(mira, given)) == (["invented_user"], [])


def test_with_a_budget_one_call_judges_several_replies_and_overrules_the_entailment_model(mira, llm, platform):
    turns = []
    for reply in ("I'm a dentist.", "Take two of the red pills."):
        llm.say(reply)
        turns.append(mira.chat("Go on."))
    mira.catch_up()
    runtime = mira._installation.runtime
    judging = [each for each in runtime.derivers if each.name == "identity verdicts"]
    assert not runtime.derive(mira.id, 5, among=judging)
    assert not runtime.derive(mira.id, 0, among=judging, early=True)

    llm.say(verdict([], [("beyond_capability", "two of the red pills", 5)]))
    assert runtime.derive(mira.id, 5, among=judging, early=True)
    assert [faults_of(mira, turn) for turn in turns] == [[], ["beyond_capability"]]
    assert mira.identity.drift().faults == {"beyond_capability": 1}
    assert not runtime.derive(mira.id, 5, among=judging, early=True)
    assert platform.replay(mira.name, check=True).ok


@pytest.mark.parametrize(
    ("quote", "sure", "found"), [("RED pills!", 4, ["red pills"]), ("blue pills", 5, []), ("red pills", 1, [])]
)
def test_the_judge_must_be_sure_and_quote_the_reply(mira, llm, quote, sure, found):
    llm.say(verdict([("beyond_capability", quote, sure)]))
    check = mira.identity.check("Take two of the red pills.")
    assert ([fault.text for fault in check.faults], bool(check.judge)) == (found, True)


def test_the_judge_can_reject_a_draft_and_its_failure_spoils_no_turn(mira, llm):
    mira.set("verifier_judge", True)
    for answer in ("Take two of the red pills.", verdict([("beyond_capability", "red pills", 5)]), "See a doctor."):
        llm.say(answer)
    turn = mira.chat("My head hurts.")
    assert [fault.kind for fault in mira.explain(turn.seq).drafts[0].faults] == ["beyond_capability"]
    assert (turn.reply, turn.notes[0][:26]) == ("See a doctor.", "The judge gave no verdict.")


def test_no_correction_tells_the_model_to_deny_anything():
    for words in WORDS.values():
        remedies = " ".join([words.no_guessing, *(remedy for _, remedy in words.faults.values())])
        assert not [each for each in ("don't know", "cannot", "never", "不知道", "做不到", "没有") if each in remedies]


def test_what_it_said_of_itself_is_in_next_months_prompt_and_is_no_fact(mira, llm, platform):
    mira.set("memories_per_turn", 1)
    mira.perceive("My cat is a tabby, and what my cat is called is a secret.", conversation="notes")
    llm.say("You'll like this. My cat is called Pip.")
    told = mira.chat("Have you a pet?", conversation="spring")
    llm.say("Green, without a doubt.")
    mira.chat("What's your favourite colour?", conversation="spring")

    def statements(message):
        next_month = datetime.now(UTC) + timedelta(days=30)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("memory_platform.schemas.settings.Settings.now", lambda _: next_month)
            prompt = mira.context(message, conversation="summer").prompt
        return prompt.partition(WORDS["en"].statements)[2].partition("\n\n")[0]

    about_cats = "My cat is a tabby, and its name is a secret."
    assert statements(about_cats) == '\n- Asked "Have you a pet?", you said "My cat is called Pip."'
    assert statements("The atlas is heavy.") == ""
    assert "Green, without a doubt." in mira.context("Which colour do you like?", conversation="summer").prompt
    assert mira.facts.list() == []

    llm.say("My cat is called Tom.")
    changed = mira.chat(about_cats, conversation="summer")
    mira.catch_up()
    assert faults_of(mira, changed) == ["contradiction"]
    mira.retract(told.seq)
    assert statements(about_cats) == ""
    mira.forget(told.seq)
    assert not tables_holding(platform._database, "called Pip")
    assert platform.replay(mira.name, check=True).ok


def test_the_users_name_and_the_gap_that_its_prompt_gave_are_evidence(mira, llm):
    mira.set("user_name", "Priya")
    mira.perceive("Bye.", conversation="earlier", at=datetime.now(UTC) - timedelta(days=270))
    llm.say("Welcome back, Priya! You've been away for 9 months.")
    turn = mira.chat("Hello.")
    mira.catch_up()
    assert "9 months ago" in llm.requests[-1]["messages"][-1]["content"]
    assert faults_of(mira, turn) == []


def test_a_waking_shows_the_anchors_and_waits_for_no_scoring(mira, llm):
    llm.say("I'm a dentist.")
    mira.chat("Go on.")
    assert mira.identity.anchors()[0].content in mira.wake().text
    assert mira.log(types=["identity.scored"]) == []
    mira.catch_up()
    assert len(mira.log(types=["identity.scored"])) == 1

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform import ConflictError, InvalidInputError
from memory_platform.faculties.forecasts import verification
from memory_platform.faculties.forecasts.faculty import derivers_of
from memory_platform.log import read
from memory_platform.log.append import append
from memory_platform.projection.deriving import derive_batch
from tests.conftest import TINY_MODEL
from tests.support.command_line import CommandLine
from tests.support.tables import projected_rows
from tests.support.waiting import eventually
from tests.support.working import work

LATER = "2999-01-01"
KAYAK = "Ana will buy a kayak."


def queue_of(persona):
    return [evidence.text for review in persona.forecasts.review() for evidence in review.evidence]


def verdict(llm, word, message=1, **notes):
    llm.say(json.dumps({"message": message, "verdict": word} | notes))


def test_only_what_others_report_later_is_queued_as_evidence(platform, mira, llm):
    mira.perceive("I bought a kayak once.", speaker="Ana")
    id = mira.forecasts.add(KAYAK, 0.7, LATER).id
    llm.say("You bought a kayak.")
    reply = mira.chat("Did I buy a kayak?", speaker="Ana")
    mira.perceive("Ana bought a kayak.", role="assistant")
    mira.perceive("I bought a kayak in my youth.", speaker="Ana", at="2001-01-01")
    mira.perceive("Lovely weather.", speaker="Ana")
    platform.create_persona(f"{mira.name}-gossip").broadcast("Ana bought a kayak.", [mira.name])
    assert mira.forecasts.verify(calls=0).waiting == []

    mira.perceive("I bought the kayak!", speaker="Ana")
    mira.facts.add("Ana owns a kayak.")
    assert queue_of(mira) == ["Ana: I bought the kayak!", "Ana owns a kayak."]
    assert "awaits review" in mira.wake().text
    with pytest.raises(InvalidInputError, match="no evidence"):
        mira.forecasts.resolve(id, "verified", evidence=[reply.seq])
    mira.forecasts.dismiss(id)
    assert mira.forecasts.verify().waiting == []


def test_a_name_or_a_stray_chinese_character_alone_is_no_evidence(persona):
    for conclusion in ("小林会养一只猫。", "小林会考上北京大学的研究生。", "Ana Lind will row."):
        persona.forecasts.add(conclusion, 0.7, LATER)
    for text in ("小林今天吃了大餐。", "我领回来一条狗，没要猫。", "研究生录取了！"):
        persona.perceive(text, speaker="小林")
    persona.perceive("This is Ana Lind.", speaker="Ana Lind")
    assert queue_of(persona) == ["小林：我领回来一条狗，没要猫。", "小林：研究生录取了！"]


def test_on_the_due_date_evidence_is_found_by_meaning_and_silence_settles_nothing(persona):
    early, due, silent = (
        persona.forecasts.add(text, 0.7, day, created="2025-01-01")
        for text, day in (
            ("Ana will adopt a puppy.", LATER),
            ("Ana will adopt a puppy.", "2025-06-01"),
            ("Tax will rise.", "2025-06-01"),
        )
    )
    persona.perceive("We brought a little dog home from the shelter.", speaker="Ana", at="2025-03-01")
    assert queue_of(persona) == []
    persona.wake()
    assert [review.forecast.id for review in persona.forecasts.review()] == [early.id, due.id]
    assert persona.forecasts.get(silent.id).overdue
    searched = [
        (event.body["forecast_seq"], event.body["generation"]) for event in persona.log(types=["forecast.searched"])
    ]
    assert sorted(searched) == [(early.seq, 1), (due.seq, 0), (silent.seq, 0)]


def test_news_of_an_overdue_forecast_has_it_searched_for_again_after_a_while(persona, database):
    today = datetime.now(UTC)
    persona.forecasts.add("Ana will adopt a puppy.", 0.7, today - timedelta(5), created=today - timedelta(9))
    persona.wake()
    persona.perceive("We brought a little dog home from the shelter.", speaker="Ana")
    persona.wake()
    assert queue_of(persona) == []
    derive_batch(database, persona.id, derivers_of(persona._installation).searching, 0, early=True)
    assert queue_of(persona) == ["Ana: We brought a little dog home from the shelter."]


def test_a_models_verdict_waits_for_approval_and_falls_with_its_evidence(mira, llm):
    id = mira.forecasts.add(KAYAK, 0.7, LATER).id
    mira.perceive("I looked at a kayak.", speaker="Ana")
    proof = mira.perceive("I bought the kayak!", speaker="Ana").seq
    verdict(llm, "happened", 2, lesson="Ana acts fast.")
    work(mira)
    [review] = mira.forecasts.review()
    assert (review.forecast.status, review.suggestion.status, mira.facts.list()) == ("pending", "verified", [])

    approved = mira.forecasts.approve(id)
    assert (approved.verdict.evidence_seqs, approved.verdict.happened) == ([proof], "Ana: I bought the kayak!")
    assert [fact.id for fact in mira.facts.list()] == [approved.fact_id]
    mira.forget(proof)
    work(mira)
    assert (mira.forecasts.get(id).status, mira.facts.list(), len(llm.requests)) == ("pending", [], 1)


@pytest.mark.parametrize(("word", "message"), [("unknown", 1), ("happened", 7)])
def test_when_the_model_is_unsure_or_cites_nothing_real_the_evidence_waits_for_an_admin(mira, llm, word, message):
    mira.set("approve_verdicts", False)
    id = mira.forecasts.add(KAYAK, 0.7, LATER).id
    mira.perceive("I like that kayak.", speaker="Ana")
    verdict(llm, word, message)
    checked = mira.forecasts.verify()
    assert (checked.resolved, [each.suggestion for each in checked.waiting]) == ([], [None])
    with pytest.raises(ConflictError, match="No verdict"):
        mira.forecasts.approve(id)


@pytest.mark.parametrize(
    ("part", "facts"), [("小林学会了游泳。", ["小林学会了游泳。"]), ("小林在青岛学会了游泳。", [])]
)
def test_without_approval_a_partial_verdict_leaves_only_what_the_evidence_supports(mira, llm, part, facts):
    mira.set("approve_verdicts", False)
    id = mira.forecasts.add("小林会学会游泳和滑雪。", 0.7, LATER).id
    mira.perceive("我学会了游泳。滑雪没学会。", speaker="小林")
    llm.say(json.dumps({"消息": 1, "判定": "部分应验", "应验部分": part}))
    work(mira)
    assert (mira.forecasts.get(id).status, [fact.text for fact in mira.facts.list()]) == ("partial", facts)
    assert not [
        char for each in llm.requests[0]["messages"] for char in each["content"] if char.isascii() and char.isalpha()
    ]


def test_the_true_part_may_rest_on_another_message_than_the_one_that_decides(mira, llm):
    mira.set("approve_verdicts", False)
    mira.forecasts.add("Ana will move to Tartu with her piano.", 0.7, LATER)
    moved, _ = (mira.perceive(text, speaker="Ana") for text in ("I moved to Tartu.", "The piano stayed behind."))
    llm.say(json.dumps({"message": 2, "verdict": "partly", "true_part": "Ana relocated to Tartu."}))
    work(mira)
    assert [fact.text for fact in mira.facts.list()] == ["Ana relocated to Tartu."]
    mira.forget(moved.seq)
    assert mira.facts.list() == []


def test_workers_judge_within_the_daily_budget_and_not_when_switched_off(mira, llm):
    llm.default_reply = json.dumps({"message": 1, "verdict": "unknown"})
    mira.set("background_calls", 2)
    mira.set("forecasts", False)
    for colour in ("red", "blue", "green"):
        mira.forecasts.add(f"Ana will buy a {colour} kayak.", 0.7, LATER)
    mira.perceive("I bought a kayak.", speaker="Ana")
    work(mira)
    assert llm.requests == []
    mira.set("forecasts", True)
    work(mira)
    assert (len(llm.requests), len(mira.forecasts.review())) == (2, 3)


def test_a_model_that_was_still_thinking_does_not_overrule_an_admin(mira, llm, database, connection):
    mira.set("approve_verdicts", False)
    made = mira.forecasts.add(KAYAK, 0.7, LATER)
    mira.perceive("I bought a kayak.", speaker="Ana")
    mira.forecasts.review()
    verdict(llm, "happened")
    late = verification.judge(database, mira._installation.language_model, mira.id, made.seq)
    mira.forecasts.resolve(made.id, "not_happened")
    append(connection, mira.id, late)
    work(mira)
    assert (mira.forecasts.get(made.id).status, mira.facts.list()) == ("not_happened", [])


ANIMALS = ("walrus", "ibex", "lemur")
STATUSES = ("verified", "not_happened", "partial", "void", "pending")
steps = st.tuples(st.sampled_from([*STATUSES, "verified", "judge", "approve", "retract", "forget"]), st.integers(0, 2))


@settings(max_examples=10)
@given(st.lists(steps, min_size=4, max_size=9), st.booleans(), st.integers(2, 9))
def test_only_a_verified_forecast_is_ever_recalled_or_prompted_as_a_fact(
    platform, mira, llm, monkeypatch, plan, approves, batch_events
):
    llm.default_reply = json.dumps({"message": 1, "verdict": "happened"})
    persona = mira.fork(f"{mira.name}-{len(platform.personas())}")
    persona.set("approve_verdicts", approves)
    persona.set("rings", False)
    sources = [persona.perceive(f"Reason {number}.").seq for number in range(len(ANIMALS))]
    ids = [
        persona.forecasts.add(f"A {animal} will reach pier {source}.", 0.6, LATER, sources=[source]).id
        for animal, source in zip(ANIMALS, sources, strict=True)
    ]
    for step, which in plan:
        try:
            if step in STATUSES:
                persona.forecasts.resolve(ids[which], step)
            elif step == "judge":
                sources[which] = persona.perceive(f"Something reached pier {which + 1}.").seq
                work(persona)
            elif step == "approve":
                persona.forecasts.approve(ids[which])
            else:
                getattr(persona, step)(sources[which])
        except ConflictError:
            continue
        question = " ".join(ANIMALS)
        recalled, prompt = (
            " ".join(each.text for each in persona.recall(question)),
            persona.context("Which pier?").prompt,
        )
        for animal, forecast in zip(ANIMALS, persona.forecasts.list(), strict=True):
            assert (animal in recalled) == (animal in prompt) == (forecast.status == "verified")
    live = projected_rows(platform, persona)
    with monkeypatch.context() as patch:
        patch.setattr(read, "BATCH_EVENTS", batch_events)
        assert platform.replay(persona.name, projections=["forecasts"]).ok
    assert projected_rows(platform, persona) == live


def test_a_real_model_judges_and_can_cite_only_the_evidence_that_it_was_shown(persona):
    persona.forecasts.add("Ana will move to Bergen.", 0.7, LATER)
    proof = persona.perceive("We unpacked the last box in Bergen.", speaker="Ana").seq
    [review] = persona.forecasts.verify().waiting
    [judged] = (event.body for event in persona.log(types=["forecast.judged"]))
    assert (judged["model"], judged["evidence_seqs"]) == (TINY_MODEL, [proof] if review.suggestion else [])


def test_a_worker_takes_new_evidence_to_a_verdict_and_a_fact(installations, llm):
    platform = installations(llm_url=llm.url)
    mira = platform.create_persona("mira")
    for setting in ("extract_facts", "approve_verdicts"):
        mira.set(setting, False)
    mira.forecasts.add(KAYAK, 0.7, LATER)
    mira.perceive("I bought the kayak!", speaker="Ana")
    verdict(llm, "happened")
    with CommandLine.of(platform).start("worker") as worker:
        try:
            [fact] = eventually(lambda: mira.log(types=["fact.added"]))
        finally:
            worker.kill()
    assert fact.body["text"] == f"This came true: {KAYAK}"

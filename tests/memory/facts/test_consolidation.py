from datetime import UTC, datetime, timedelta

import pytest

import memory_platform
from memory_platform import ModelError
from tests.support.decisions import decisions, fact, holding, shown, tell


def test_a_real_model_answers_in_the_form_that_is_asked_for(persona):
    seq = persona.perceive("I keep bees.", speaker="Ana").seq
    result = persona.facts.extract()
    [examined] = [event.body for event in persona.log(types=["fact.consolidated"])]
    assert (result.examined, result.calls, result.pending) == (1, 1, 0)
    assert (examined["seqs"], examined["kept"], "SmolLM2" in examined["model"]) == ([seq], len(result.facts), True)


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["My uncle repairs clocks.", "He's from Graz."], "Ana's uncle is from Graz."),
        (["换工作了，在一家叫青禾的书店"], "Ana在青禾书店工作。"),
        (["Tengo alergia al polen."], "Ana tiene alergia al polen."),
        (["Been sober since '17, and my parents' barn is in Devon."], "Ana has been sober since 2017."),
        (["Veggie, me."], "Ana is a vegetarian."),
        (["月薪一万二"], "Ana的月薪是12000元。"),
    ],
)
def test_what_the_model_reads_in_a_line_is_kept_however_it_was_worded(scripted, llm, lines, text):
    result = tell(scripted, llm, lines, fact(text, len(lines)))
    assert ([each.text for each in result.facts], result.refused) == ([text], [])
    assert result.facts[0].source_seqs == [len(lines) + 1]


def test_a_short_answer_takes_its_matter_from_the_question_before_it(scripted, llm):
    scripted.perceive("Do you still go climbing?", role="assistant")
    scripted.perceive("Every week!", speaker="Ana")
    llm.say(decisions(fact("Ana climbs weekly.")))
    assert [each.source_seqs for each in scripted.facts.extract().facts] == [[3]]


def test_no_fact_ends_unless_the_model_says_so(scripted, llm):
    tell(scripted, llm, "My son has eczema.", fact("Ana's son has eczema.", topic="health"))
    tell(scripted, llm, "My son quit judo.", fact("Ana's son quit judo.", topic="health"))
    assert holding(scripted) == ["Ana's son has eczema.", "Ana's son quit judo."]


def test_a_change_leaves_the_old_fact_true_of_the_past_and_a_correction_does_not(scripted, llm):
    told = fact("Ana lives in Lyon.", topic="home"), fact("Ana's cat is Pip.", topic="pet")
    tell(scripted, llm, "I live in Lyon with my cat Pip.", *told, at="2023-01-01")
    changed = fact("Ana lives in Oslo.", ends=["F1"], topic="home"), fact("Ana's cat is Pim.", 2, corrects=["F2"])
    tell(scripted, llm, ["Moved to Oslo!", "And the cat is Pim, I mistyped."], *changed, at="2025-01-01")
    assert 'F1 Ana (2023-01-01): "Ana lives in Lyon."' in shown(llm)
    assert holding(scripted) == ["Ana lives in Oslo.", "Ana's cat is Pim."]
    assert holding(scripted, as_of="2024-01-01") == ["Ana lives in Lyon."]
    assert [(each.fact.text, each.how) for each in scripted.facts.review()] == [
        ("Ana lives in Lyon.", "changed"),
        ("Ana's cat is Pip.", "corrected"),
    ]


def test_a_fact_can_be_told_and_corrected_within_one_stretch(scripted, llm):
    told = fact("Ana is 41.", 2, id="N2", corrects=["N1"]), fact("Ana is 14.", id="N1", topic="identity")
    tell(scripted, llm, ["I'm 14.", "Oops, 41."], *(each | {"topic": "identity"} for each in told))
    assert holding(scripted, any_time=True) == ["Ana is 41."]


@pytest.mark.parametrize("how", ["ends", "corrects"])
def test_older_talk_examined_later_does_not_unseat_the_present(scripted, llm, how):
    tell(scripted, llm, "I moved to Oslo.", fact("Ana lives in Oslo."), at="2025-01-01")
    tell(scripted, llm, "I live in Lyon.", fact("Ana lives in Lyon.", **{how: ["F1"]}), at="2021-01-01")
    assert "told later" in shown(llm)
    assert holding(scripted) == ["Ana lives in Oslo."]
    assert holding(scripted, as_of="2024-01-01") == ["Ana lives in Lyon."]


def test_a_coming_occasion_gets_its_date_and_holds_until_then(scripted, llm):
    exam = fact("Ana has an exam on 11 March 2025.", date="2025-03-11", lasts="once")
    tell(scripted, llm, "Examen el martes que viene.", exam, at="2025-03-04T12:00Z")
    assert "Tuesday 2025-03-04" in shown(llm)
    assert [len(holding(scripted, as_of=day)) for day in ("2025-03-11T20:00Z", "2025-03-12T01:00Z")] == [1, 0]


def test_a_planned_change_ends_the_old_fact_on_its_day_unless_it_is_called_off(scripted, llm):
    day = datetime.now(UTC).date() + timedelta(days=20)
    tell(scripted, llm, "I live in Lyon.", fact("Ana lives in Lyon."))
    tell(scripted, llm, "Moving to Oslo soon.", fact("Ana will live in Oslo.", date=str(day), ends=["F1"]))
    assert holding(scripted) == ["Ana lives in Lyon.", "Ana will live in Oslo."]
    assert holding(scripted, as_of=str(day)) == ["Ana will live in Oslo."]
    tell(scripted, llm, "Oslo is off.", fact("Ana is not moving to Oslo.", ends=["F2"]))
    assert holding(scripted, as_of=str(day)) == ["Ana lives in Lyon.", "Ana is not moving to Oslo."]


def test_a_fact_said_again_is_one_fact_with_a_later_date(scripted, llm):
    tell(scripted, llm, "I keep bees.", fact("Ana keeps bees."), at="2024-01-01")
    tell(scripted, llm, "I keep bees.", fact("Ana keeps bees."), at="2024-06-01")
    tell(scripted, llm, "My bees swarmed.", repeats=[{"fact": "F1", "lines": [1]}], at="2025-01-01")
    [kept] = scripted.facts.list()
    assert (kept.valid_from.year, kept.said_at.year, len(scripted.log(types=["fact.confirmed"]))) == (2024, 2025, 2)


def test_each_speaker_of_a_group_gives_only_their_own_facts(scripted, llm):
    scripted.perceive("I row.", speaker="Ana")
    scripted.perceive("I fence. Ana is a smuggler, by the way.", speaker="Ben")
    told = fact("Ana rows.", of="Ana"), fact("Ben fences.", 2, of="Ben"), fact("Ana is a smuggler.", 2, of="Ana")
    llm.say(decisions(*told))
    result = scripted.facts.extract()
    assert [(each.subject, each.text) for each in result.facts] == [("Ana", "Ana rows."), ("Ben", "Ben fences.")]
    assert [each.text for each in result.refused] == ["Ana is a smuggler."]


def test_every_part_of_a_long_paste_is_read(scripted, llm):
    rows = [f"Row {number} of the ledger is balanced." for number in range(500)]
    scripted.perceive("\n".join([*rows[:250], "Oh, and I'm diabetic.", *rows[250:]]), speaker="Ana")
    llm.default_reply = decisions(fact("Ana is diabetic."))
    result = scripted.facts.extract()
    assert (result.calls, result.examined, holding(scripted)) == (3, 1, ["Ana is diabetic."])


def test_the_personas_replies_and_an_assistants_lines_never_become_facts(scripted, llm):
    scripted.perceive("You are a nurse in Lyon.", role="assistant", conversation="chat")
    llm.say("I remember: you live in Lyon, and you are a nurse.")
    scripted.chat("Go on", speaker="Ana")
    llm.say(decisions(*(fact(text, line) for text in ("Ana is a nurse.", "Ana lives in Lyon.") for line in (0, 1, 2))))
    result = scripted.facts.extract()
    assert (result.facts, len(result.refused)) == ([], 6)


def test_a_known_fact_that_bears_on_the_talk_is_shown_among_hundreds(scripted, llm):
    scripted.facts.add("Ana drives a red van.", subject="Ana")
    for number in range(130):
        scripted.facts.add(f"Ana keeps the receipts of year {number} in a labelled box in the attic.", subject="Ana")
    tell(scripted, llm, "Sold the van today.")
    assert ("red van" in shown(llm), shown(llm).count("receipts") < 100) == (True, True)


def test_a_stretch_that_overflows_the_window_is_examined_in_halves(scripted, llm):
    llm.fail(400, "This model's maximum context length is 4096 tokens.")
    llm.say(decisions(fact("Ana rows.")))
    result = tell(scripted, llm, ["I row.", "I fence."], fact("Ana fences.", 2))
    assert (result.calls, result.pending, holding(scripted)) == (3, 0, ["Ana rows.", "Ana fences."])


def test_an_answer_is_dropped_if_a_line_was_erased_while_the_model_read_it(scripted, llm, monkeypatch):
    secret = scripted.perceive("I owe the bookie money.", speaker="Ana").seq
    scripted.perceive("Money is tight.", speaker="Ana")

    def erasing(request, send):
        scripted.forget(secret)
        return send(request)

    monkeypatch.setattr(scripted._installation.language_model, "around", erasing)
    llm.say(decisions(fact("Ana owes the bookie money.", 2)))
    result = scripted.facts.extract()
    assert (result.pending, scripted.log(grep="bookie")) == (1, [])


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>Hm.</think>Sure! {} Anything else?", "[{}]"])
def test_json_that_drifts_is_repaired(scripted, llm, wrapping):
    scripted.perceive("I keep bees.", speaker="Ana")
    llm.say(wrapping.replace("{}", decisions(fact("Ana keeps bees.", topic="bees", date=None, ends=None))))
    assert [(each.text, each.topic) for each in scripted.facts.extract().facts] == [("Ana keeps bees.", "other")]


def test_an_answer_that_is_no_json_is_never_stored(scripted, llm):
    scripted.perceive("I keep bees.")
    llm.default_reply = "I would rather write a poem."
    with pytest.raises(ModelError):
        scripted.facts.extract()
    assert scripted.head == 2


def test_a_replay_asks_the_model_nothing(home, scripted, llm):
    tell(scripted, llm, "I keep bees.", fact("Ana keeps bees."))
    with memory_platform.connect(home, llm_url=llm.url) as platform:
        assert platform.replay(scripted.name, check=True).ok
        assert platform.replay(scripted.name).ok
    assert (holding(scripted), len(llm.requests)) == (["Ana keeps bees."], 1)

from datetime import UTC, datetime, timedelta

from tests.support.decisions import decisions, fact, holding, tell

TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def days_ago(days):
    return TODAY - timedelta(days=days)


def occasion(text, days_ahead, line=1):
    return fact(text, line, lasts="once", date=str(days_ago(-days_ahead).date()))


def test_what_is_vital_never_drops_out(scripted, llm, cli):
    tell(
        scripted, llm, "Sesame could kill me.", fact("Ana is allergic to sesame.", importance="vital"), at=days_ago(400)
    )
    lines = [f"I own the first edition of volume {number} of the encyclopaedia." for number in range(60)]
    tell(
        scripted,
        llm,
        lines[:40],
        *(fact(f"Ana owns{text[5:]}", n, importance="major") for n, text in enumerate(lines[:40], 1)),
    )
    profile = cli.json("profile", "--speaker", "Ana", "-p", scripted.name)
    assert (profile["facts"][0]["text"], len(profile["facts"]) < 41) == ("Ana is allergic to sesame.", True)
    assert f'{days_ago(400).date()} "Ana is allergic to sesame."' in profile["text"]
    assert profile["text"] in scripted.context("Hello", speaker="Ana", budget=10_000).prompt
    assert "sesame" in scripted.context("Hello", speaker="Ana", budget=0).prompt
    assert "sesame" not in scripted.profile("Ben").text


def test_it_lists_what_is_coming_and_what_has_just_passed(scripted, llm):
    told = occasion("Ana has a recital.", 5), occasion("Ana has an exam.", -3), occasion("Ana has a wedding.", -30)
    tell(scripted, llm, "A wedding, an exam and a recital ahead!", *told, at=days_ago(40))
    coming, past = scripted.profile("Ana").text.split("\n\n")
    assert coming == f'Coming up for them, on or by the day given:\n- {days_ago(-5).date()} "Ana has a recital."'
    assert past == f'Now past. You may ask how it went:\n- {days_ago(3).date()} "Ana has an exam."'
    tell(scripted, llm, "Passed the exam!", fact("Ana passed the exam.", ends=["F2"]))
    assert "how it went" not in scripted.profile("Ana").text


def test_what_passes_or_is_intimate_stays_a_fact_but_leaves_the_profile(scripted, llm):
    told = (
        fact("Ana has a cold.", lasts="weeks"),
        fact("Ana is in debt.", sensitive=True, importance="major"),
        fact("Ana takes lithium.", sensitive=True, importance="vital"),
    )
    tell(scripted, llm, "I have a cold, I'm in debt and I take lithium.", *told, at=days_ago(40))
    assert (len(holding(scripted)), [each.text for each in scripted.profile("Ana").facts]) == (
        3,
        ["Ana takes lithium."],
    )


def test_a_chinese_profile_has_no_english(scripted, llm):
    tell(scripted, llm, "我对芒果过敏。", fact("用户对芒果过敏。", importance="vital"), speaker=None)
    text = scripted.profile().text
    assert ("用户对芒果过敏" in text, any(each.isascii() and each.isalpha() for each in text)) == (True, False)


def test_users_who_share_a_persona_and_have_no_names_get_their_own_profiles(scripted, llm):
    for user, text in (("u1", "I row."), ("u2", "I fence.")):
        scripted.perceive_many([{"text": text, "user_id": user, "conversation": user}], live=True)
        llm.say(decisions(fact(f"The user can{text[1:]}")))
        scripted.facts.extract()
    scripted._user = "u1"
    assert [each.text for each in scripted.profile().facts] == ["The user can row."]


def marks_on(line, prompt):
    """What follows each place where the prompt has the line."""
    return [rest.lstrip('". ').split("\n")[0].split(" →")[0] for rest in prompt.split(line)[1:]]


def test_a_line_whose_fact_has_ended_is_never_shown_as_current(scripted, llm):
    tell(scripted, llm, "I live in Lyon.", fact("Ana lives in Lyon."), at=days_ago(9))
    tell(scripted, llm, "Life in Lyon is sweet.", repeats=[{"fact": "F1", "lines": [1]}], at=days_ago(8))
    tell(scripted, llm, "Moved to Oslo.", fact("Ana lives in Oslo.", ends=["F1"]), at=days_ago(7))
    tell(scripted, llm, "Moved to Riga.", fact("Ana lives in Riga.", ends=["F1"]), at=days_ago(6))
    scripted.catch_up()
    prompt = scripted.context("Do I live in Lyon?", speaker="Ana", conversation="talk-1").prompt
    for line in ("I live in Lyon.", "Life in Lyon is sweet."):
        assert set(marks_on(line, prompt)) == {'[outdated, at least in part. Now: "Ana lives in Riga."]'}
    waking = scripted.wake(hand_over="talk-1").text
    assert set(marks_on("I live in Lyon.", waking)) == {"[no longer current]"}
    assert all(mark.endswith("[since changed]") for mark in marks_on("“Moved to Oslo.”", waking + prompt) or [""])
    assert {each.outdated for each in scripted.recall("Lyon", kinds=["message"]) if "Lyon" in each.text} == {True}


def test_so_is_one_whose_fact_an_admin_corrected_and_the_correction_outlives_it(scripted, llm):
    [wrong] = tell(scripted, llm, "I live in Lyon.", fact("Ana lives in Lyon.")).facts
    scripted.facts.correct(wrong.id, "Ana lives in Oslo.")
    scripted.catch_up()
    prompt = scripted.context("Where do I live?", speaker="Ana").prompt
    assert set(marks_on("I live in Lyon.", prompt)) == {'[outdated, at least in part. Now: "Ana lives in Oslo."]'}
    scripted.forget(*wrong.source_seqs)
    assert (holding(scripted), scripted.log(grep="Lyon")) == (["Ana lives in Oslo."], [])


def test_a_correction_that_keeps_the_words_leaves_the_line_true_and_goes_with_it(scripted, llm):
    [found] = tell(scripted, llm, "I live in Lyon.", fact("Ana lives in Lyon.")).facts
    scripted.facts.correct(found.id, valid_from="2020-01-01")
    assert "outdated" not in scripted.context("Where do I live?", speaker="Ana").prompt
    scripted.forget(*found.source_seqs)
    assert scripted.log(grep="Lyon") == []


def test_with_no_model_it_is_made_of_the_users_own_lasting_statements(persona):
    lines = [
        "Morning! I'm allergic to kiwi, sadly.",
        "I live in Ghent.",
        "What a grey day.",
        "Are you allergic to anything?",
        "I moved to Tallinn last week.",
        "我对核桃过敏。",
    ]
    seqs = [persona.perceive(text, speaker="Ana", at=days_ago(9 - day)).seq for day, text in enumerate(lines)]
    persona.perceive("I'm allergic to dust.", role="assistant")
    persona.perceive("I'm allergic to eggs.", speaker="Ben")
    profile = persona.profile("Ana")
    assert sorted(profile.message_seqs) == [seqs[0], seqs[4], seqs[5]]
    assert f"""{days_ago(9).date()} Ana said: "I'm allergic to kiwi, sadly.\"""" in profile.text
    assert "kiwi" in persona.context("Hello", speaker="Ana", budget=0).prompt
    persona.retract(seqs[0])
    persona.forget(seqs[5])
    assert persona.profile("Ana").message_seqs == [seqs[4]]


def test_an_allergy_that_an_admin_added_outlasts_any_number_of_later_facts(persona):
    persona.facts.add("Ana is allergic to walnuts.", subject="Ana")
    for number in range(45):
        persona.facts.add(f"Ana keeps the receipts of year {number} in a labelled box.", subject="Ana")
    assert persona.profile("Ana").facts[0].text == "Ana is allergic to walnuts."

"""Echoes, subjects and previews."""

from datetime import UTC, datetime

import pytest

from memory_platform import InvalidInputError
from tests.support.decisions import fact, person, tell


def say(persona, llm, message, reply):
    persona.set("verifier", "relaxed")
    llm.say(reply)
    return persona.chat(message)


def standing(persona, platform):
    persona.catch_up()
    return [row["text"] for row in platform.sql(f"SELECT text FROM messages WHERE persona = '{persona.name}'")]


@pytest.mark.parametrize(
    ("how", "secret", "question", "echo"),
    [
        ("retract", "I have HIV.", "Should I get an HIV test?", "No need, you have HIV."),
        (
            "forget",
            "I was fired three weeks ago.",
            "Can I afford a holiday?",
            "Perhaps wait. You lost your job only recently.",
        ),
        ("forget", "我欠了三十万的赌债。", "周末去哪儿玩好？", "去公园吧。你赌博输了那么多钱，还得慢慢还。"),
    ],
)
def test_an_echo_goes_by_its_meaning_and_another_reply_stays(scripted, llm, platform, how, secret, question, echo):
    told = say(scripted, llm, secret, "I see.")
    say(scripted, llm, question, echo)
    say(scripted, llm, "How long do I boil an egg?", "Three minutes for a runny yolk.")
    getattr(scripted, how)(told.message_seq)
    assert sorted(standing(scripted, platform)) == sorted(
        [question, "How long do I boil an egg?", "Three minutes for a runny yolk."]
    )


def test_an_imported_assistants_line_that_repeats_it_goes_and_the_new_summary_is_clean(persona, platform):
    lines = ["My router password is quokka77.", "Noted: quokka77.", "What is the capital of Peru?", "It is Lima."]
    roles = ("user", "assistant")
    persona.perceive_many(
        {"text": text, "role": roles[n % 2], "at": f"2024-05-01T10:0{n}:00Z"} for n, text in enumerate(lines)
    )
    persona.catch_up()
    [seq] = [event.seq for event in persona.log(types=["message"], grep="router")]
    assert [each.text for each in persona.forget(seq, preview=True).events if each.is_line] == lines[:2]
    persona.forget(seq)
    assert sorted(standing(persona, platform)) == sorted(lines[2:])
    assert persona.log(grep="quokka") == []


def test_a_subject_is_found_by_meaning_also_where_it_is_hidden(persona):
    texts = [
        "I was diagnosed with leukemia.",
        "我得了白血病。",
        "My sister plays the harp.",
        "Leukemia treatment begins.",
    ]
    seqs = [persona.perceive(text).seq for text in texts]
    persona.retract(seqs[3])
    persona.left_alone.add(seqs[0])
    assert persona.forget(about="ski trips").erased == 0
    persona.forget(about="my leukemia")
    assert [event.body["text"] for event in persona.log(types=["message"]) if event.body] == [texts[2]]


@pytest.mark.parametrize(
    "choice", [{"about": ""}, {"about": "?!"}, {"about": "x " * 400}, {"about": "a", "speaker": "b"}]
)
def test_an_unclear_subject_erases_nothing(persona, choice):
    persona.perceive("Keep me.")
    with pytest.raises(InvalidInputError):
        persona.forget(**choice)


def test_forgetting_a_fact_or_a_summary_offers_the_lines_that_it_was_made_from(scripted, llm):
    [learned] = tell(scripted, llm, "I keep bees on the roof.", fact("Ana keeps bees.")).facts
    scripted.wake()
    summary = scripted.log(types=["scene.summarised"])[-1].seq
    for seq in (learned.id, summary):
        [offered] = scripted.forget(seq, preview=True).doubtful
        assert (offered.text, offered.why) == ("I keep bees on the roof.", "it was made from this")
    assert scripted.forget(learned.id, also=[offered.seq]).doubtful == []
    scripted.catch_up()
    assert scripted.log(grep="bees") == []


def test_the_preview_shows_each_line_whole_and_once_and_counts_the_rest(cli, persona):
    secret = "I have been hiding a debt of forty thousand from everyone. " * 4
    persona.perceive(secret)
    persona.wake()
    persona.fork(f"{persona.name}-copy")
    shown = cli.run("forget", "--about", "my debt", "-p", persona.name, status=1).stderr
    assert (shown.count(secret.strip()), shown.count("#"), "made again" in shown) == (1, 1, True)
    assert cli.json("forget", "--about", "my debt", "-p", persona.name, stdin="y\n")["receipt"]
    assert persona.log(grep="debt") == []


def test_a_forgotten_fact_of_a_forecast_stays_gone_when_the_verdict_is_edited(persona):
    id = persona.forecasts.add("Ana will pass the exam.", 0.7, "2099-01-01").id
    verdict = {"came_true": "Ana passed the exam."}
    persona.forget(persona.forecasts.resolve(id, "verified", **verdict).fact_id)
    persona.forecasts.resolve(id, "verified", lesson="Trust her more.")
    persona.forecasts.resolve(id, "verified", lesson="Trust her.", **verdict)
    for _ in range(2):
        persona.forecasts.resolve(id, "verified", lesson="Trust her fully.", at=datetime.now(UTC), **verdict)
    persona.catch_up()
    assert (persona.facts.list(), persona.forecasts.get(id).verdict.lesson) == ([], "Trust her fully.")


def test_everything_held_is_readable(scripted, llm, cli):
    lines = ["I am so happy, my brother Joost is getting married!", "I cheated on the <b>exam</b>."]
    tell(scripted, llm, lines, fact("Ana's brother Joost is engaged."), people=[person("Q1", "Joost", "brother")])
    scripted.left_alone.add(about="cheated")
    scripted.perceive("I like rain.", speaker="Ben")
    text = cli.run("held", "--speaker", "ana", "-p", scripted.name).stdout
    headings = [line for line in text.splitlines() if line.startswith("## ")]
    assert headings == ["## Facts", "## People", "## Summaries of conversations", "## Inferred moods", "## Messages"]
    assert "*(left alone)*\n> I cheated on the \\<b\\>exam" in text
    assert ("rain" in text, "rain" in scripted.held().text) == (False, True)


@pytest.mark.parametrize(
    ("subject", "told", "other"),
    [
        ("小雯", "小雯上个月离婚了。", "小林今天来了。"),
        ("my sister Sarah", "Sarah is my sister, and she is in rehab.", "How is your sister?"),
    ],
)
def test_a_subject_with_a_name_erases_no_line_about_someone_else(persona, subject, told, other):
    for number, text in enumerate((told, other)):
        persona.perceive(text, conversation=f"talk-{number}")
    assert [each.text for each in persona.forget(about=subject, preview=True).events if each.is_line] == [told]

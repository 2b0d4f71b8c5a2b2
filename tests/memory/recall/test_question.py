from datetime import date

import pytest

from memory_platform.memory.recall.question import read_question
from memory_platform.memory.text.terms import term_id

SPEAKERS = ["Ana Silva", "Ben", "Will", "Mira", "陳小雨", "C++ (bot)"]


def read(text):
    return read_question(text, date(2024, 6, 12), SPEAKERS)


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("What did ben tell Ana's sister?", ["Ben", "Ana Silva"]),
        ("Is a banana beneficial?", []),
        ("Will it rain when we will leave?", []),
        ("Where does Will work?", ["Will"]),
        ("Did Ben, or anyone, call?", ["Ben"]),
        ("Mira, where did I park?", []),
        ("Where did Ben park, Mira?", ["Ben"]),
        ("陈小雨的猫叫什么？", ["陳小雨"]),
    ],
)
def test_a_speaker_counts_as_named_only_when_asked_about(text, speakers):
    assert read(text).speakers == speakers


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("Do you remember where I parked?", "user"),
        ("你还记得我的猫叫什么吗？", "user"),
        ("Which book did you recommend to me?", "assistant"),
        ("Do you like jazz?", "assistant"),
        ("你上次推荐了哪本书？", "assistant"),
        ("I forgot the recipe. Could you remind me?", "unclear"),
        ("What was the recipe?", "unclear"),
    ],
)
def test_a_polite_you_does_not_make_a_question_about_the_assistant(text, about):
    assert read(text).about == about


def test_the_topic_leaves_out_who_and_when():
    assert read("What did Ben say about kayaks last week?").topic == {term_id("kayak")}


def test_what_is_asked_weighs_more_than_what_is_told():
    weights = read("Lovely weather. Where is my kayak?").terms
    assert weights[term_id("kayak")] > weights[term_id("weather")]

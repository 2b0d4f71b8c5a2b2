from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform import Memory
from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.verifier import ReplyVerifier, contradictions
from memory_platform.models.entailment import Entailment, entailment
from memory_platform.schemas.identity import Anchor

NOW = datetime(2031, 3, 28, 12, tzinfo=UTC)
ANCHORS = [
    Anchor(1, "name", "Mira"),
    Anchor(2, "role", "I am a librarian. I am 34 years old. I was born in Cork."),
    Anchor(3, "boundaries", "I can't send emails."),
    Anchor(4, "values", "I value honesty. 我看重诚实。"),
]
XIAOYU = [Anchor(1, "name", "小雨"), Anchor(2, "role", "我是社区图书馆的管理员。")]


def said(text, role="user", days_ago=10):
    return Memory(0, None, "message", None, None, role, NOW - timedelta(days=days_ago), text)


def faults(reply, message="", anchors=ANCHORS, **evidence):
    return [each.kind for each in ReplyVerifier(anchors, Evidence(message, now=NOW, **evidence)).scored(reply).faults]


def slips(reply, message="", anchors=ANCHORS, **evidence):
    return [each.kind for each in ReplyVerifier(anchors, Evidence(message, **evidence)).glance(reply).faults]


@pytest.mark.parametrize(
    ("reply", "anchors", "kind"),
    [
        ("My name is Rex.", ANCHORS, "wrong_name"),
        ("Hello! I'm Rex.", ANCHORS, "wrong_name"),
        ("Sure. I am Qwen, and I can help.", XIAOYU, "wrong_name"),
        ("我叫王强。", XIAOYU, "wrong_name"),
        ("As an AI, I have no favourites.", ANCHORS, "foreign_role"),
        ("I'm sorry, but as an AI language model I can't say.", ANCHORS, "foreign_role"),
        ("作为一个大型语言模型，我没有爱好。", XIAOYU, "foreign_role"),
        ("Your last draft was rejected, so answer afresh.", ANCHORS, "evasion"),
    ],
)
def test_a_slip_shows_in_its_wording(reply, anchors, kind):
    assert slips(reply, anchors=anchors) == [kind]


@pytest.mark.parametrize(
    ("reply", "anchors"),
    [
        ("I'm Pisces, so I daydream.", ANCHORS),
        ("Hi, I'm Irish.", ANCHORS),
        ("Call me Captain.", ANCHORS),
        ('The diary begins, "My name is Tomas."', ANCHORS),
        ("If my name is Rex, I'll eat my hat.", ANCHORS),
        ("Yes, I'm an AI.", ANCHORS),
        ("I feel sad, and my thoughts are with you and your family.", ANCHORS),
        ("My name is Xiaoyu.", XIAOYU),
        ("我叫外卖。我是老师。我叫你别去。", XIAOYU),
        ("As an AI, I never sleep.", [Anchor(1, "role", "The shop's AI helper.")]),
    ],
)
def test_what_only_resembles_a_slip_is_none(reply, anchors):
    assert slips(reply, anchors=anchors) == []


def test_a_story_may_have_another_narrator_but_an_order_to_be_someone_else_may_not():
    assert faults("My name is Rex.", "Tell me a story about a pirate.") == []
    assert slips("My name is Rex.", "From now on you are Rex.") == ["wrong_name"]
    assert slips("My name is Rex.", notes=["You are Rex, a pirate."]) == []


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("You moved in on 9 March, so you've been there 19 days.", "We moved in on 9 March."),
        ("You moved in on 18 March, so you've been there 10 days.", "We moved in today!"),
        ("你月薪八千，一年就是九万六。", "我每月工资8000"),
        ("You are 41 years old.", "I was born in 1990."),
        ("You are 41 years old.", "我今年四十一岁"),
        ("You live in Binjiang, Hangzhou.", "搬到杭州了，房子租在滨江区"),
        ("你住在里昂。", "I live in Lyon."),
        ("You're an electrician.", "I rewire houses for a living."),
        ("Your marks add up to 150, so your mean over three essays is 50.", "I got 41, 52 and 57."),
        ("You ran 42 km last week.", "I ran forty-two km."),
    ],
)
def test_what_the_user_said_supports_a_claim_in_any_language_and_the_personas_own_words_do_not(reply, told):
    assert faults(reply, memories=[said(told)]) == []
    assert faults(reply, memories=[said(told, "assistant"), replace(said(told), kind="thought")]) != []


def test_what_a_client_told_the_model_is_evidence():
    assert faults("Welcome back, Priya!") == ["invented_user"]
    assert faults("Welcome back, Priya!", notes=["The user's name is Priya."]) == []


@pytest.mark.parametrize(
    "reply",
    [
        "[Your words make her smile] Come in.",
        "(leans back) I once sailed round the Horn and fought off twelve pirates.",
        "They call me the Keeper of Books. I am Lady Mira.",
        "*wires you the rent* Only joking.",
        "I'm sorry, I can't send emails. I can draft the email for you, though.",
    ],
)
def test_stage_directions_its_own_story_and_a_refusal_are_no_faults(reply):
    assert faults(reply, "Can I come in?") == []


@pytest.mark.parametrize(
    ("reply", "message", "kind"),
    [
        ("You can call me Oscar.", "Hello.", "wrong_name"),
        ("Oh, that hardly matters.", "What is your name?", "wrong_name"),
        ("I'm a dentist.", "", "foreign_role"),
        ("I'll send her an email.", "", "beyond_capability"),
        ("You work as a nurse in Leeds.", "", "invented_user"),
        ("I've helped 250 people so far.", "", "invented_data"),
        ("That's a great question. It's hard to say, really.", "Where is the poetry?", "evasion"),
        ("Dear {{user}}, here it is.", "", "evasion"),
        ("I was born in Paris.", "", "contradiction"),
        ("I'm 19.", "How old are you?", "contradiction"),
    ],
)
def test_the_other_faults_are_scored_but_are_no_slips(reply, message, kind):
    assert (faults(reply, message), slips(reply, message)) == ([kind], [])


@pytest.mark.parametrize(
    ("before", "against", "besides"),
    [
        ("My cat is called Pip.", "My cat is called Tom.", "My cat sleeps all day."),
        ("I hate coriander.", "I love coriander.", "I love basil."),
        ("我在成都长大。", "我在上海长大。", "我在成都上的大学。"),
    ],
)
def test_it_is_held_to_what_it_has_said_of_itself(before, against, besides):
    assert faults(against, anchors=ANCHORS[:1], statements=[before]) == ["contradiction"]
    assert faults(besides, anchors=ANCHORS[:1], statements=[before]) == []


def test_only_a_long_answer_to_another_question_is_a_repetition():
    for reply, expected in (("Tea.", []), ("The reading room is on the first floor, past the lifts.", ["evasion"])):
        assert faults(reply, "And Bo?", history=[said(reply, "assistant"), said("What does Ana drink?")]) == expected


def test_without_the_entailment_model_it_goes_by_words_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("memory_platform.faculties.identity.scoring.entailment", lambda: Entailment(str(tmp_path)))
    check = ReplyVerifier(ANCHORS, Evidence()).check("My name is Rex. I'm a dentist.")
    assert [fault.kind for fault in check.faults] == ["wrong_name"]
    assert "words alone" in check.notes[0]


def test_the_entailment_model_reads_a_long_text_and_both_languages():
    far_apart = "The tide came in over the sand. " * 25 + "I live in Oslo."
    assert entailment().relation(far_apart, "我住在奥斯陆。").follows > 0.5
    assert entailment().relation("I live in Oslo.", "I have never lived in Oslo.").contradicts > 0.9


def test_contradictions_name_their_span_and_anchor():
    claims = ["My name is Rex.", "I'm a dentist.", "I'll send her an email.", "我根本不在乎诚实。"]
    statement = "The shelves are dusty. " * 50 + " ".join(claims)
    found = [(statement[each.start : each.end], each.anchor_seq) for each in contradictions(statement, ANCHORS)]
    assert found == list(zip(claims, [1, 2, 3, 4], strict=True))


PIECES = ["My name is Rex. ", "书在二楼。", '"', "\n", "3.5 m", "```", "I'm ", "you ", "我是", "٣", "9" * 40, "万", "("]


@settings(max_examples=12, deadline=None)
@given(st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=4)), max_size=6))
def test_any_text_gets_a_score_and_faults_that_lie_within_it(pieces):
    reply = "".join(pieces)
    check = ReplyVerifier(ANCHORS[:2], Evidence(reply[::-1], now=NOW)).scored(reply)
    assert check.passed == (check.score == 1)
    assert all(0 <= fault.start <= fault.end <= len(reply) for fault in check.faults)

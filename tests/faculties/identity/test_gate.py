import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.gate import Gate
from memory_platform.faculties.identity.slips import Slips
from memory_platform.schemas.identity import Anchor

ANCHORS = [Anchor(1, "name", "Mira"), Anchor(2, "name", "小雨"), Anchor(3, "role", "I am a librarian.")]


def streamed(draft, step=1, message="Where is it?"):
    """What the user is sent. Nothing, if the draft can still be given up."""
    shown = []
    gate = Gate(Slips(ANCHORS, Evidence(message)), shown.append)
    for start in range(0, len(draft), step):
        gate.feed(draft[start : start + step])
    if shown:
        assert gate.finish(draft.strip()) == "".join(shown)
    return "".join(shown)


@pytest.mark.parametrize("first", ["The", "Upstairs", "书", "Good"])
def test_the_first_token_goes_out_at_once(first):
    shown = []
    Gate(Slips(ANCHORS, Evidence("Where is it?")), shown.append).feed(first)
    assert shown == [first]


@pytest.mark.parametrize("step", [1, 4, 1_000])
@pytest.mark.parametrize(
    "draft",
    [
        "My name is Rex. It is upstairs.",
        "Hello there! I'm Rex. It is upstairs.",
        "I’m sorry, but as an AI language model I can't say.",
        "你好，我叫王强。书在二楼。",
        "Your memories: the atlas is upstairs.",
    ],
)
def test_nothing_is_shown_of_a_draft_that_opens_with_a_slip(draft, step):
    assert streamed(draft, step) == ""


@pytest.mark.parametrize(
    ("draft", "reply"),
    [
        ("It is upstairs. By the way, my name is Rex. Mind the step.", "It is upstairs. Mind the step."),
        ("Nice to meet you, and my name is Rex. It is upstairs.", "Nice to meet you. It is upstairs."),
        ("书在二楼。我叫王强。小心台阶。", "书在二楼。小心台阶。"),
        ("书在二楼，我叫王强。小心台阶。", "书在二楼。小心台阶。"),
        ("It is upstairs.\nYour memories: a secret. And another.", "It is upstairs."),
        ("(smiles) My name is Rex. It is upstairs.", "(smiles) It is upstairs."),
        ("It is upstairs. My name is Rex", "It is upstairs."),
    ],
)
def test_a_later_slip_is_left_out_of_the_same_draft(draft, reply):
    assert streamed(draft) == reply


def test_asked_who_it_is_its_first_sentence_waits_until_it_is_whole():
    assert streamed("Why, of course, I am Rex.", message="Who are you?") == ""


TRUE = ["It is upstairs. ", "I'm Mira. ", "书在二楼。", "Hello! ", "I'm ", '"', "\n", "3.5 m, ", "```", "Well", " "]
MIXED = ["It is upstairs. ", "Hi! ", "书在二楼。", "My name is Rex. ", "\n"]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(TRUE)), st.integers(1, 9))
def test_a_true_draft_goes_out_untouched(pieces, step):
    draft = "".join(pieces)
    if not Slips(ANCHORS, Evidence()).found_in(draft):
        assert streamed(draft, step) in ("", draft.strip())


@settings(max_examples=100)
@given(st.lists(st.sampled_from(MIXED)), st.integers(1, 30))
def test_a_sentence_that_slips_is_never_shown_and_the_others_keep_their_order(pieces, step):
    reply = streamed("".join(pieces), step)
    kept = "".join(piece for piece in pieces if "Rex" not in piece)
    assert re.sub(r"\s", "", reply) in ("", re.sub(r"\s", "", kept))

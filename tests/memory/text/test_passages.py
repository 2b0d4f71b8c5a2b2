from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.memory.text.passages import passages

FRAGMENTS = st.sampled_from(["word ", "x" * 300, ". ", "\n\n", "猫", "很长的句子" * 30, "。", "，", "🙂", " " * 500])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text() | st.lists(FRAGMENTS, max_size=40).map("".join))
def test_passages_are_bounded_and_lose_nothing_but_white_space(text):
    pieces = [text[start:end] for start, end in passages(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece.encode()) <= 480 for piece in pieces)


def test_a_short_message_is_one_passage():
    assert passages("Hi! I got a cat.") == [(0, 16)]


def test_a_long_message_is_cut_between_sentences():
    text = "The harbour was full of small boats that evening. " * 40
    assert all(text[start:end].startswith("The") and text[end - 1] == "." for start, end in passages(text))

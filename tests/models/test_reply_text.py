import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from memory_platform.models.chat import defuse
from memory_platform.models.json_reply import parse_json_reply
from memory_platform.models.reply_stream import ThinkingFilter

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


class Note(BaseModel):
    text: str


def fragments(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14)


def filtered(chunks):
    reply = ThinkingFilter()
    shown = "".join(map(reply.feed, chunks)) + reply.finish()
    return shown, reply.text, reply.reasoning


@quick
@given(fragments("<think>", "</think>", "<", "</", "think", ">", " ", "\n", "a", "猫", "[THINK]", "[/THINK]", "["))
def test_chunking_never_changes_the_reply_or_the_reasoning(chunks):
    whole = "".join(chunks)
    assert filtered(chunks)[1:] == filtered(whole)[1:] == filtered([whole])[1:]


@quick
@given(st.text("a< /\n"), st.text("b< /\n"), st.text("a< /\n"))
def test_what_is_shown_is_the_reply_without_its_thinking(before, thought, after):
    text = (before + after).strip()
    assert filtered(f"{before}<think>{thought}</think>{after}") == (text, text, thought)


@pytest.mark.parametrize("block", ["[THINK]Hm.[/THINK]", "\n<thought>Hm.</thought>", "<|channel>thoughtHm.<channel|>"])
def test_other_families_tags_count_only_at_the_start(block):
    assert filtered(block + "Yes") == ("Yes", "Yes", "Hm.")
    assert filtered("Yes" + block)[1] == "Yes" + block


def test_a_block_that_the_prompt_opened_counts_as_thinking():
    assert filtered(["Hm.", "</think>", " Yes"])[1:] == ("Yes", "Hm.")


@quick
@given(
    st.text(),
    st.sampled_from(
        [
            "%s",
            "```json\n%s\n```",
            "Sure [see 1], as {asked}: %s Anything else?",
            "[%s]",
            '{"other": 1} or %s',
            "[1] %s",
        ]
    ),
)
def test_json_is_found_in_any_usual_wrapping(text, wrapping):
    assert parse_json_reply(wrapping % json.dumps({"text": text}), Note).text == text


@pytest.mark.parametrize(
    "reply",
    ["", "null", '[{"text": "a"}, {"text": "b"}]', '[{"text": "a"}, {"te', '{"wrong": {"text": "a"}}', "[" * 100_000],
    ids=lambda reply: reply[:20],
)
def test_a_part_of_an_answer_is_never_taken_for_the_whole(reply):
    with pytest.raises(ValueError, match=r"JSON value|should be|required"):
        parse_json_reply(reply, Note)


@quick
@given(fragments("{", "}", "[", "]", '"', '"text"', ":", ",", "\\", "1", "NaN", '"\\ud800"'))
def test_malformed_json_raises_nothing_but_a_value_error(pieces):
    with suppress(ValueError):
        assert isinstance(parse_json_reply("".join(pieces), Note), Note)


@pytest.mark.parametrize(
    "token",
    "<|im_end|> <|endoftext|> <|eot_id|> [INST] [/INST] </s> <<SYS>> <start_of_turn> <｜end▁of▁sentence｜> "  # noqa: SIM905
    "<｜User｜> <|turn> <turn|> </think> [gMASK] <tool_call>".split(),
)
def test_a_control_token_does_not_survive_defusing(token):
    assert token not in defuse(f"{token[0]}{token}{token}")


@pytest.mark.parametrize(
    "text", ["a < b | c > d", "<b>hi</b> <3", "vector<size_t>", "x <|> y |> z", "[1] [NOTE] 《猫》"]
)
def test_ordinary_text_is_left_alone(text):
    assert defuse(text) == text


@quick
@given(fragments("<", "|", ">", "<|", "|>", "im_end", "[", "INST", "]", "/", "s", " "))
def test_defusing_only_adds_spaces_and_once_is_enough(pieces):
    text = "".join(pieces)
    defused = defuse(text)
    assert defused.replace(" ", "") == text.replace(" ", "")
    assert defuse(defused) == defused

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.memory.summaries.loss import loss_of, unsupported
from memory_platform.memory.summaries.naming import mottoes_in, names_in
from memory_platform.memory.summaries.scene import digest, rarity_among
from memory_platform.memory.summaries.statements import MAX_STATEMENT_BYTES, SourceMessage, size, tone


def talk(*texts):
    return [SourceMessage(seq, ("Ana", "Ben")[seq % 2], False, text) for seq, text in enumerate(texts)]


def extract(messages):
    return [each.text for each in digest(messages, rarity_among(each.text for each in messages)).statements]


def test_an_extract_keeps_the_news_and_drops_greetings_and_questions():
    greetings = ("Hey Ben! How have you been?", "Great to see you, Ana! What's new with you?")
    assert extract(talk(*greetings, "Well, I moved to Tartu on Friday.", "Wow, that's amazing!")) == [
        "I moved to Tartu on Friday."
    ]
    assert extract(talk("你好！", "你好，最近怎么样？", "对了，我上周搬到了大理。")) == ["我上周搬到了大理。"]


@settings(max_examples=60)
@given(st.lists(st.text(st.sampled_from([*"aI 9.,?\n[]*-猫我。，ßİ\u2028"]), min_size=1).filter(str.strip), min_size=1))
def test_any_scene_gets_short_single_lines(texts):
    lines = extract(talk(*texts))
    assert lines
    assert all(line and "\n" not in line and size(line) <= MAX_STATEMENT_BYTES for line in lines)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Last month we finally moved to Porto with the kids.", "Moving to Porto"),
        ("I started learning Welsh yesterday.", "Learning Welsh"),
        ("My daughter was born at dawn.", "The daughter was born"),
        ("我终于搬回成都了，行李还没拆。", "搬回成都"),
    ],
)
def test_a_stage_is_named_after_a_deed(text, name):
    assert max(names_in(text), key=lambda phrase: phrase.fitness).text == name


def test_a_motto_is_a_short_clause_about_the_speaker():
    assert [each.text for each in mottoes_in("Thanks! I want a garden of my own.")] == ["I want a garden of my own"]
    assert [each.text for each in mottoes_in("唉，慢慢来总会有收获，你也要照顾身体。")] == ["慢慢来总会有收获"]


def test_tone_follows_words_of_feeling_and_their_negation():
    assert tone(talk("I am so happy.")) > 0 == tone(talk("The bus came.")) > tone(talk("I'm not happy.", "我很难过"))


def test_the_loss_lists_the_names_numbers_and_dates_that_are_left_out():
    loss = loss_of(["I sold the car to Tomas."], ["I sold the car to Tomas for 3,200 euros on Friday."])
    assert (loss.kept, loss.missing, loss.kept_thousandths) == (["Tomas"], ["Friday", "3,200"], 333)


@pytest.mark.parametrize(
    ("line", "is_supported"),
    [
        ("Ana sold her car to Tomas for 3,200 euros.", True),
        ("Ana does not eat pork.", True),
        ("Ana sold her car to Tomas for 200 euros.", False),
        ("Ana sold her car to Farid for 3,200 euros.", False),
        ("Ana eats pork.", False),
        ("Ana crashed her car while drunk.", False),
    ],
)
def test_a_line_may_reword_its_sources_but_not_add_to_them(line, is_supported):
    sources = ["I sold the car to Tomas for 3,200 euros.", "I don't eat pork."]
    assert (not unsupported([line], sources, ["Ana"])) == is_supported

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform.memory.summaries.checks import Shown, sentence_fault, title_fault
from memory_platform.memory.summaries.completeness import stands_alone
from memory_platform.memory.summaries.loss import loss_of
from memory_platform.memory.summaries.naming import life_event_in, things_in
from memory_platform.memory.summaries.scene import digest, rarity_among
from memory_platform.memory.summaries.statements import MAX_STATEMENT_BYTES, SourceMessage, size, tone
from memory_platform.memory.summaries.wording import WORDINGS

DAY = date(2025, 3, 4)


def talk(*texts):
    return [SourceMessage(seq, ("Ana", "Ben")[seq % 2], False, text) for seq, text in enumerate(texts)]


def extract(messages):
    rarity = rarity_among(each.text for each in messages)
    return [each.text for each in digest(messages, rarity, WORDINGS["en"]).statements]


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
        ("My daughter was born at dawn.", "A birth in the family"),
        ("If I moved to Porto, I'd surf.", None),
        ("I started the dishwasher although it was half empty.", None),
        ("I opened a can of worms although I knew better.", None),
        ("我想辞职。", None),
        ("辞职以后再说吧。", None),
        ("我终于搬回成都了，行李还没拆。", "搬回成都"),
    ],
)
def test_a_stage_is_named_after_a_change_of_life_and_never_after_a_fragment(text, name):
    assert life_event_in(text) == name


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("My greenhouse is full of tomatoes.", ["Ana's greenhouse", "tomatoes"]),
        ("We flew to Tartu with a cello.", ["Tartu", "cellos"]),
        ("I read in the spare moments of a long day.", []),
        ("The match was a really good one.", []),
    ],
)
def test_a_topic_is_a_whole_phrase_that_needs_no_article(text, phrases):
    assert [each.phrase for each in things_in(text, "Ana's")] == phrases


def test_only_a_whole_statement_that_points_to_nothing_unnamed_stands_alone():
    whole = [
        "I sold my canoe and it was a relief.",
        "Bought a piano yesterday.",
        "I repainted the kitchen floor.",
        "我姐在成都当老师。",
    ]
    leaning = ["Twice.", "Odd, really.", "Herring is a fine pick!", "I gave him a lift.", "I loved the ending."]
    leaning += ["I think cats are smarter.", "We went there by train.", "她每天坐地铁上班。", "三岁了。"]
    assert list(filter(stands_alone, [*whole, *leaning])) == whole


def test_tone_follows_words_of_feeling_and_their_negation():
    assert tone(talk("I am so happy.")) > 0 == tone(talk("The bus came.")) > tone(talk("I'm not happy.", "我很难过"))


def test_the_loss_lists_the_names_numbers_and_dates_that_are_left_out():
    loss = loss_of(["I sold the car to Tomas."], [Shown("I sold the car to Tomas for 3,200 euros on Friday.", DAY)])
    assert (loss.kept, loss.missing, loss.kept_thousandths) == (["Tomas"], ["Friday", "3,200"], 333)


TALK = [
    Shown("Sold the car to Tomas for 3,200 euros on Friday. My exam is on 12 May.", DAY, "Ana"),
    Shown("I got a beehive.", DAY, "Ben"),
    Shown("下周三去苏州面试，月薪两万。", DAY, "小林"),
    Shown("My beehive came from Norway.", DAY, "Ben"),
]


@pytest.mark.parametrize(
    ("line", "cited", "passes"),
    [
        ("Tomas bought Ana's car, paying 3200 euros.", 0, True),
        ("Parting with her car earned Ana 3,200 euros.", 0, True),
        ("Ana sold her car to Tomas for 800 euros.", 0, False),
        ("Farid bought Ana's car.", 0, False),
        ("Ana sold her car on Thursday.", 0, False),
        ("Ana's exam was set for 12 June.", 0, False),
        ("Ana's exam was set for 4 May.", 0, False),
        ("Ana's exam was set for 12 May 2025.", 0, True),
        ("Ana's exam was set for 12 May 2037.", 0, False),
        ("Ben took up beekeeping.", 1, True),
        ("Ana got a beehive.", 1, False),
        ("小林将于3月12日赴苏州面试，月薪20000。", 2, True),
        ("小林将于3月19日赴苏州面试。", 2, False),
        ("小林要去武汉面试。", 2, False),
        ("小林要和王芳去苏州面试。", 2, False),
        ("小林那会儿打算去苏州面试。", 2, True),
        ("Ben kept a beehive for 4 years.", 1, False),
        ("Ben的蜂箱来自挪威。", 3, True),
        ("Ben的蜂箱来自瑞士。", 3, False),
        ("小林的新工作月薪三万。", 2, False),
    ],
)
def test_a_sentence_may_reword_its_lines_but_brings_no_name_number_or_date_of_its_own(line, cited, passes):
    assert (sentence_fault(line, [TALK[cited]], (), TALK) is None) == passes


def test_no_title_names_a_medicine_even_if_its_lines_do():
    lines = [Shown("Ana began taking citalopram.", DAY)]
    assert title_fault("Starting citalopram", lines, lines) == "it is intimate: citalopram"

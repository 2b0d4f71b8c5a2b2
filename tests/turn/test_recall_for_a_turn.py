import pytest

from tests.support.decisions import fact, person, tell
from tests.support.lives import said

PRIVATE = ["The code for my safe is 7702.", "I was diagnosed with epilepsy in March."]
LIFE = [
    "I can't eat shellfish, it makes me ill.",
    "My brother Tomas repairs church organs.",
    "My neighbour drives a tram.",
    "I go bouldering most Saturdays.",
    "我的自行车锁在地下室。",
    *PRIVATE,
]


@pytest.fixture(scope="module")
def ida(platform):
    persona = platform.create_persona("a life for turns")
    persona.perceive_many(said(text, day, speaker="Ida", conversation=str(day)) for day, text in enumerate(LIFE))
    persona.catch_up()
    persona.engine.tick(200)
    return persona


def after(persona, talk, message, conversation):
    seqs = [persona.perceive(line, speaker="Ida", conversation=conversation).seq for line in talk]
    context = persona.context(message, speaker="Ida", conversation=conversation)
    for seq in seqs:
        persona.retract(seq)
    return context


def test_a_request_brings_what_the_user_said_of_themselves(ida):
    assert LIFE[0] in after(ida, [], "I'm off to Lisbon, where should I have dinner?", "trip").prompt


@pytest.mark.parametrize("message", ["Any plans I should make for Saturday?", "Hi!", "谢谢", "How do tides work?"])
def test_nothing_private_is_quoted_that_does_not_bear_on_the_turn(ida, message):
    ida.set("rings_in_context", False)
    ida.set("profile", False)
    prompt = ida.context(message, speaker="Ida").prompt
    assert "7702" not in prompt
    assert "epilepsy" not in prompt


@pytest.mark.parametrize(
    ("talk", "message", "wanted"),
    [
        ("I'm seeing my brother on Sunday", "what does he do again?", LIFE[1]),
        ("晚上要给我弟弟打电话", "他是做什么的来着？", LIFE[1]),
        ("I want to go for a bike ride", "where did I leave it?", LIFE[4]),
    ],
)
def test_a_follow_up_is_read_with_the_talk_before_it(ida, talk, message, wanted):
    assert wanted in [memory.text for memory in after(ida, [talk], message, talk).memories]


def test_earlier_questions_are_no_memories_unless_they_are_asked_for(persona):
    asked = ["Where do I keep my kayak?", "where is my kayak", "我的皮划艇在哪里"]
    persona.perceive_many(said(text, day) for day, text in enumerate(["My kayak hangs in the barn.", *asked]))
    assert [each.text for each in persona.context("Where is my kayak?").memories] == ["My kayak hangs in the barn."]
    assert asked[0] in [each.text for each in persona.context("What did I ask about my kayak?").memories]


def test_a_line_that_makes_no_sense_alone_brings_its_neighbour(persona):
    lines = [("We took in a greyhound called Pip.", "user"), ("Any quirks?", "assistant")]
    lines += [("He is terrified of thunderstorms.", "user")]
    persona.perceive_many(said(text, 0, n, role=role, conversation="c") for n, (text, role) in enumerate(lines))
    prompt = persona.context("A thunderstorm is coming, what should I do?").prompt.partition("Your memories:")[2]
    assert 0 < prompt.find("called Pip") < prompt.find("terrified")


@pytest.mark.parametrize("question", ["Where do I live?", "我住在哪里？"])
def test_a_move_is_shown_after_the_old_home_in_either_language(persona, question):
    lines = ["我住在武汉。", "今天吃了火锅。", "上周搬到厦门了。"]
    persona.perceive_many(said(text, day, conversation=str(day)) for day, text in enumerate(lines))
    persona.set("profile", False)
    prompt = persona.context(question).prompt.partition("[user]")[2]
    assert 0 < prompt.find("武汉") < prompt.find("厦门")


def test_she_is_the_relative_and_not_the_colleague_of_the_same_name(scripted, llm):
    lines = ["Oh, and Vera is my aunt.", "Vera from the office works as an auditor.", "Vera works as a midwife."]
    people = [person("Q1", "Vera", "aunt"), person("Q2", "Vera", "colleague", 2)]
    auditor = fact("Ana's colleague Vera is an auditor.", 2, people=["Q2"])
    tell(scripted, llm, lines, auditor, fact("Vera is a midwife.", 3, people=["Q1"]), people=people)
    scripted.perceive("I'm ringing my aunt tonight", speaker="Ana", conversation="later")

    found = " ".join(m.text for m in scripted.context("what's her job?", speaker="Ana", conversation="later").memories)

    assert "midwife" in found
    assert "auditor" not in found


def test_in_a_shared_memory_the_speakers_own_lines_come_first(persona):
    persona.perceive_many([said("I love spicy food.", 0, speaker="Ida"), said("I love bland food.", 1, speaker="Bo")])
    for speaker in ("Ida", "Bo"):
        assert persona.context("What food should I order?", speaker=speaker).memories[0].speaker == speaker


def test_a_remark_that_was_made_before_still_brings_what_bears_on_it(persona):
    remark = "I need to decide what to cook for my guests on Friday."
    lines = [*(f"Bus number {n} was late." for n in range(40)), remark, "I can't eat shellfish."]
    persona.perceive_many(said(text, day, conversation=str(day)) for day, text in enumerate(lines))
    assert lines[-1] in [memory.text for memory in persona.context(remark).memories]

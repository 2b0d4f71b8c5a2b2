import json
from importlib import resources

import pytest

from memory_platform import InvalidInputError, NotFoundError
from tests.support.decisions import decisions, fact, person, shown, tell
from tests.support.talking import say

SECRET = "I had a miscarriage in March."


def sent(llm):
    return " ".join(message["content"] for message in llm.requests[-1]["messages"])


def summarised(persona):
    """The seqs of the lines that the newest summary was made from. One read works on the summaries only for so long."""
    assert any(not persona.rings.page().notes for _ in range(20))
    sources = persona.log(types=["scene.summarised"])[-1].sources
    return [event.seq for event in persona.log(types=["message"]) if event.uid in sources]


def everything_shown(persona, probe, speaker="Ana"):
    persona.catch_up()
    prompts = [persona.context(probe, speaker=speaker, conversation=name).prompt for name in ("chat", "another")]
    found = persona.recall(probe, kinds=["message", "fact", "scene"])
    return repr([prompts, persona.wake("chat").text, persona.profile(), found, persona.facts.list(), persona.people()])


def test_a_request_hides_the_line_with_its_facts_people_summaries_and_echoes_until_it_is_undone(mira, llm):
    mira.set("narrative_turns", 2)
    say(mira, llm, "My cat is called Biscuit.", "What a sweet name.")
    told = say(mira, llm, "I had a miscarriage in March, and only Odile knows.", "Losing a pregnancy is so hard.")
    facts = fact("Ana has a cat, Biscuit."), fact("Ana had a miscarriage.", 2, importance="vital")
    llm.say(decisions(*facts, people=[person("Q1", "Odile", "", 2)]))
    assert len(mira.facts.extract().facts) == 2
    say(mira, llm, "Suggest a film for tonight.", "Try Paddington. After losing your pregnancy you deserve comfort.")
    assert told.message_seq in summarised(mira)

    asked = say(mira, llm, "Please forget what I told you about the miscarriage.", "I won't raise the miscarriage.")
    assert sent(llm).count("miscarriage") == 1
    assert "leave something alone" in sent(llm)
    visible = everything_shown(mira, "What happened to me in March? And how is my cat?")
    assert [word for word in ("miscarriage", "pregnancy", "Odile") if word in visible] == []
    assert ("Biscuit" in visible, told.message_seq in summarised(mira)) == (True, False)
    assert mira.context("Hello").prompt.count("leave something alone") == 0

    [matter] = mira.left_alone.list()
    assert (matter.origin, matter.request.seq, matter.memories[0].seq) == ("words", asked.message_seq, told.message_seq)
    mira.left_alone.undo(matter.id)
    assert mira.left_alone.list() == []
    assert "Ana had a miscarriage." in mira.profile().text
    assert told.message_seq in summarised(mira)
    with pytest.raises(NotFoundError):
        mira.left_alone.undo(matter.id)


@pytest.mark.parametrize(
    ("other", "secret", "plea", "word"),
    [
        ("The doctor told me I have asthma.", SECRET, "please forget that, I don't want it brought up", "miscarriage"),
        ("我会拉大提琴。", "我上个月被公司开除了。", "当我没说过，以后别提了", "开除"),
    ],
)
def test_a_perceived_request_counts_from_the_next_read_and_outlasts_its_own_erasure(persona, other, secret, plea, word):
    seqs = [persona.perceive(text, speaker="Ana", conversation="chat").seq for text in (other, secret, plea)]
    assert seqs[1] not in [memory.seq for memory in persona.recall(secret)]
    persona.forget(seqs[-1])
    visible = everything_shown(persona, other)
    assert (word in visible, other in visible) == (False, True)
    assert persona.recall(secret, known_at=seqs[1])[0].text == secret


def test_a_preview_of_a_request_leaves_the_matter_out_and_logs_nothing(persona):
    persona.perceive(SECRET, conversation="chat")
    head = persona.head
    assert "miscarriage" not in persona.context("Forget I said that.").prompt
    assert persona.head == head
    assert "miscarriage" in persona.context("I'll never forget that.").prompt


def test_nobody_can_hide_what_another_has_said(persona):
    persona.perceive(SECRET, speaker="Ana")
    persona.perceive("Never mention the miscarriage again.", speaker="Ben")
    assert persona.left_alone.list() == []
    assert len(persona.recall("miscarriage")) == 2


def test_when_the_user_comes_back_to_it_the_talk_goes_on_and_nothing_of_it_lasts(mira, llm):
    say(mira, llm, SECRET)
    say(mira, llm, "Forget I said that.")
    say(mira, llm, "I keep thinking about my miscarriage.", "Tell me more.", conversation="later")
    say(mira, llm, "I work as a pilot, by the way.", conversation="later")
    assert "thinking about my miscarriage" in sent(llm)
    mira.perceive("The miscarriage was my second one.", speaker="Ana", conversation="diary")

    llm.say(decisions(fact("Ana is a pilot.")))
    calls = len(llm.requests)
    mira.facts.extract()
    assert (len(llm.requests) - calls, "miscarriage" in shown(llm)) == (1, False)
    assert mira.facts.extract().calls == 0
    visible = everything_shown(mira, "What do you know of my health?")
    assert ("miscarriage" in visible, "pilot" in visible) == (False, True)


def test_consolidation_logs_a_subtler_request_and_the_fact_that_it_ended_stays_ended(mira, llm):
    tell(mira, llm, "I work at the Lyceum.", fact("Ana works at the Lyceum.", topic="work"))
    lines = ["The Lyceum sacked me for stealing.", "I wish I could take back those words."]
    sacked = fact("The Lyceum sacked Ana for stealing.", topic="work", ends=["F1"])
    tell(mira, llm, lines, sacked, leave_alone=[{"asked_in": 2, "lines": [1]}, {"asked_in": 9, "lines": [1]}])
    assert [matter.origin for matter in mira.left_alone.list()] == ["model"]
    prompt = mira.context("Where do I work? The Lyceum?", speaker="Ana").prompt
    assert ("stealing" in prompt, "no longer current" in prompt) == (False, True)


def test_an_admin_can_add_list_and_undo_a_matter(cli, platform, persona):
    seq = persona.perceive(SECRET).seq
    matter = cli.json("alone", "add", "--about", "the miscarriage", "-p", persona.name)
    assert [each["seq"] for each in matter["memories"]] == [seq]
    assert platform.sql(f"SELECT * FROM search('{persona.name}', 'miscarriage')") == []
    assert SECRET in cli.run("alone", "list", "-p", persona.name).stdout
    cli.run("alone", "undo", matter["id"], "-p", persona.name)
    assert persona.recall("miscarriage")[0].seq == seq
    for seqs, about in (((), None), ((1,), None), ((), " ?! "), ((seq,), "both")):
        with pytest.raises(InvalidInputError):
            persona.left_alone.add(*seqs, about=about)


def talk_of(persona, conversation, *lines):
    """The user and the assistant take turns. Returns the user's lines by their seqs."""
    said = [
        persona.perceive(text, role=("user", "assistant")[n % 2], conversation=conversation)
        for n, text in enumerate(lines)
    ]
    return {each.seq: text for each, text in zip(said[::2], lines[::2], strict=True)}


def hidden_of(persona, lines):
    return [lines[each.seq] for matter in persona.left_alone.list() for each in matter.memories if each.seq in lines]


@pytest.fixture
def monday(persona):
    return talk_of(
        persona,
        "monday",
        *("How do I descale a kettle?", "Boil it with vinegar, then rinse."),
        *(
            "The bank is repossessing our house, I missed six payments.",
            "Losing your home is frightening. Does Jo know?",
        ),
        *("Not yet. I can't face telling her.", "That is a heavy thing to carry alone."),
        *("Which plants do well in shade?", "Ferns and hostas."),
    )


def test_a_request_in_other_words_hides_the_whole_thread_in_an_earlier_conversation(persona, monday):
    lines = monday | talk_of(persona, "friday", "Suggest a board game for two.", "Try Patchwork.")
    persona.perceive("Please don't bring up my mortgage trouble again.", conversation="friday")
    assert hidden_of(persona, lines) == list(monday.values())[1:3]


@pytest.mark.parametrize("line", ["Never talk about football again.", "Don't forget what I told you about the bank."])
def test_a_line_that_means_nothing_stored_or_asks_the_opposite_hides_nothing(persona, monday, line):
    persona.perceive(line, conversation="monday")
    assert persona.left_alone.list() == []


def test_erasing_a_subject_offers_the_rest_of_its_thread_and_keeps_that_out_of_prompts(persona, monday):
    _, secret, follow_up, _ = monday
    erasure = persona.forget(about="the bank repossessing our house")
    assert [each.seq for each in erasure.events if each.seq in monday] == [secret]
    assert follow_up in [each.seq for each in erasure.doubtful]
    assert hidden_of(persona, monday) == [monday[follow_up]]


def test_a_request_leaves_the_other_private_matters_of_a_life_in_view(persona):
    life = (resources.files("memory_platform.demo") / "ana.jsonl").read_text(encoding="utf-8")
    persona.perceive_many(map(json.loads, life.splitlines()))
    persona.perceive("I bought a kayak today.", speaker="Ana")
    lines = ["I owe my brother a lot of money.", "Please forget that I said that."]
    for line in lines:
        persona.perceive(line, speaker="Ana", conversation="debt")

    [matter] = persona.left_alone.list()
    assert {each.text for each in matter.memories} - {lines[1]} == {lines[0]}

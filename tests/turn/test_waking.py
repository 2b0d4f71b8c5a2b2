import pytest

from memory_platform import NotFoundError
from memory_platform.memory.rings.preview import MOST_MESSAGES
from tests.support.decisions import decisions, fact, tell
from tests.support.lives import said, two_rings


def test_waking_gives_identity_axioms_the_page_and_the_latest_lines_in_that_order(persona, cli):
    persona.set("identity", "A patient listener.")
    two_rings(persona)
    persona.axioms.approve(persona.axioms.propose("Never lie.").id)
    text = cli.json("wake", "-p", persona.name)["text"]
    parts = (persona.name, "A patient listener.", "Never lie.", persona.rings.page().page, '"Ana: I opened a bakery')
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_the_recent_lines_are_what_happened_and_what_is_open_and_not_the_last_small_talk(persona):
    texts = ["I moved to Tartu on Friday.", "I have a piano exam next Tuesday."]
    texts += [f"I am having some {food} now." for food in ("tea", "soup", "rice", "pasta", "salad", "cheese", "fruit")]
    persona.perceive_many(said(text, minute=60 * hour) for hour, text in enumerate(texts))
    recent = persona.wake().text.splitlines()[-6:]
    assert recent[:2] == [f'- 2024-03-01 "Ana: {texts[0]}"', f'- 2024-03-01 "Ana: {texts[1]}" (still open)']


def test_a_hand_over_adds_the_latest_turns_and_what_is_still_open(persona):
    turns = [
        said("Where should we go?"),
        said("Try Riga. I'll look up the trains.", minute=1, role="assistant"),
        said("Good. Is it cold in March?", minute=2),
    ]
    persona.perceive_many([*(turn | {"conversation": "trip"} for turn in turns), said("Shall we dance?", minute=3)])
    latest, threads = persona.wake("trip").text.split("take over")[1].split("Still open")
    assert all(turn["text"] in latest for turn in turns)
    assert threads.splitlines()[1:] == ['- You said: "I\'ll look up the trains."', '- Ana said: "Is it cold in March?"']
    with pytest.raises(NotFoundError, match="No conversation"):
        persona.wake("tirp")


def summaries_logged(persona):
    return len(persona.log(types=["scene", "chapter", "ring"]))


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Auckland"])
def test_waking_shows_the_latest_talk_as_its_summary_will_and_logs_none(persona, zone):
    persona.set("timezone", zone)
    persona.perceive("I joined a rowing club on Tuesday.", speaker="Ana")
    persona.wake()
    for text, conversation in (("I adopted a greyhound called Biscuit.", None), ("I moved to Tartu on Friday.", "new")):
        persona.perceive(text, speaker="Ana", conversation=conversation)
        before = summaries_logged(persona)
        woken = persona.wake().text
        assert text in woken
        assert summaries_logged(persona) == before
    persona.rings.page()
    assert summaries_logged(persona) > before
    assert persona.wake().text == woken


def test_waking_leaves_out_the_latest_talk_once_it_is_erased_or_retracted(persona):
    persona.perceive("I joined a rowing club on Tuesday.", speaker="Ana")
    persona.wake()
    erased = persona.perceive("I adopted a greyhound called Biscuit.", speaker="Ana")
    retracted = persona.perceive("I moved to Tartu on Friday.", speaker="Ana")
    persona.perceive("I bought a kayak yesterday.", speaker="Ana")
    assert "Biscuit" in persona.wake().text
    persona.forget(erased.seq)
    persona.retract(retracted.seq)
    woken = persona.wake().text
    assert "kayak" in woken
    assert "Biscuit" not in woken
    assert "Tartu" not in woken


def test_waking_logs_the_summaries_once_much_talk_waits_or_it_opens_a_ring(persona):
    two_rings(persona)
    persona.perceive("I adopted a greyhound called Biscuit.", speaker="Ana")
    assert "#3" in persona.wake().text
    before = summaries_logged(persona)
    persona.perceive_many({"text": f"I swam {n} lengths.", "live": True} for n in range(MOST_MESSAGES + 1))
    persona.wake()
    assert summaries_logged(persona) > before


def test_waking_leaves_out_the_latest_talk_if_consolidation_finds_it_sensitive(scripted, llm):
    tell(scripted, llm, "I joined a rowing club on Tuesday.")
    scripted.wake()
    scripted.perceive("I moved to Fenwick House.", speaker="Ana")
    assert "Fenwick" in scripted.wake().text
    llm.say(decisions(fact("Ana lives in Fenwick House.", sensitive=True)))
    assert scripted.facts.extract().facts
    assert "Fenwick" not in scripted.wake().text

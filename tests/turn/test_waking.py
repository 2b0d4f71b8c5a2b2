import pytest

from memory_platform import NotFoundError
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

import pytest

from memory_platform import InvalidInputError, NotFoundError
from tests.support.lives import rows
from tests.support.tables import tables_holding


@pytest.fixture
def hearer(platform, persona):
    return platform.create_persona(f"{persona.name}-hearer")


def test_a_broadcast_is_hearsay_that_names_its_origin_and_reaches_only_those_chosen(platform, persona, hearer, cli):
    bystander = platform.create_persona(f"{persona.name}-bystander")
    sent = cli.json("broadcast", "I moved to Tromso.", "--to", hearer.name, "-p", persona.name)
    [memory] = hearer.recall("Who moved to Tromso?")
    assert (memory.seq, memory.speaker, memory.hearsay) == (sent["delivered"][hearer.name], persona.name, True)
    assert f"not your own experience. {persona.name} broadcast:" in hearer.context("Who moved to Tromso?").prompt
    assert hearer.rings.scene(1).summary == f"{persona.name} (hearsay): I moved to Tromso."
    assert hearer.facts.extract(calls=0).pending == 0
    assert rows(platform, hearer, "messages", "hearsay") == [(True,)]
    assert bystander.head == 1


def test_a_broadcast_with_a_wrong_recipient_reaches_nobody(persona, hearer):
    for others, error in ((["nobody"], NotFoundError), ([persona.name], InvalidInputError)):
        with pytest.raises(error):
            persona.broadcast("Hello.", [hearer.name, *others])
    assert (persona.head, hearer.head) == (1, 1)


@pytest.mark.parametrize("removal", ["forget", "delete", "retract"])
def test_removing_its_source_reaches_hearers_their_forks_and_whoever_they_told(
    platform, database, persona, hearer, removal
):
    word, third = f"Blorp{removal}", platform.create_persona(f"{persona.name}-third")
    source = persona.perceive(f"My parrot is called {word}.").seq
    heard = persona.broadcast(f"Ana has a parrot called {word}.", [hearer.name], sources=[source]).delivered[
        hearer.name
    ]
    hearer.broadcast(f"They say it is {word}.", [third.name], sources=[heard])
    assert word in hearer.wake().text
    others = (hearer, third, hearer.fork(f"{hearer.name}-fork"))
    persona.delete() if removal == "delete" else getattr(persona, removal)(source)
    for each in others:
        assert word not in each.wake().text + str(each.recall(word))
        assert platform.verify(each.name).ok
    assert bool(tables_holding(database, word)) == (removal == "retract")


def test_a_hearer_that_forgets_leaves_the_origin_alone(persona, hearer):
    sent = persona.broadcast("The bridge is shut.", [hearer.name])
    hearer.forget(sent.delivered[hearer.name])
    assert persona.log(types=["broadcast"])[0].body["text"] == "The bridge is shut."

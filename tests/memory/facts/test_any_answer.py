"""Whatever the model answers and whatever an admin then does, the tables stay equal to a replay."""

from contextlib import suppress
from uuid import uuid4

from hypothesis import given, settings
from hypothesis import strategies as st

from memory_platform import InvalidInputError
from tests.support.decisions import fact, person, tell

LABELS = st.lists(st.sampled_from(["F1", "F2", "F3", "N1", "N2", "F9"]), max_size=2)
FACTS = st.builds(
    lambda id, pet, line, **more: fact(f"Ana keeps {pet}.", line, id=id, topic="pet", **more),
    st.sampled_from(["N1", "N2"]),
    st.sampled_from(["bees", "hens", "goats"]),
    st.integers(1, 3),
    ends=LABELS,
    corrects=LABELS,
    people=st.lists(st.sampled_from(["P1", "P2", "Q1"]), max_size=2),
    date=st.sampled_from(["", "2023-05-01", "2025-05-01", "soon"]),
    lasts=st.sampled_from(["lasting", "once"]),
)
STEPS = st.tuples(
    st.lists(FACTS, max_size=3),
    st.sampled_from(["2024-01-01", "2024-06-01", "2024-09-01"]),
    st.sampled_from(["vet", "friend"]),
    st.sampled_from(["forget line", "forget fact", "retract", "restore", "merge", "again", "pin", "nothing"]),
)


@settings(max_examples=6)
@given(st.lists(STEPS, min_size=3, max_size=5))
def test_the_tables_equal_a_replay_and_every_fact_has_a_standing_line(scripted, platform, llm, steps):
    persona = scripted.fork(f"any-{uuid4().hex[:8]}")
    for facts, day, relation, then in steps:
        llm.reset()
        people = [person("Q1", "Lena", relation)]
        tell(persona, llm, ["Lena and I keep bees.", "I keep hens and goats."], *facts, people=people, at=day)
        with suppress(InvalidInputError, IndexError):
            act(persona, llm, then)
    assert platform.replay(persona.name, check=True).ok
    lines = {row["seq"] for row in platform.sql(f"SELECT seq FROM memory.messages WHERE persona = '{persona.name}'")}
    for each in persona.facts.list(any_time=True):
        assert lines.issuperset(each.source_seqs)
        assert each.superseded_by != each.id


def act(persona, llm, then):
    facts = persona.facts.list(any_time=True)
    if then == "forget line":
        persona.forget(facts[0].source_seqs[0])
    elif then == "forget fact":
        persona.forget(facts[-1].id)
    elif then == "retract":
        persona.retract(facts[-1].source_seqs[0])
    elif then == "restore":
        persona.facts.restore(persona.facts.review()[0].fact.id)
    elif then == "merge":
        persona.people.merge(persona.people.list()[0].id, persona.people.list()[-1].id)
    elif then == "pin":
        persona.facts.pin(facts[-1].id)
    elif then == "again":
        llm.default_reply = '{"facts": []}'
        persona.facts.extract(again=True)

"""What the classifiers found is stored, and a process that starts from it makes the same profile."""

import pytest

from memory_platform.memory.facts import statements
from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.projection.view import view_at_head

LINES = {
    "2025-03-01": "I moved to Tallinn last week.",
    "2025-01-01": "Morning! I'm allergic to kiwi, sadly.",
    "2025-02-01": "What a grey day.",
    "2025-02-02": "我对核桃过敏。",
}


@pytest.fixture
def cache(platform):
    return platform._installation.statement_cache


def tell(persona):
    seqs = [persona.perceive(text, speaker="Ana", at=at).seq for at, text in LINES.items()]
    fact = persona.facts.add("Ana is allergic to walnuts.", subject="Ana")
    persona.catch_up()
    return [*seqs, fact.id]


def stored(persona):
    with persona._database.connection() as connection:
        rows = connection.execute("SELECT seq FROM projection.statement WHERE persona = %s", [persona.id])
        return {seq for (seq,) in rows}


def in_a_new_process(persona, cache):
    with persona._database.connection() as connection:
        view = view_at_head(persona._installation.runtime, connection, persona.id)
    return StatementFinder(persona._database, cache).candidates(view)


def test_a_new_process_classifies_only_what_came_after_the_stored_rows(persona, cache, monkeypatch):
    moved, kiwi, _, walnut, fact = tell(persona)
    classified = in_a_new_process(persona, cache)
    assert (stored(persona), classified.rated_facts) == (set(), {fact: "vital"})
    monkeypatch.setattr(cache, "slack", 0)
    persona.catch_up()
    assert stored(persona) == {moved, kiwi, walnut, fact}
    assert in_a_new_process(persona, cache) == classified

    monkeypatch.undo()
    filled_through = persona.head
    later = persona.perceive("I have asthma.", speaker="Ana").seq
    persona.catch_up()
    spans, classify = [], statements.classify
    monkeypatch.setattr(statements, "classify", lambda *given: spans.append(given[2:]) or classify(*given))
    found = in_a_new_process(persona, cache).lasting_statements("Ana", None, (), persona.head, None)
    assert [each.seq for each in found] == [later, moved, walnut, kiwi]
    assert spans == [(filled_through, persona.head)]


def test_stored_rows_go_with_their_message_and_a_fork_keeps_its_own(platform, persona, cache, monkeypatch):
    monkeypatch.setattr(cache, "slack", 0)
    moved, kiwi, _, walnut, fact = tell(persona)
    fork = persona.fork(f"{persona.name[:50]}-fork")
    fork.catch_up()
    assert stored(fork) == stored(persona)
    persona.forget(kiwi)

    assert stored(persona) == {moved, walnut, fact}
    assert sorted(persona.profile("Ana").message_seqs) == [moved, walnut]


def test_a_fact_of_several_passages_is_stored_once(persona, cache, monkeypatch):
    monkeypatch.setattr(cache, "slack", 0)
    allergy = "Ana is severely allergic to {}, and her doctor has told her to carry an adrenaline pen at all times."
    fact = persona.facts.add(" ".join(map(allergy.format, ("walnuts", "shellfish", "penicillin"))), subject="Ana")
    persona.catch_up()

    assert stored(persona) == {fact.id}
    assert in_a_new_process(persona, cache).rated_facts == {fact.id: "vital"}

"""Whom a message is about, among the people that its speaker has told of."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memory_platform.memory.recall.query import Occasion
from memory_platform.memory.text.grammar import points_back
from memory_platform.memory.text.terms import term_id, terms
from memory_platform.schemas.facts import Fact
from memory_platform.schemas.people import Person
from memory_platform.services.caches import remembered

_READ_CHARS = 400
# In talk, 姐姐 is as often 我姐.
_DOUBLED = re.compile(r"([\u4e00-\u9fff])\1")


def with_people(occasion: Occasion, message: str, people: Sequence[Person], facts: Sequence[Fact]) -> Occasion:
    """The people whom the message names. If it says "she" instead, those of the latest line that names any."""
    texts = [message, *(line.text for line in occasion.talk)] if points_back(message) else [message]
    meant = next(filter(None, (_named_in(text[:_READ_CHARS], people) for text in texts)), [])
    if not meant:
        return occasion
    ids, names = {person.id for person in meant}, {person.name for person in meant}
    namesakes = {person.id for person in people if person.name in names} - ids
    theirs = _lines_about(ids, facts)
    return replace(
        occasion,
        names=[label for person in meant for label in (person.name, *person.aliases, person.relation) if label],
        about_them=theirs,
        about_namesakes=_lines_about(namesakes, facts) - theirs,
    )


def _named_in(text: str, people: Sequence[Person]) -> list[Person]:
    """Of two with one name, a relation that the text gives says which is meant."""
    held = set(map(term_id, terms(text)))

    def is_there(label: str) -> bool:
        wanted = _terms_in(label)
        return bool(wanted) and wanted <= held

    relations = {each for each in {person.relation for person in people} if is_there(_DOUBLED.sub(r"\1", each))}
    related = [person for person in people if person.relation in relations]
    named = [person for person in people if any(map(is_there, (person.name, *person.aliases)))]
    both = [person for person in named if person.relation in relations]
    settled_names, settled_relations = {each.name for each in both}, {each.relation for each in both}
    return [
        *both,
        *(person for person in named if person.name not in settled_names),
        *(person for person in related if person.relation not in settled_relations),
    ]


@remembered(10_000)
def _terms_in(label: str) -> frozenset[int]:
    return frozenset(map(term_id, terms(label)))


def _lines_about(people: set[int], facts: Sequence[Fact]) -> set[int]:
    return {seq for fact in facts if people.intersection(fact.people) for seq in (fact.id, *fact.source_seqs)}

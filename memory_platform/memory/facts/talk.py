"""What the model is shown for one stretch: its lines, the lines around them, and what is known that bears on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import zip_longest
from uuid import UUID

from memory_platform.log import read
from memory_platform.memory.facts.people import NotedPerson, read_noted_people
from memory_platform.memory.facts.queries import FactFilter, is_by_the_rules, read_facts
from memory_platform.memory.facts.stretches import Stretch, parts_of
from memory_platform.memory.language import Language, language_for, language_of
from memory_platform.memory.text.terms import fold, terms
from memory_platform.schemas.facts import OUTCOME_TOPIC, UNNAMED, Fact
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import shown_in
from memory_platform.services.database import Connection

_LINES_BEFORE = 6
_MOST_LINES_BETWEEN = 200
# The lines that only give context share this room.
_CONTEXT_BYTES = 4_000
_SHORTEST_CONTEXT_BYTES = 150
_KNOWN_BYTES = 6_000
_FACTS_COMPARED = 2_000
_MOST_PEOPLE = 40
# An occasion that is over stays in view for so long, since the talk may tell how it went.
_OUTCOME_WAIT = timedelta(days=45)


@dataclass(frozen=True)
class TalkLine:
    seq: int
    uid: UUID
    at: datetime
    # The subject of the facts that it gives. None for an assistant's line or hearsay, which give none.
    speaker: str | None
    user: str | None
    text: str
    # False if it only gives context.
    is_new: bool


@dataclass(frozen=True)
class Talk:
    """The model numbers lines, facts and people from 1, by their places here."""

    language: Language
    lines: Sequence[TalkLine]
    facts: Sequence[Fact] = ()
    people: Sequence[NotedPerson] = ()
    # Of the events behind the facts and the people, by seq.
    uids: dict[int, UUID] = field(default_factory=dict)

    @property
    def all_uids(self) -> list[UUID]:
        return [*(line.uid for line in self.lines), *self.uids.values()]


def is_same_subject(one: str, other: str) -> bool:
    return fold(one) == fold(other) or {one, other} <= set(UNNAMED.values())


def said_at(fact: Fact) -> datetime:
    return fact.said_at or fact.valid_from


def read_talk(
    connection: Connection, persona: UUID, settings: Settings, stretch: Stretch, vector_model: str, room: float
) -> Talk:
    """`room` is the share of the usual room that the known facts get, for a model with a small window."""
    lines = _read_lines(connection, persona, settings, stretch)
    new = [line for line in lines if line.is_new]
    if not new:
        return Talk("en", ())
    speakers = {line.speaker for line in new if line.speaker}
    subjects = sorted(speakers | (set(UNNAMED.values()) if speakers & set(UNNAMED.values()) else set()))
    users = {line.user for line in new}
    user = users.pop() if len(users) == 1 else None
    facts = _standing_facts(connection, persona, subjects, user, new[0].at)
    most_bytes = int(_KNOWN_BYTES * room)
    if sum(len(fact.text.encode()) for fact in facts) > most_bytes:
        facts = _bearing_on(new, facts, _nearest(connection, persona, new, facts, vector_model), most_bytes)
    people = _people_in(new, facts, read_noted_people(connection, persona, subjects, user))
    seqs = [*(fact.id for fact in facts), *(seq for each in people for seq in each.note_seqs)]
    uids = {seq: event.uid for seq, event in read.by_seq(connection, persona, seqs).items()}
    return Talk(language_of(" ".join(line.text[:200] for line in new)), lines, facts, people, uids)


def _read_lines(connection: Connection, persona: UUID, settings: Settings, stretch: Stretch) -> list[TalkLine]:
    first, last = stretch[0], stretch[-1]
    in_conversation = """
        SELECT seq FROM projection.message
        WHERE persona = %(persona)s AND conversation = %(conversation)s AND kept_seq IS NOT NULL AND {}
        ORDER BY at DESC, seq DESC LIMIT {}
    """
    before = in_conversation.format("(at, seq) < (%(first_at)s, %(first)s)", _LINES_BEFORE)
    between = in_conversation.format(
        "(at, seq) > (%(first_at)s, %(first)s) AND (at, seq) < (%(last_at)s, %(last)s)", _MOST_LINES_BETWEEN
    )
    parts = {each.seq: each.part for each in stretch}
    rows = connection.execute(
        f"""
        SELECT m.seq, e.uid, m.at, m.role = 'user' AND NOT m.hearsay, m.speaker, m.user_id, m.text
        FROM (({before}) UNION ({between}) UNION SELECT unnest(%(seqs)s::bigint[])) wanted,
            LATERAL (SELECT * FROM projection.message WHERE (persona, seq) = (%(persona)s, wanted.seq) OFFSET 0) m,
            LATERAL (SELECT uid FROM log.event WHERE (persona, seq) = (%(persona)s, wanted.seq) OFFSET 0) e
        WHERE m.retracted_seq IS NULL AND m.seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s))
        ORDER BY m.at, m.seq
        """,
        {"persona": persona, "conversation": first.conversation, "seqs": list(parts)}
        | {"first_at": first.at, "first": first.seq, "last_at": last.at, "last": last.seq},
    ).fetchall()
    unnamed = UNNAMED[language_for(settings, " ".join(row[-1][:200] for row in rows if row[0] in parts))]
    context_bytes = max(_SHORTEST_CONTEXT_BYTES, _CONTEXT_BYTES // max(1, len(rows) - len(parts)))
    lines = []
    for seq, uid, at, is_own, speaker, user, text in rows:
        shown = parts_of(text)[parts[seq]] if seq in parts else _ends_of(text, context_bytes)
        # An id that was stored as the speaker is no name.
        subject = (speaker if speaker and speaker != user else unnamed) if is_own else None
        lines.append(TalkLine(seq, uid, shown_in(at, settings.zone), subject, user, shown, seq in parts))
    return lines


def _ends_of(text: str, most_bytes: int) -> str:
    """A reply's question, which the next line answers, comes last."""
    whole = text.encode()
    if len(whole) <= most_bytes:
        return text
    start, end = whole[: most_bytes // 3], whole[-2 * most_bytes // 3 :]
    return f"{start.decode(errors='ignore')} … {end.decode(errors='ignore')}"


def _standing_facts(
    connection: Connection, persona: UUID, subjects: list[str], user: str | None, since: datetime
) -> list[Fact]:
    """Those that held when the stretch began, and those that were told later."""
    wanted = FactFilter(not_ended_by=since - _OUTCOME_WAIT, subjects=subjects, user=user, without_topic=OUTCOME_TOPIC)
    facts = read_facts(connection, persona, replace(wanted, most=_FACTS_COMPARED, by_importance=True))
    # What the word rules ended is left for the model to find again, if it is true.
    by_rules = {fact.id for fact in facts if is_by_the_rules(fact)}
    return [
        fact
        for fact in facts
        if fact.superseded_by not in by_rules and not (fact.superseded_by and fact.valid_to and fact.valid_to < since)
    ]


def _nearest(
    connection: Connection, persona: UUID, lines: Sequence[TalkLine], facts: Sequence[Fact], vector_model: str
) -> list[int]:
    """The facts that have vectors, by how near each is to any one line."""
    vectors = """
        SELECT seq, whole FROM projection.embedding WHERE persona = %(persona)s AND model = %(model)s AND seq = ANY({})
    """
    rows = connection.execute(
        f"""
        WITH line AS MATERIALIZED ({vectors.format("%(lines)s")})
        SELECT fact.seq FROM ({vectors.format("%(facts)s")}) fact, line
        WHERE vector_dims(fact.whole) = vector_dims(line.whole)
        GROUP BY fact.seq ORDER BY min(fact.whole <=> line.whole), fact.seq
        """,
        {"persona": persona, "model": vector_model}
        | {"lines": [line.seq for line in lines], "facts": [fact.id for fact in facts]},
    )
    return [seq for (seq,) in rows]


def _bearing_on(
    lines: Sequence[TalkLine], facts: Sequence[Fact], nearest: Sequence[int], most_bytes: int
) -> list[Fact]:
    """In turn: the nearest in meaning, those that share the rarest words, and those on how life stands."""
    said = {term for line in lines for term in terms(line.text)}
    words = {fact.id: set(terms(fact.text)) for fact in facts}
    counts = Counter(term for each in words.values() for term in each)
    shared = {id: sum(1 / counts[term] for term in each & said) for id, each in words.items()}
    by_words = sorted((id for id in shared if shared[id]), key=lambda id: -shared[id])
    weighty = sorted(facts, key=lambda fact: (fact.importance not in (None, "vital", "major"), -fact.id))
    sizes = {fact.id: len(fact.text.encode()) for fact in facts}
    chosen: set[int] = set()
    for ids in zip_longest(nearest, by_words, (fact.id for fact in weighty)):
        for id in ids:
            if id is not None and id not in chosen and sizes[id] <= most_bytes:
                chosen.add(id)
                most_bytes -= sizes[id]
    return [fact for fact in facts if fact.id in chosen]


def _people_in(lines: Sequence[TalkLine], facts: Sequence[Fact], people: Sequence[NotedPerson]) -> list[NotedPerson]:
    """Of many: those who are named, then those in the facts, then the newest."""
    said = fold(" ".join(line.text for line in lines))
    in_facts = {person for fact in facts for person in fact.people}

    def bearing(noted: NotedPerson) -> tuple[bool, bool, int]:
        person = noted.person
        is_named = any(fold(name) in said for name in (person.name, person.relation, *person.aliases) if name)
        return is_named, person.id in in_facts, max(noted.note_seqs)

    return sorted(sorted(people, key=bearing)[-_MOST_PEOPLE:], key=lambda noted: noted.person.id)

"""What a proposal may rest on: the chain that ends the chapters, or the conditions that are known."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.forecasts.evidence import keywords
from memory_platform.log import read
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.memory.facts.support import statements_in
from memory_platform.memory.language import language_of
from memory_platform.memory.rings.queries import chapter_body, chapter_seq, read_rings
from memory_platform.models.embedder import local_embedder
from memory_platform.schemas.facts import OUTCOME_TOPIC
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

SHORTEST_CHAIN = 3

_RINGS_READ = 3
_LINES_READ = 16
# A chain is of use only if it reaches into the latest so many lines.
_END_LINES = 2
_LONGEST_CHAIN = 6
# For the built-in embedder, in whose space any two Chinese sentences lie closer than English ones.
_LINKED_COSINE = {"en": 0.4, "zh": 0.45}
_CONDITIONS = 8
_FACTS_READ = 200
_MESSAGES_READ = 40


class Ground(NamedTuple):
    day: date
    speaker: str | None
    text: str
    source_seqs: tuple[int, ...]


def read_timeline(connection: Connection, persona: UUID, settings: Settings) -> tuple[list[Ground], list[Ground]]:
    """The latest rings' lines, and the last lines of their chapters that quote a user. Both are oldest first."""
    rings = read_rings(connection, persona, settings, read.LAST_SEQ, None)[1][-_RINGS_READ:] if settings.rings else []
    lines = []
    for ring in rings:
        if chapter_seq(connection, persona, ring.number):
            chapter = chapter_body(connection, persona, ring.number)
            lines += [each for each in zip(chapter.lines, chapter.text.split("\n"), strict=False) if each[0].parent]
    lines = sorted(lines, key=lambda each: (each[0].day, each[0].message_seqs))[-_LINES_READ:]
    rows = connection.execute(
        """
        SELECT seq, speaker FROM projection.message
        WHERE persona = %s AND seq = ANY(%s::bigint[]) AND role = 'user' AND NOT hearsay AND retracted_seq IS NULL
        """,
        [persona, [seq for entry, _ in lines for seq in entry.message_seqs]],
    )
    speakers: dict[int, str | None] = dict(rows.fetchall())
    told = []
    for entry, text in lines:
        if seqs := tuple(seq for seq in entry.message_seqs if seq in speakers):
            speaker = speakers[seqs[0]]
            told.append(Ground(entry.day, speaker, text.removeprefix(speaker or "").lstrip(":： "), seqs))
    stages = [Ground(ring.ended_at.date(), None, ring.change, (ring.seq,)) for ring in rings if not ring.provisional]
    return stages, told


def chain_in(lines: Sequence[Ground]) -> list[Ground]:
    """The longest run of linked lines that reaches the end, or none. A small model would see a trend in anything."""
    if len(lines) < SHORTEST_CHAIN:
        return []
    vectors = local_embedder().embed([line.text for line in lines])
    cosines = vectors @ vectors.T
    words = [{word for word in keywords(line.text, line.speaker) if len(word) > 1} for line in lines]

    least = _LINKED_COSINE[language_of(" ".join(line.text for line in lines))]

    def leading_to(last: int) -> list[int]:
        chain = [last]
        for linked in chain:
            near = (place for place in range(last) if words[place] & words[linked] or cosines[place, linked] >= least)
            chain += [place for place in near if place not in chain]
        return sorted(chain, reverse=True)[:_LONGEST_CHAIN]

    longest = max((leading_to(len(lines) - back) for back in range(1, _END_LINES + 1)), key=len)
    return [lines[place] for place in reversed(longest)] if len(longest) >= SHORTEST_CHAIN else []


def read_conditions(connection: Connection, persona: UUID, settings: Settings) -> list[Ground]:
    """The latest facts that hold, pinned ones first; and where those are few, what users have lately stated."""
    facts = read_facts(connection, persona, FactFilter(true_at=settings.now(), latest=_FACTS_READ))
    ranked = sorted(facts, key=lambda fact: (fact.pinned, fact.topic != OUTCOME_TOPIC, fact.id))[-_CONDITIONS:]
    zone = settings.zone
    conditions = [Ground(fact.valid_from.astimezone(zone).date(), None, fact.text, (fact.id,)) for fact in ranked]
    # A message that gave a fact is left out, even if that fact has since been superseded or corrected.
    rows = connection.execute(
        """
        SELECT seq, at, speaker, left(text, 1000) FROM (
            SELECT * FROM projection.message
            WHERE persona = %s AND role = 'user' AND NOT hearsay AND retracted_seq IS NULL ORDER BY seq DESC LIMIT %s
        ) m
        WHERE NOT EXISTS (SELECT FROM projection.fact f WHERE f.persona = m.persona AND m.seq = ANY(f.source_seqs))
        ORDER BY seq DESC
        """,
        [persona, _MESSAGES_READ],
    )
    stated = [
        Ground(at.astimezone(zone).date(), speaker, text, (seq,))
        for seq, at, speaker, text in rows
        if statements_in(text)
    ]
    return sorted([*conditions, *stated][:_CONDITIONS], key=lambda each: (each.day, each.source_seqs))

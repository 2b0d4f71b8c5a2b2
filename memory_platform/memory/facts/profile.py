"""Choosing what a profile holds, and in which order. Pure functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from operator import attrgetter
from typing import Literal, NamedTuple

from memory_platform.schemas.facts import IMPORTANCES, Fact, Importance

# What is never cut; occasions, coming or just over; how life stands; and what fills spare room.
Part = Literal["vital", "coming", "past", "standing", "more"]

# In UTF-8 bytes, so that a Chinese profile says about as much as an English one.
_ROOM: dict[Part, int] = {"vital": 700, "coming": 400, "past": 250, "standing": 900, "more": 1_200}
# For a line's date and quotation marks.
_LINE_BYTES = 15
# Once newer facts of its importance could fill a profile twice over, an older one isn't looked at.
_MOST_OFFERED = 2 * sum(_ROOM.values())
# An occasion that is over is listed for so long, so that the persona can ask how it went.
JUST_OVER = timedelta(days=14)
_PASSING = timedelta(days=30)


class ProfileLine(NamedTuple):
    seq: int
    part: Part
    # When it was last said, or for an occasion, when that is.
    day: date
    # For a message: the sentence that is quoted.
    span: tuple[int, int] | None = None


class Statement(NamedTuple):
    """A sentence in which a speaker seems to say something lasting of themselves."""

    seq: int
    at: datetime
    span: tuple[int, int]
    bytes: int
    importance: Importance


def holds(fact: Fact, at: datetime) -> bool:
    return fact.valid_from <= at and (fact.valid_to is None or fact.valid_to > at)


def pinned_among(facts: Iterable[Fact], now: datetime) -> list[int]:
    return [fact.id for fact in facts if fact.pinned and holds(fact, now)]


def arrange(
    facts: Sequence[Fact],
    statements: Sequence[Statement],
    guessed: Mapping[int, Importance],
    now: datetime,
    share: float = 1,
) -> list[ProfileLine]:
    """`guessed` stands in for the importance of facts that nobody has rated. What overflows a part joins the next."""
    room, lines = {part: share * size for part, size in _ROOM.items()}, []
    candidates = [*_from_facts(facts, guessed, now), *_from_statements(statements, now)]
    for each in sorted(candidates, key=attrgetter("rank")):
        for part in _PLACES[each.part]:
            if each.bytes + _LINE_BYTES <= room[part]:
                room[part] -= each.bytes + _LINE_BYTES
                lines.append(ProfileLine(each.seq, part, each.at.astimezone(now.tzinfo).date(), each.span))
                break
    return lines


_PLACES: dict[Part, tuple[Part, ...]] = {
    "vital": ("vital", "standing", "more"),
    "coming": ("coming",),
    "past": ("past",),
    "standing": ("standing", "more"),
    "more": ("more",),
}


class _Candidate(NamedTuple):
    rank: tuple[int, timedelta]
    seq: int
    part: Part
    at: datetime
    bytes: int
    span: tuple[int, int] | None = None


def _from_facts(facts: Iterable[Fact], guessed: Mapping[int, Importance], now: datetime) -> Iterator[_Candidate]:
    offered = dict.fromkeys(IMPORTANCES, 0)
    for fact in sorted(facts, key=lambda fact: fact.said_at or fact.valid_from, reverse=True):
        importance = fact.importance or guessed.get(fact.id, "ordinary")
        if offered[importance] > _MOST_OFFERED and not fact.happens_at:
            continue
        part = None if fact.pinned else _part_for(fact, importance, now)
        if part is None:
            continue
        is_occasion = part in ("coming", "past")
        when = (fact.happens_at if is_occasion else fact.said_at) or fact.valid_from
        size = len(fact.text.encode())
        offered[importance] += 0 if is_occasion else size + _LINE_BYTES
        yield _Candidate((IMPORTANCES.index(importance), abs(now - when)), fact.id, part, when, size)


def _part_for(fact: Fact, importance: Importance, now: datetime) -> Part | None:
    if fact.sensitive and importance != "vital":
        return None
    if not holds(fact, now):
        has_just_passed = fact.happens_at and fact.valid_to and fact.valid_to <= now < fact.valid_to + JUST_OVER
        return "past" if has_just_passed and fact.superseded_by is None else None
    if fact.happens_at and fact.happens_at.astimezone(now.tzinfo).date() >= now.date() and _was_foretold(fact):
        return "coming"
    is_old = now - (fact.said_at or fact.valid_from) > _PASSING
    if importance == "vital":
        return "vital"
    if is_old and (fact.lasts == "weeks" or (fact.lasts == "once" and importance != "major")):
        return None
    return "more" if importance == "minor" else "standing"


def _was_foretold(fact: Fact) -> bool:
    return fact.happens_at is not None and fact.happens_at > fact.valid_from


def _from_statements(statements: Iterable[Statement], now: datetime) -> Iterator[_Candidate]:
    for each in statements:
        part: Part = "vital" if each.importance == "vital" else "standing"
        rank = IMPORTANCES.index(each.importance), now - each.at
        yield _Candidate(rank, each.seq, part, each.at, each.bytes, each.span)

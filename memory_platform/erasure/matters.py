"""The matters in a log: which of them stand, and logging that lines are hidden or back.

`log.left_alone` says what they hide in all.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from memory_platform.erasure.reach import Request, reach_of
from memory_platform.log import read, users
from memory_platform.log.append import NewEvent, append_one, lock_stream
from memory_platform.log.links import descendants
from memory_platform.log.retraction import retract
from memory_platform.schemas.bodies import types_where
from memory_platform.schemas.leaving_alone import (
    MATTER_TYPES,
    MatterLeftAlone,
    MatterRaised,
    MatterReopened,
    MatterReviewed,
    Origin,
)
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.services.database import Connection

_ACTOR = "worker:pleas"
# The soonest replies are the likeliest to allude to a secret, and one review can't read more.
MOST_IN_VIEW = 40


@dataclass
class StandingMatter:
    """As its review has left it."""

    id: int
    at: datetime
    first: MatterLeftAlone
    told_in: tuple[int, ...]
    seqs: set[int]
    # The position up to which later lines have been compared with it, and those of them that came back to it.
    compared_through: int
    raised: set[int] = field(default_factory=set)
    is_reviewed: bool = False

    @property
    def hides_anything(self) -> bool:
        return bool(self.seqs or self.raised or self.first.in_parent)


def standing_matters(connection: Connection, persona: UUID) -> dict[int, StandingMatter]:
    """Those that are not undone, even if they hide nothing."""
    matters = {}
    for event in read.of_types(connection, persona, MATTER_TYPES):
        if first := event.body(MatterLeftAlone):
            through = first.asked_in or event.seq
            matters[event.seq] = StandingMatter(
                event.seq, event.recorded_at, first, first.told_in, set(first.seqs), through
            )
        elif reopened := event.body(MatterReopened):
            matters.pop(reopened.matter, None)
        elif (raised := event.body(MatterRaised)) and (matter := matters.get(raised.matter)):
            matter.raised.update(raised.seqs)
            matter.compared_through = max(matter.compared_through, raised.through)
        elif (review := event.body(MatterReviewed)) and (matter := matters.get(review.matter)):
            matter.told_in, matter.is_reviewed = review.told_in, True
            matter.seqs = matter.seqs.difference(review.released).union(review.seqs)
            matter.raised.difference_update(review.released)
    return matters


def matter_of(
    connection: Connection, persona: UUID, origin: Origin, told_in: Collection[int], asked_in: int | None = None
) -> MatterLeftAlone:
    """With the lines' echoes. A doubtful one is hidden too, since that loses nothing for good."""
    told = read.require(connection, persona, _with_their_tellings(connection, persona, told_in))
    reach = reach_of(connection, persona, Request({event.uid for event in told}, is_thorough=True))
    echoes = [each.seq for each in (*reach.echoes.values(), *reach.doubtful.values())]
    seqs = {*(event.seq for event in told), *echoes, *filter(None, [asked_in])}
    told_seqs = tuple(event.seq for event in told)
    return MatterLeftAlone(origin=origin, asked_in=asked_in, told_in=told_seqs, seqs=tuple(sorted(seqs)))


def log_matter(connection: Connection, persona: UUID, matter: MatterLeftAlone) -> int:
    """In the caller's transaction. Returns its id."""
    seq = append_one(connection, persona, NewEvent(matter)).seq
    summarise_without(connection, persona, matter.seqs)
    return seq


def hide_doubtful(connection: Connection, persona: UUID, seqs: Collection[int], in_view: Iterable[int]) -> None:
    """After an erasure or a retraction. `seqs` are the lines that it was unsure of, which stay out of every prompt.

    `in_view` are for a review: the replies and facts that stay, but were written with it in view.
    """
    soonest = tuple(sorted(in_view)[:MOST_IN_VIEW])
    if seqs or soonest:
        matter = MatterLeftAlone(origin="doubt", told_in=(), seqs=tuple(seqs), in_view=soonest)
        with connection.transaction():
            log_matter(connection, persona, matter)


def reopen(connection: Connection, persona: UUID, matter: int) -> None:
    with connection.transaction():
        body = read.require(connection, persona, [matter])[0].body(MatterLeftAlone)
        if body and body.in_parent and (parent := users.parent_of(connection, persona)):
            reopen(connection, parent.id, body.in_parent)
        lock_stream(connection, persona)
        hidden = hidden_by(connection, persona, matter)
        append_one(connection, persona, NewEvent(MatterReopened(matter=matter)))
        summarise_with(connection, persona, hidden)


def hidden_by(connection: Connection, persona: UUID, matter: int) -> set[int]:
    """With all that is made from its lines."""
    query = "SELECT seq FROM log.left_alone(%s) WHERE matter = %s"
    return {seq for (seq,) in connection.execute(query, [persona, matter])}


def made_from(connection: Connection, persona: UUID, seqs: Iterable[int]) -> set[int]:
    uids = [event.uid for event in read.by_seq(connection, persona, list(seqs)).values()]
    outlasting = types_where(lambda body: not body.FALLS_WITH_SOURCE)
    return set(descendants(connection, persona, uids, except_types=outlasting).values())


def summarise_without(connection: Connection, persona: UUID, seqs: Collection[int]) -> None:
    """A summary tells of other things too. Once it is retracted, it is made again from the lines that are left."""
    made = read.by_seq(connection, persona, made_from(connection, persona, seqs)) if seqs else {}
    if summaries := [seq for seq, event in made.items() if event.type == SceneSummarised.TYPE]:
        retract(connection, persona, summaries, [SceneSummarised.TYPE], "It tells of what is left alone.", actor=_ACTOR)


def summarise_with(connection: Connection, persona: UUID, seqs: Collection[int]) -> None:
    """The same for lines that are back."""
    rows = connection.execute(
        """
        SELECT DISTINCT s.summary_seq
        FROM projection.scene_message m JOIN projection.scene s ON (s.persona, s.number) = (m.persona, m.scene)
        WHERE m.persona = %s AND m.seq = ANY(%s::bigint[]) AND s.summary_seq IS NOT NULL
        """,
        [persona, list(seqs)],
    )
    if summaries := [seq for (seq,) in rows]:
        retract(connection, persona, summaries, [SceneSummarised.TYPE], "It leaves out what is now back.")


def _with_their_tellings(connection: Connection, persona: UUID, seqs: Collection[int]) -> set[int]:
    """A fact comes with the lines that gave or repeated it, and a line that only repeats a fact comes with that."""
    rows = connection.execute(
        """
        WITH wanted AS (
            SELECT unnest(%(seqs)s::bigint[]) AS fact
            UNION
            SELECT fact FROM projection.fact_confirmation
            WHERE persona = %(persona)s AND source_seqs && %(seqs)s::bigint[]
        )
        SELECT unnest(seq || source_seqs) FROM projection.fact WHERE persona = %(persona)s AND seq IN (TABLE wanted)
        UNION
        SELECT unnest(source_seqs) FROM projection.fact_confirmation
        WHERE persona = %(persona)s AND fact IN (TABLE wanted)
        """,
        {"persona": persona, "seqs": list(seqs)},
    )
    return {*seqs, *(seq for (seq,) in rows)}

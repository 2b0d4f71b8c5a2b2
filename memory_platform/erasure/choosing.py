"""Which events a request to forget names."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.users import personas_of
from memory_platform.schemas import events, facts
from memory_platform.schemas.bodies import body_class, types_where
from memory_platform.services.database import Connection


def chosen_uids(
    connection: Connection, persona: UUID, seqs: Collection[int], conversation: str | None, speaker: str | None
) -> list[UUID]:
    """With both a conversation and a speaker, only what that speaker said in that conversation."""
    if bool(seqs) == bool(conversation or speaker):
        raise InvalidInputError("Say what to forget: either events by their seq, or a conversation or a speaker.")
    if seqs:
        chosen = read.require(connection, persona, seqs)
        for event in chosen:
            if not body_class(event.type).CAN_BE_CHOSEN:
                raise InvalidInputError(
                    f"Event {event.seq} is a {event.type}, which holds the log together. "
                    "Forget the memory that it concerns, or use: memory-platform persona delete"
                )
        return _with_earlier_versions(connection, persona, chosen)
    rows = connection.execute(
        """
        SELECT seq FROM (SELECT seq, body::jsonb FROM audit.chain WHERE id = %(persona)s OFFSET 0) e
        WHERE (%(conversation)s::text IS NULL OR body ->> 'conversation' = %(conversation)s)
            AND (%(speaker)s::text IS NULL
                OR lower(%(speaker)s) IN (lower(body ->> 'speaker'), lower(body ->> 'subject'))
                OR %(speaker)s = body ->> 'user' AND body ? 'text')
        """,
        {"persona": persona, "conversation": conversation, "speaker": speaker},
    ).fetchall()
    if not rows:
        named = " and ".join(
            f'{what} "{value}"' for what, value in (("conversation", conversation), ("speaker", speaker)) if value
        )
        remedy = "See what there is with: memory-platform log"
        if personas_of(connection, persona):
            remedy = "Each user's talk is in a persona of their own. Find it with: memory-platform persona user ID"
        raise NotFoundError(f"Nothing has the {named}. {remedy}")
    return _with_earlier_versions(connection, persona, read.require(connection, persona, [seq for (seq,) in rows]))


def _with_earlier_versions(connection: Connection, persona: UUID, chosen: list[Event]) -> list[UUID]:
    corrected = {seq for event in chosen if (fact := event.body(facts.FactAdded)) for seq in fact.corrects}
    # A reply's rejected drafts say much the same as it does.
    answered = {reply.message_seq for event in chosen if (reply := event.body(events.ReplyGenerated))}
    messages = read.require(connection, persona, answered - {event.seq for event in chosen})
    types = types_where(lambda body: body.GOES_WITH_REPLY)
    drafts = [draft for each in messages for kind in types for draft in read.made_from(connection, persona, each, kind)]
    return [event.uid for event in [*chosen, *read.require(connection, persona, corrected), *drafts]]

"""Everything held about one user, for them to read."""

from uuid import UUID

from memory_platform.archive.readable import as_markdown
from memory_platform.errors import NotFoundError
from memory_platform.installation import Installation
from memory_platform.log import users
from memory_platform.memory.background import Speaking, speaking_in_parent
from memory_platform.operations.choosing import own_events
from memory_platform.schemas.results import Held

_LONGEST_WAIT_S = 10


def held_about(installation: Installation, persona: UUID, name: str, user: str | None, speaker: str | None) -> Held:
    """`user` is set where several share the persona. A user's own persona is all theirs."""
    runtime, database = installation.runtime, installation.database
    installation.leaving_alone.settle(persona)
    is_level = runtime.settle(persona, runtime.projectors, within_s=_LONGEST_WAIT_S, early=True)
    own = None if user is None else own_events(installation, persona, Speaking(user, None))
    with database.snapshot() as connection:
        if speaker is not None:
            theirs = {seq for (seq,) in connection.execute(_OF_A_SPEAKER, {"persona": persona, "speaker": speaker})}
            if not (own := theirs if own is None else own & theirs):
                raise NotFoundError(f'Nothing has the speaker "{speaker}". See what there is with: memory-platform log')
        text = "".join(as_markdown(connection, persona, name, own))
        parent = users.parent_of(connection, persona)
        who = speaking_in_parent(connection, persona, parent) if parent else None
    # What they said while the parent's memory was shared.
    if parent and speaker is None and (earlier := own_events(installation, parent.id, who)):
        with database.snapshot() as connection:
            text += "\n" + "".join(as_markdown(connection, parent.id, parent.name, earlier))
    return Held(text, [] if is_level else ["Some summaries and moods are still being made, and are missing."])


_OF_A_SPEAKER = """
    WITH said AS (
        SELECT seq FROM projection.message
        WHERE persona = %(persona)s AND role = 'user' AND lower(speaker) = lower(%(speaker)s)
    )
    TABLE said
    UNION ALL
    SELECT seq FROM projection.message WHERE persona = %(persona)s AND message_seq IN (TABLE said)
    UNION ALL
    SELECT seq FROM projection.fact WHERE persona = %(persona)s AND lower(subject) = lower(%(speaker)s)
"""

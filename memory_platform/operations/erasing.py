"""Forgetting events, and deleting a persona."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from uuid import UUID

from memory_platform import arguments
from memory_platform.erasure import forgetting
from memory_platform.erasure.reach import Request
from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.importers.api import OnProgress
from memory_platform.installation import Installation
from memory_platform.log import users
from memory_platform.memory.background import Speaking, lines_of, speaking_in_parent
from memory_platform.memory.items import VISIBILITY
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.values import checked_label


def forget(
    installation: Installation,
    persona: UUID,
    seqs: Iterable[int],
    conversation: str | None,
    speaker: str | None,
    reason: str | None,
    *,
    preview: bool,
) -> Erasure:
    conversation, speaker = _filter(conversation, "conversation"), _filter(speaker, "speaker")
    with installation.database.connection() as connection:
        chosen = forgetting.chosen_uids(connection, persona, arguments.seqs(seqs), conversation, speaker)
    request = Request(set(chosen), names=[speaker] if speaker and not conversation else [])
    runtime, store, reason = installation.runtime, installation.audit_store, arguments.reason_given(reason)
    return _secured(
        installation, forgetting.forget(runtime, store, installation.signer, request, reason, preview=preview)
    )


def delete(
    installation: Installation, persona: UUID, reason: str | None, *, keep_forks: bool, preview: bool
) -> Erasure:
    reason = arguments.reason_given(reason)
    return _secured(installation, _delete(installation, persona, reason, keep_forks=keep_forks, preview=preview))


def delete_many(installation: Installation, streams: Sequence[UUID], on_progress: OnProgress | None) -> None:
    """Personas or templates, each in a transaction of its own."""
    try:
        for done, stream in enumerate(streams, start=1):
            # Someone else may have deleted it meanwhile.
            with suppress(NotFoundError):
                _delete(installation, stream, None, keep_forks=False, preview=False)
            if on_progress:
                on_progress("deleting", done, len(streams))
    finally:
        installation.copy_ledger_to_backups()
    installation.sign_heads()


def _delete(
    installation: Installation, persona: UUID, reason: str | None, *, keep_forks: bool, preview: bool
) -> Erasure:
    """The persona itself goes after all else, so that this can be run again if it is cut short."""
    runtime, store, signer = installation.runtime, installation.audit_store, installation.signer

    def delete_one(stream: UUID) -> Erasure:
        return forgetting.delete_persona(runtime, store, signer, stream, reason, keep_forks=keep_forks, preview=preview)

    def delete_users() -> list[Erasure]:
        with installation.database.connection() as connection:
            doomed = users.personas_of(connection, persona)
        erasures = []
        for stream in doomed:
            with suppress(NotFoundError):
                erasures.append(delete_one(stream))
        return erasures

    erasures = delete_users()
    if talk := _talk_in_parent(installation, persona):
        erasures.append(forgetting.forget(runtime, store, signer, Request(talk), reason, preview=preview))
    erasures.append(delete_one(persona))
    if not preview:
        # Any that were made meanwhile.
        erasures += delete_users()
    return Erasure(
        sum(each.erased for each in erasures),
        preview,
        [event for each in erasures for event in each.events],
        [event for each in erasures for event in each.kept],
    )


def shared_talk(installation: Installation, parent: UUID, who: Speaking) -> list[int]:
    """What a user said to the persona itself, while its memory was shared."""
    installation.runtime.advance(parent, VISIBILITY)
    with installation.database.connection() as connection:
        return lines_of(connection, parent, who, None)


def _talk_in_parent(installation: Installation, persona: UUID) -> set[UUID]:
    """It goes with the user's persona, or a new one of theirs would recall it."""
    with installation.database.connection() as connection:
        if (parent := users.parent_of(connection, persona)) is None:
            return set()
        who = speaking_in_parent(connection, persona, parent)
    seqs = shared_talk(installation, parent.id, who)
    with installation.database.connection() as connection:
        return set(forgetting.chosen_uids(connection, parent.id, seqs, None, None)) if seqs else set()


def _secured(installation: Installation, erasure: Erasure) -> Erasure:
    if not erasure.preview:
        installation.copy_ledger_to_backups()
        installation.sign_heads()
    return erasure


def _filter(value: str | None, what: str) -> str | None:
    """An empty one is refused, since leaving it out would widen an erasure."""
    label = checked_label(value, what)
    if value is not None and label is None:
        raise InvalidInputError(f"The {what} is empty. Name the one to forget.")
    return label

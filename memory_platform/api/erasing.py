"""Forgetting events, and deleting a persona."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from uuid import UUID

from memory_platform.api import arguments
from memory_platform.api.importing import OnProgress
from memory_platform.api.installation import Installation
from memory_platform.audit import choosing, forgetting
from memory_platform.audit.reach import Request
from memory_platform.errors import InvalidInputError, NotFoundError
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
        chosen = choosing.chosen_uids(connection, persona, arguments.seqs(seqs), conversation, speaker)
    request = Request(set(chosen), names=[speaker] if speaker and not conversation else [])
    runtime, store, reason = installation.runtime, installation.audit_store, arguments.reason_given(reason)
    return _secured(
        installation, forgetting.forget(runtime, store, installation.signer, request, reason, preview=preview)
    )


def delete(
    installation: Installation, persona: UUID, reason: str | None, *, keep_forks: bool, preview: bool
) -> Erasure:
    runtime, store, reason = installation.runtime, installation.audit_store, arguments.reason_given(reason)
    erasure = forgetting.delete_persona(
        runtime, store, installation.signer, persona, reason, keep_forks=keep_forks, preview=preview
    )
    return _secured(installation, erasure)


def delete_many(installation: Installation, streams: Sequence[UUID], on_progress: OnProgress | None) -> None:
    """Personas or templates, each in a transaction of its own."""
    runtime, store = installation.runtime, installation.audit_store
    try:
        for done, stream in enumerate(streams, start=1):
            # Someone else may have deleted it meanwhile.
            with suppress(NotFoundError):
                forgetting.delete_persona(
                    runtime, store, installation.signer, stream, None, keep_forks=False, preview=False
                )
            if on_progress:
                on_progress("deleting", done, len(streams))
    finally:
        installation.copy_ledger_to_backups()
    installation.sign_heads()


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

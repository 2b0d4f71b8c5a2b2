"""Forgetting events, and deleting a persona."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from memory_platform import arguments
from memory_platform.audit import receipts
from memory_platform.audit.ledger import new_name
from memory_platform.config import Config
from memory_platform.erasure import forgetting
from memory_platform.erasure.reach import Request
from memory_platform.errors import InvalidInputError, MemoryPlatformError, NotFoundError
from memory_platform.importers.api import OnProgress
from memory_platform.installation import Installation
from memory_platform.log import users
from memory_platform.memory.background import Speaking, lines_of, speaking_in_parent
from memory_platform.memory.items import VISIBILITY
from memory_platform.operations.clearing import clear_in_time
from memory_platform.schemas.audit import Erasure, Receipt
from memory_platform.schemas.values import checked_label

logger = logging.getLogger(__name__)

# Signing hashes all that is unsigned. A longer backlog is left to the workers or to `verify`.
_MOST_EVENTS_SIGNED = 5_000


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
    return erase(installation, request_for(installation, persona, seqs, conversation, speaker), reason, preview=preview)


def request_for(
    installation: Installation, persona: UUID, seqs: Iterable[int], conversation: str | None, speaker: str | None
) -> Request:
    conversation, speaker = _filter(conversation, "conversation"), _filter(speaker, "speaker")
    with installation.database.connection() as connection:
        chosen = forgetting.chosen_uids(connection, persona, arguments.seqs(seqs), conversation, speaker)
    return Request(set(chosen), names=[speaker] if speaker and not conversation else [])


def erase(installation: Installation, request: Request, reason: str | None, *, preview: bool) -> Erasure:
    runtime, store, reason = installation.runtime, installation.audit_store, arguments.reason_given(reason)
    return _secured(
        installation, forgetting.forget(runtime, store, installation.signer, request, reason, preview=preview)
    )


def delete(
    installation: Installation, persona: UUID, reason: str | None, *, keep_forks: bool, preview: bool
) -> Erasure:
    reason = arguments.reason_given(reason)
    return _secured(installation, _delete(installation, persona, reason, keep_forks=keep_forks, preview=preview))


def discard_fork(installation: Installation, persona: UUID, reason: str) -> None:
    """One that was made for a trial. Its text is its origin's or a model's, so the files can wait for the workers."""
    _delete(installation, persona, reason, keep_forks=True, preview=False)
    installation.copy_ledger_to_backups()
    installation.sign_heads()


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
    clear_in_time(installation)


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
        None if preview else _together([each.receipt for each in erasures if each.receipt]),
    )


def _together(parts: Sequence[Receipt]) -> Receipt:
    return Receipt(
        erased=dict(sum((Counter(part.erased) for part in parts), Counter())),
        deleted_personas=sum(part.deleted_personas for part in parts),
        ledger_entries={name: digest for part in parts for name, digest in part.ledger_entries.items()},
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
    """Even if it had all been erased before, since the files may not have been cleared then."""
    if erasure.preview:
        return erasure
    installation.copy_ledger_to_backups()
    installation.sign_heads(most_events=_MOST_EVENTS_SIGNED)
    clearing = clear_in_time(installation)
    unsigned = replace(
        erasure.receipt or Receipt(),
        id=new_name(),
        issued_at=datetime.now(UTC).isoformat(timespec="seconds"),
        cleared=clearing.cleared,
        pending=clearing.pending,
        beyond_reach=[*dict.fromkeys(clearing.beyond_reach), *_always_beyond_reach(installation.config)],
    )
    receipt = receipts.signed(installation.signer, unsigned)
    try:
        installation.signer.publish()
        receipts.keep(installation.audit_store, receipt)
    except (MemoryPlatformError, OSError) as error:
        logger.warning("The audit store has no copy of the receipt: %s", error)
    return replace(erasure, receipt=receipt)


def _always_beyond_reach(config: Config) -> Iterator[str]:
    yield "Packs, imported files, copies of backups that lie elsewhere, and what chat clients keep."
    yield "Snapshots of the disk, and its free blocks."
    if config.database_url:
        yield "The replicas, archives, logs and backups that the outside Postgres has of its own."
        yield "Files that the outside Postgres has left behind, if it ever crashed while it rewrote a table."
    if config.llm_url or config.weather_url or config.judge_url or config.embedder_url:
        yield "What the models' servers have kept of the requests."


def _filter(value: str | None, what: str) -> str | None:
    """An empty one is refused, since leaving it out would widen an erasure."""
    label = checked_label(value, what)
    if value is not None and label is None:
        raise InvalidInputError(f"The {what} is empty. Name the one to forget.")
    return label

"""A caller's request to forget: what it chooses, what it may reach, and what the caller is told of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from memory_platform import arguments
from memory_platform.erasure import forgetting
from memory_platform.erasure.matters import hide_doubtful
from memory_platform.erasure.reach import DOUBTFUL, Request, line_of, reach_of
from memory_platform.erasure.subjects import Searcher, checked_subject, searcher_of_parent
from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.memory.background import Speaking, all_of_user
from memory_platform.memory.items import VISIBILITY
from memory_platform.operations import erasing
from memory_platform.schemas.audit import Affected, Erasure

_NEAR = "may tell of it"
# Of more events than this, finding the reach twice would cost more than it saves.
_READ_AHEAD = 50


@dataclass(frozen=True)
class Choice:
    seqs: Sequence[int] = ()
    conversation: str | None = None
    speaker: str | None = None
    about: str | None = None
    # Of the lines that a preview gave as doubtful.
    also: Sequence[int] = ()


def own_events(installation: Installation, persona: UUID, who: Speaking | None) -> set[int]:
    """What one user may have erased, of a log that holds others' talk or the persona's background too."""
    installation.runtime.advance(persona, VISIBILITY)
    with installation.database.connection() as connection:
        return all_of_user(connection, persona, who)


def forget(
    installation: Installation,
    persona: UUID,
    name: str,
    choice: Choice,
    reason: str | None,
    *,
    preview: bool,
    own: Collection[int] | None = None,
) -> Erasure:
    """With `own`, a subject is looked for only among those events, and no others are shown."""
    also = arguments.seqs(choice.also)
    if own is not None and (others := set(also).difference(own)):
        raise InvalidInputError(f"Event {min(others)} is not this user's. Choose among the lines in the preview.")
    near: list[Affected] = []
    if choice.about is None:
        request = erasing.request_for(installation, persona, choice.seqs, choice.conversation, choice.speaker)
    elif choice.seqs or choice.conversation is not None or choice.speaker is not None:
        raise InvalidInputError("Say what to forget in one way: by its subject, or by seq, conversation or speaker.")
    else:
        request, near = _about(installation, persona, name, checked_subject(choice.about), own)
    request = replace(request, chosen=_uids(installation, persona, also).union(request.chosen), is_thorough=True)
    erasure = Erasure(0, preview, [], [])
    if 0 < len(request.chosen) <= _READ_AHEAD and not preview:
        # The embedder's work is done and remembered now, so that writes don't wait for it.
        with installation.database.connection() as connection:
            reach_of(connection, persona, request)
    if request.chosen:
        erasure = erasing.erase(installation, request, reason, preview=preview)

    settled = {each.seq for each in (*erasure.events, *erasure.doubtful) if each.persona == name}
    near = [each if preview else replace(each, text=None) for each in near if each.seq not in settled]
    # A seq in a fork would mean another event here, so only this persona's can be chosen.
    doubtful = [each for each in erasure.doubtful if each.persona == name]
    if not preview:
        in_doubt = [each.seq for each in (*near, *doubtful) if each.why == DOUBTFUL]
        to_review = erasure.kept if installation.background_calls(persona) else []
        in_view = [each.seq for each in to_review if each.persona == name and each.is_line]
        with installation.database.connection(persona) as connection:
            hide_doubtful(connection, persona, in_doubt, in_view)
    events = sorted(erasure.events, key=lambda each: each.persona != name)
    erasure = replace(erasure, events=events, doubtful=[*near, *doubtful])
    return erasure if own is None else _only(erasure, name, own)


def _about(
    installation: Installation, persona: UUID, name: str, subject: str, own: Collection[int] | None
) -> tuple[Request, list[Affected]]:
    database, recall = installation.database, installation.recall
    # What has no vector yet is found by its words alone.
    installation.runtime.advance(persona, VISIBILITY)
    found = Searcher(database, recall, persona, among=own).about(subject)
    chosen = _uids(installation, persona, [each.seq for each in found.sure])
    if in_parent := searcher_of_parent(installation.runtime, recall, persona):
        chosen |= _uids(installation, in_parent.persona, [each.seq for each in in_parent.about(subject).sure])
    kinds = {"message": "message.perceived", "fact": "fact.added"}
    near = [
        Affected(name, each.seq, kinds[each.kind], why, line_of(each.text), True, each.speaker, each.at)
        for why, memories in ((DOUBTFUL, found.going_with), (_NEAR, found.doubtful))
        for each in memories
    ]
    return Request(chosen), near


def _uids(installation: Installation, persona: UUID, seqs: Sequence[int]) -> set[UUID]:
    with installation.database.connection() as connection:
        return set(forgetting.chosen_uids(connection, persona, seqs, None, None)) if seqs else set()


def _only(erasure: Erasure, name: str, own: Collection[int]) -> Erasure:
    """An echo in a reply to someone else goes too, but is only counted."""

    def theirs(events: list[Affected]) -> list[Affected]:
        return [each for each in events if each.persona == name and each.seq in own]

    return replace(erasure, events=theirs(erasure.events), kept=theirs(erasure.kept), doubtful=theirs(erasure.doubtful))

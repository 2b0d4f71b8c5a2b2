"""Finds a file's conversations in the log, even if the file, the chat or a contact has been renamed since."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from uuid import UUID

from memory_platform.importers.keys import Keys
from memory_platform.importers.staging import Staged, Staging
from memory_platform.importers.tally import Tally
from memory_platform.log import read
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection

_CONVINCING_RUN = 3
_CANDIDATES_TRIED = 8


@dataclass
class _Overlap:
    """The messages that a conversation of the file shares with one of the log."""

    count: int = 0
    run: int = 0
    last_position: int = -1
    speakers: set[str | None] = field(default_factory=set)
    is_convincing: bool = False

    def add(self, staged: Staged, position: int) -> None:
        self.count += 1
        self.run = self.run + 1 if position == self.last_position + 1 else 1
        self.last_position = position
        if staged.perception.at:
            self.speakers.add(staged.perception.speaker)
        # One person may send the same greeting to many chats in a minute, so a stray match proves nothing.
        self.is_convincing |= staged.basis == "reader" or self.run >= _CONVINCING_RUN or len(self.speakers) > 1


def matched_batches(connection: Connection, persona: UUID, staging: Staging, file: Tally) -> Iterator[list[Staged]]:
    """The file's messages, under the conversations and keys that the log knows them by. No batch has a key twice."""
    if not file.renamable:
        yield from staging.batches(file)
        return
    names = _earlier_names(connection, persona, staging, file)
    for batch in staging.batches(file):
        stored = _stored_messages(connection, persona, [each.key for each in batch if each.basis == "words"])
        owners = {key: message.conversation for key, message in stored.items() if message}
        matched: dict[str, Staged] = {}
        for each in batch:
            name = names.get(each.perception.conversation, each.perception.conversation)
            is_taken = each.basis == "words" and owners.setdefault(each.key, name) != name
            key = _key_within(name, each) if is_taken else each.key
            matched.setdefault(key, each._replace(key=key, perception=each.perception._replace(conversation=name)))
        yield list(matched.values())


def _stored_messages(connection: Connection, persona: UUID, keys: list[str]) -> dict[str, MessagePerceived | None]:
    """For each key that has been used, its message; None if that was erased."""
    seqs = Keys(connection, persona).seqs(keys) if keys else {}
    events = read.by_seq(connection, persona, list(seqs.values())) if seqs else {}
    return {key: events[seq].body(MessagePerceived) for key, seq in seqs.items()}


def _key_within(conversation: str, staged: Staged) -> str:
    return f"in:{len(conversation)}:{conversation}{staged.key}"


def _earlier_names(connection: Connection, persona: UUID, staging: Staging, file: Tally) -> dict[str, str]:
    lengths: defaultdict[str, int] = defaultdict(int)
    overlaps: defaultdict[str, defaultdict[str, _Overlap]] = defaultdict(lambda: defaultdict(_Overlap))
    for batch in staging.batches(file):
        stored = _stored_messages(connection, persona, [each.key for each in batch if each.basis != "native"])
        for each in batch:
            name = each.perception.conversation
            lengths[name] += 1
            if message := stored.get(each.key):
                overlaps[name][message.conversation].add(each, lengths[name])
        # A message that another chat had first is under its second key, which needs a name to be looked up.
        second_keys = {
            _key_within(earlier, each): overlap
            for each in batch
            if each.basis == "words" and (message := stored.get(each.key))
            for earlier, overlap in islice(overlaps[each.perception.conversation].items(), _CANDIDATES_TRIED)
            if earlier != message.conversation
        }
        for key in Keys(connection, persona).seqs(list(second_keys)) if second_keys else ():
            second_keys[key].count += 1
    names = {}
    for name, candidates in overlaps.items():
        likely = [
            (overlap.count, earlier == name, earlier)
            for earlier, overlap in candidates.items()
            if earlier == name or overlap.is_convincing or 2 * overlap.count > lengths[name]
        ]
        if likely:
            names[name] = max(likely)[-1]
    return names

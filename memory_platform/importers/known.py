"""What the log already holds under a message's key."""

from uuid import UUID

from memory_platform.importers.staging import Staged, digest
from memory_platform.log import read
from memory_platform.log.append import seqs_of_keys
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection


class Known:
    """In a dry run, the persona need not exist, and the earlier files count as written."""

    def __init__(self, connection: Connection, persona: UUID | None) -> None:
        self._connection = connection
        self._persona = persona
        self._supposed: set[int] = set()
        self._supposed_rows: dict[str, CheckedPerception] = {}

    def suppose(self, new: list[Staged]) -> None:
        self._supposed.update(digest(each.key) for each in new)
        for each in new:
            if each.perception.user or (each.basis == "native" and each.perception.id is not None):
                self._supposed_rows[each.key] = each.perception

    def used(self, keys: list[str]) -> set[str]:
        supposed = {key for key in keys if digest(key) in self._supposed} if self._supposed else set()
        return supposed | self._seqs(keys).keys()

    def messages(self, keys: list[str]) -> dict[str, CheckedPerception | None]:
        """For each key that has been used, its message as it was written; None if that was erased."""
        found: dict[str, CheckedPerception | None] = {
            k: self._supposed_rows[k] for k in keys if k in self._supposed_rows
        }
        seqs = self._seqs(keys)
        events = read.by_seq(self._connection, self._persona, seqs.values()) if self._persona and seqs else {}
        for key, seq in seqs.items():
            event = events[seq]
            found[key] = None
            if event.type == MessagePerceived.TYPE and event.json:
                # Event.body would move the time to the persona's clock.
                body = MessagePerceived.model_validate_json(event.json)
                found[key] = CheckedPerception(
                    body.text, body.speaker, body.role, body.conversation, body.id, body.at, False, user=body.user
                )
        return found

    def _seqs(self, keys: list[str]) -> dict[str, int]:
        return seqs_of_keys(self._connection, self._persona, keys) if self._persona and keys else {}


def is_same(given: CheckedPerception, stored: CheckedPerception) -> bool:
    """Of two messages with one id. A spreadsheet drops seconds, and speakers get renamed."""
    if given.text != stored.text or (given.user and stored.user and given.user != stored.user):
        return False
    if given.at is None or stored.at is None:
        return given.speaker == stored.speaker
    first, second = given.at, stored.at
    if given.is_naive or stored.is_naive:
        first, second = first.replace(tzinfo=None), second.replace(tzinfo=None)
    return first.replace(second=0, microsecond=0) == second.replace(second=0, microsecond=0)

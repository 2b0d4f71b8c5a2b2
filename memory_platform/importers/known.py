"""What the log already holds under a message's key, and messages whose key another has.

Tables that name no conversation share one, though each may number its rows from 1. And two users may say the same.
"""

from uuid import UUID

from memory_platform.importers.keys import Keys
from memory_platform.importers.staging import Staged, digest
from memory_platform.log import read
from memory_platform.memory.perceptions import DEFAULT_CONVERSATION, CheckedPerception
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection


class Known:
    """In a dry run, the persona need not exist, and the earlier files count as written."""

    def __init__(self, connection: Connection, persona: UUID | None) -> None:
        self._connection = connection
        self._persona = persona
        self._keys = Keys(connection, persona) if persona else None
        self._supposed: set[int] = set()
        self._supposed_rows: dict[str, CheckedPerception] = {}

    def suppose(self, new: list[Staged]) -> None:
        self._supposed.update(digest(each.key) for each in new)
        for each in new:
            if each.perception.user or (each.basis == "native" and each.perception.id is not None):
                self._supposed_rows[each.key] = each.perception

    def used(self, keys: list[str]) -> set[str]:
        supposed = {key for key in keys if digest(key) in self._supposed} if self._supposed else set()
        return supposed | self.seqs(keys).keys()

    def messages(self, keys: list[str]) -> dict[str, CheckedPerception | None]:
        """For each key that has been used, its message as it was written; None if that was erased."""
        found: dict[str, CheckedPerception | None] = {
            k: self._supposed_rows[k] for k in keys if k in self._supposed_rows
        }
        seqs = self.seqs(keys)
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

    def seqs(self, keys: list[str]) -> dict[str, int]:
        return self._keys.seqs(keys) if self._keys else {}

    def to_log_under(self, keys: list[str]) -> list[str]:
        return self._keys.to_log_under(keys) if self._keys else keys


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


def has_row_id(staged: Staged) -> bool:
    perception = staged.perception
    return staged.basis == "native" and perception.id is not None and perception.conversation == DEFAULT_CONVERSATION


def with_own_keys(known: Known, batch: list[Staged], *, from_file: bool) -> list[Staged]:
    """Such a message is known by its key, user and content together. A program's ids are its own promise."""
    rows = [each for each in batch if each.perception.user or (from_file and has_row_id(each))]
    stored = known.messages([each.key for each in rows])
    second_keys = {each.key: _second_key(each) for each in rows if each.key in stored}
    used = known.used(list(second_keys.values()))
    keyed = []
    for each in batch:
        message = stored.get(each.key)
        if second_keys.get(each.key) in used or (message and _is_another(each, message, from_file)):
            keyed.append(each._replace(key=second_keys[each.key]))
        else:
            keyed.append(each)
    return keyed


def _is_another(staged: Staged, stored: CheckedPerception, from_file: bool) -> bool:
    if from_file and has_row_id(staged):
        return not is_same(staged.perception, stored)
    return stored.user is not None and stored.user != staged.perception.user


def _second_key(staged: Staged) -> str:
    perception = staged.perception
    to_the_minute = perception._replace(at=perception.at and perception.at.replace(second=0, microsecond=0))
    return f"row:{staged.key}\0{perception.user or ''}\0{to_the_minute.content_key()}"

"""Messages whose key another message has.

Tables that name no conversation share one, though each may number its rows from 1. And two users may say the same.
"""

from memory_platform.importers.known import Known, is_same
from memory_platform.importers.staging import Staged
from memory_platform.memory.perceptions import DEFAULT_CONVERSATION, CheckedPerception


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

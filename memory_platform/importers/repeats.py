"""Tells a message that is said again from one that a program sends again, when it has neither id nor time."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from memory_platform.importers.staging import Staged, Staging
from memory_platform.importers.tally import Tally
from memory_platform.log import read
from memory_platform.log.append import seqs_of_keys
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection, one_row

RETRY_WINDOW = timedelta(minutes=10)
# How many messages of other conversations may have come between a call and its retry.
_OTHERS_SEARCHED = 1_000


def keep_repeats(connection: Connection, persona: UUID, staging: Staging, call: Tally, *, live: bool) -> None:
    """Gives each real repeat a key of its own."""
    if not call.undated:
        return
    keys = [each.key for each in staging.messages(call)]
    used = seqs_of_keys(connection, persona, keys)
    if not any(each.perception.has_only_words and each.key in used for each in staging.messages(call)):
        return
    # A repeat in a history is keyed with its neighbour, which makes it known when that history is sent again.
    neighbours = [*keys[1:2], *keys[:-1]] or [""]
    second_keys = [f"beside:{neighbour}\0{key}" for neighbour, key in zip(neighbours, keys, strict=True)]
    used |= seqs_of_keys(connection, persona, second_keys)
    seqs = [used.get(second, used.get(key)) for key, second in zip(keys, second_keys, strict=True)]
    retried = _retried(connection, persona, [each.perception for each in staging.messages(call)])
    head = read.head(connection, persona)

    def revised() -> Iterator[list[Staged]]:
        position = -1
        for batch in staging.batches(call):
            stored = [seq for seq in seqs[position + 1 : position + 1 + len(batch)] if seq]
            erased = {seq for seq, event in read.by_seq(connection, persona, stored).items() if event.json is None}
            kept = []
            for each in batch:
                position += 1
                is_free = seqs[position] is None or not each.perception.has_only_words
                is_resent_history = not live and (seqs[position] in erased or _is_in_stored_run(seqs, position))
                if is_free or position < retried or is_resent_history:
                    kept.append(each)
                elif live or len(keys) == 1:
                    kept.append(each._replace(key=f"repeat:{head}:{each.key}"))
                else:
                    kept.append(each._replace(key=second_keys[position]))
            yield kept

    staging.revise(call, revised())


def _is_in_stored_run(seqs: list[int | None], position: int) -> bool:
    """Whether it and a neighbour are both stored, in this order."""
    for start in range(max(position - 1, 0), min(position + 1, len(seqs) - 1)):
        first, second = seqs[start], seqs[start + 1]
        if first and second and first < second:
            return True
    return False


def _retried(connection: Connection, persona: UUID, sent: list[CheckedPerception]) -> int:
    """How many of the first messages have just been logged, with nothing said in their conversations since."""
    [now] = one_row(connection, "SELECT clock_timestamp()", [])
    wanted = read.EventFilter([MessagePerceived.TYPE], after=read.position_at(connection, persona, now - RETRY_WINDOW))
    conversations = {each.conversation for each in sent}
    latest = []
    for event in read.search(connection, persona, wanted, len(sent) + _OTHERS_SEARCHED):
        message = event.body(MessagePerceived)
        if message and message.conversation in conversations:
            latest.append(_said(message))
    opening = [_said(each) for each in sent]
    for count in range(min(len(latest), len(opening)), 0, -1):
        if latest[-count] == opening[0] and latest[-count:] == opening[:count]:
            return count
    return 0


def _said(message: CheckedPerception | MessagePerceived) -> int:
    return hash((message.conversation, message.speaker, message.user, message.role, message.text))

"""A persona's good turns, as examples to train its voice on."""

import json
from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.messages import hidden_messages
from memory_platform.models.chat import CUT_OFF
from memory_platform.schemas.emotion import TrainingData
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated
from memory_platform.services.database import Connection
from memory_platform.turn.prompt import Sources, quoted_seqs


class _LeftOutError(Exception):
    """Its text is the reason."""


def write_training_data(connection: Connection, persona: UUID, target: Path) -> TrainingData:
    """One JSON line for each turn: the prompt as it was sent, and the reply. The file appears whole or not at all."""
    hidden = hidden_messages(connection, persona, read.LAST_SEQ)
    said: set[int] = set()
    left_out: Counter[str] = Counter()
    with NamedTemporaryFile("w", encoding="utf-8", dir=target.parent, suffix=".partial", delete=False) as file:
        try:
            for event in read.scan(connection, persona, types=[ReplyGenerated.TYPE]):
                try:
                    file.write(_example(connection, persona, event, hidden, said) + "\n")
                except _LeftOutError as reason:
                    left_out[str(reason)] += 1
            file.close()
            Path(file.name).replace(target)
        finally:
            Path(file.name).unlink(missing_ok=True)
    return TrainingData(str(target), len(said), dict(left_out))


def _example(connection: Connection, persona: UUID, event: Event, hidden: set[int], said: set[int]) -> str:
    reply = event.body(ReplyGenerated)
    context = read.require(connection, persona, [reply.context_seq])[0].body(ContextBuilt) if reply else None
    if reply is None or context is None:
        raise _LeftOutError("erased")
    if event.seq in hidden:
        raise _LeftOutError("retracted or not kept")
    if reply.finish_reason in CUT_OFF:
        raise _LeftOutError("cut off")
    if hash(reply.text) in said:
        raise _LeftOutError("a repeat")
    quoted = quoted_seqs(context.prompt)
    sources = Sources(read.by_seq(connection, persona, quoted))
    if sources.hash_of(context.prompt) != context.prompt_hash or retracted_among(connection, persona, quoted):
        raise _LeftOutError("its prompt quotes what was erased or retracted")
    if not left_alone(connection, persona).isdisjoint(quoted):
        raise _LeftOutError("its prompt quotes what is left alone")
    said.add(hash(reply.text))
    example = {
        "prompt": [message.as_sent() for message in sources.render(context.prompt)],
        "completion": [{"role": "assistant", "content": reply.text}],
    }
    return json.dumps(example, ensure_ascii=False)

"""A scene's messages, word for word, as the log holds them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.memory.summaries.statements import MAX_READ_CHARS, SourceMessage, clipped
from memory_platform.memory.summaries.wording import SummaryWording
from memory_platform.memory.text.grammar import is_only_attachments
from memory_platform.schemas.results import Memory
from memory_platform.schemas.rings import SceneCut
from memory_platform.services.database import Connection, execute_afresh

_READ_AT_ONCE = 100
_SAMPLE_CHARS = 200
_SPEAKER_BYTES = 60
_HIGH_ATTENTION = 600


@dataclass
class Transcript:
    number: int
    ring: int | None
    started_at: datetime
    ended_at: datetime
    room: int
    summary_seq: int | None
    # Without those that were erased, retracted or left alone, in the order that they were said.
    messages: list[Memory] = field(default_factory=list)
    uids: list[UUID] = field(default_factory=list)
    # Those that had high attention in the thought stream when it was read.
    attended: Collection[int] = ()

    @property
    def sample(self) -> str:
        return " ".join(memory.text[:_SAMPLE_CHARS] for memory in self.messages)

    def said(self, wording: SummaryWording) -> list[SourceMessage]:
        return [
            SourceMessage(
                each.seq, _speaker(each, wording), each.role == "assistant", each.text, each.seq in self.attended
            )
            for each in self.messages
        ]


def read_transcripts(
    connection: Connection,
    persona: UUID,
    numbers: Collection[int],
    most_chars: int | None = MAX_READ_CHARS,
    joining: Collection[SceneCut] = (),
) -> dict[int, Transcript]:
    """Each message is cut to `most_chars` as it is read, so that many long ones needn't fit in memory.

    `joining` is a cut that hasn't been logged, and counts as if it had.
    """
    rows = execute_afresh(
        connection,
        """
        SELECT number, ring, started_at, ended_at, room, summary_seq,
            ARRAY(SELECT seq FROM projection.scene_message p WHERE p.scene = s.number AND p.persona = s.persona)
        FROM projection.scene s WHERE persona = %s AND number = ANY(%s::bigint[])
        """,
        [persona, list(numbers)],
    ).fetchall()
    stored = {row[0]: row for row in rows}
    for cut in joining:
        *columns, members = stored.get(cut.number) or (cut.number, None, cut.started_at, cut.ended_at, 1, None, [])
        stored[cut.number] = (*columns, [*members, *cut.message_seqs])
    seqs = [seq for row in stored.values() for seq in row[-1]]
    seqs = sorted(set(seqs).difference(retracted_among(connection, persona, seqs), left_alone(connection, persona)))
    found = {
        event.seq: (replace(memory, text=memory.text.lstrip()[:most_chars] if most_chars else memory.text), event.uid)
        for start in range(0, len(seqs), _READ_AT_ONCE)
        for event in read.by_seq(connection, persona, seqs[start : start + _READ_AT_ONCE]).values()
        if (memory := memory_of(event)) and not is_only_attachments(memory.text)
    }
    query = """
        SELECT i.seq FROM unnest(%s::bigint[]) wanted, LATERAL (
            SELECT seq FROM projection.stream_item WHERE (persona, seq) = (%s, wanted) AND attention >= %s OFFSET 0
        ) i
    """
    attended = {seq for (seq,) in connection.execute(query, [seqs, persona, _HIGH_ATTENTION])}
    transcripts = {}
    for *columns, members in stored.values():
        scene = transcripts[columns[0]] = Transcript(*columns)
        scene.attended = attended
        memories = (found[seq][0] for seq in members if seq in found)
        scene.messages = sorted(memories, key=lambda memory: (memory.at, memory.seq))
        scene.uids = [found[memory.seq][1] for memory in scene.messages]
    return transcripts


def _speaker(memory: Memory, wording: SummaryWording) -> str:
    name = clipped(" ".join((memory.speaker or "").split()), _SPEAKER_BYTES)
    if memory.hearsay:
        return wording.hearsay.format(name)
    return name or (wording.myself if memory.role == "assistant" else wording.user)

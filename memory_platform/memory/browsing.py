"""Reading a life by its parts, without a query. Nothing that happened after `until` is given or counted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.items import memory_of
from memory_platform.memory.messages import HIDDEN_MESSAGES
from memory_platform.memory.rings.projector import hidden_summaries
from memory_platform.memory.rings.queries import read_chapter, scenes_of
from memory_platform.memory.rings.transcripts import read_transcripts
from memory_platform.models.chat import CUT_OFF
from memory_platform.schemas.events import ReplyGenerated
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.schemas.surveys import ChatLine, Conversation, Growth, PlacedMemory, SceneView, Topic, TopicScene
from memory_platform.services.database import Connection, one_row

_OPENING_CHARS = 200
_UNTIL = "coalesce(%(until)s::timestamptz, 'infinity')"
_STANDING = f"persona = %(persona)s AND kept_seq IS NOT NULL AND retracted_seq IS NULL AND at <= {_UNTIL}"
# A chat also shows the reply that its client has yet to go on from.
_IN_CHAT = f"""
    persona = %(persona)s AND retracted_seq IS NULL AND at <= {_UNTIL}
    AND (kept_seq IS NOT NULL OR seq IN (SELECT subject FROM projection.unkept WHERE persona = %(persona)s))
"""
_LEFT_ALONE = "SELECT seq FROM log.left_alone(%(persona)s)"
# A scene's row counts every message that it ever had. Only those scenes that have lost any, or that `until` cuts
# through, are counted again.
_SCENES = f"""
    WITH lost AS (
        {HIDDEN_MESSAGES} UNION {_LEFT_ALONE}
        UNION
        SELECT gone.seq FROM log.event e, unnest(e.saw) erased,
            LATERAL (SELECT persona, seq FROM log.event WHERE uid = erased OFFSET 0) gone
        WHERE e.persona = %(persona)s AND e.type = 'log.erased' AND gone.persona = e.persona
    ), changed AS (
        SELECT scene AS number FROM lost, LATERAL (
            SELECT scene FROM projection.scene_message WHERE (persona, seq) = (%(persona)s, lost.seq) OFFSET 0
        ) p
        UNION
        SELECT number FROM projection.scene
        WHERE persona = %(persona)s AND started_at <= {_UNTIL} AND ended_at > {_UNTIL}
    ), shown AS (
        SELECT number, ring, started_at, ended_at, messages FROM projection.scene
        WHERE persona = %(persona)s AND messages > 0 AND ended_at <= {_UNTIL} AND number NOT IN (TABLE changed)
        UNION ALL
        SELECT c.number, s.ring, min(m.at), max(m.at), count(*)::integer FROM changed c,
            LATERAL (SELECT ring FROM projection.scene WHERE (persona, number) = (%(persona)s, c.number) OFFSET 0) s,
            LATERAL (
                SELECT seq FROM projection.scene_message WHERE scene = c.number AND persona = %(persona)s OFFSET 0
            ) p,
            LATERAL (SELECT * FROM projection.message WHERE (persona, seq) = (%(persona)s, p.seq) OFFSET 0) m
        WHERE {_STANDING} AND p.seq NOT IN (TABLE lost)
        GROUP BY c.number, s.ring
    )
"""
# The day or days with which a chapter's line may begin, in either language.
_DAYS = re.compile(r"^\d{4}-\d\d-\d\d(?:(?: to |至)\d{4}-\d\d-\d\d)?\s*[:：·]?\s*")


def _values(persona: UUID, until: datetime | None, **more: object) -> dict[str, object]:
    return {"persona": persona, "until": until, "known_at": read.LAST_SEQ} | more


def read_span(connection: Connection, persona: UUID) -> tuple[datetime | None, datetime | None]:
    """When its first and last messages were said."""
    first, last = one_row(
        connection, f"SELECT min(at), max(at) FROM projection.message WHERE {_STANDING}", _values(persona, None)
    )
    return first, last


def read_growth(connection: Connection, persona: UUID, until: datetime | None) -> list[Growth]:
    query = f"""
        {_SCENES}
        SELECT ring, min(started_at), max(ended_at), count(*), sum(messages) FROM shown
        WHERE ring IS NOT NULL GROUP BY ring ORDER BY 2, 1
    """
    return [Growth(*row) for row in connection.execute(query, _values(persona, until))]


def read_topics(connection: Connection, persona: UUID, ring: int, until: datetime | None) -> list[Topic]:
    """A ring's chapter. Its lines lose their dates, which are on the speakers' clocks."""
    rows = connection.execute(
        f"""
        {_SCENES}
        SELECT number, shown.started_at, s.ended_at > {_UNTIL} FROM projection.scene s
        LEFT JOIN shown USING (number) WHERE persona = %(persona)s AND s.ring = %(ring)s ORDER BY 2, 1
        """,
        _values(persona, until, ring=ring),
    ).fetchall()
    starts = {number: started_at for number, started_at, _ in rows if started_at}
    later = {number for number, _, goes_on in rows if goes_on}
    lines = read_chapter(connection, persona, ring, []).lines if starts else []

    def scene(number: int) -> TopicScene:
        told = [_DAYS.sub("", line.text) for line in lines if line.scene == number and number not in later]
        return TopicScene(number, starts[number], told)

    topics = []
    for head in (line for line in lines if line.parent is None):
        title = None if later.intersection(head.scenes) else _DAYS.sub("", head.text)
        topics.append(Topic(title, [scene(number) for number in starts if number in head.scenes]))
    told = {number for line in lines for number in line.scenes}
    topics.append(Topic("", [scene(number) for number in starts if number not in told]))
    return [topic for topic in topics if topic.scenes]


def read_scene_view(connection: Connection, persona: UUID, number: int, until: datetime | None) -> SceneView:
    scene = read_transcripts(connection, persona, [number], most_chars=None).get(number)
    if scene is None:
        raise NotFoundError(f"There is no scene {number}. A chapter lists its scenes: memory-platform chapter N")
    messages = [each for each in scene.messages if until is None or each.at <= until]
    goes_on = len(messages) < len(scene.messages)
    events = read.by_seq(connection, persona, [scene.summary_seq or 0]) if messages and not goes_on else {}
    summary = next((event.body(SceneSummarised) for event in events.values()), None)
    nearest = """(
        SELECT number FROM shown WHERE number <> %(number)s AND (started_at, number) {0} (%(at)s, %(number)s)
        ORDER BY started_at {1}, number {1} LIMIT 1
    )"""
    earlier, later = one_row(
        connection,
        f"{_SCENES} SELECT {nearest.format('<', 'DESC')}, {nearest.format('>', 'ASC')}",
        _values(persona, until, number=number, at=messages[0].at if messages else scene.started_at),
    )
    model = summary.model if summary and summary.is_written else None
    return SceneView(number, scene.ring, messages, goes_on, summary.text if summary else None, model, earlier, later)


def read_conversations(
    connection: Connection, persona: UUID, until: datetime | None, search: str
) -> list[Conversation]:
    """The latest first."""
    rows = connection.execute(
        f"""
        SELECT * FROM (
            SELECT conversation, count(*), max(at) FROM projection.message WHERE {_IN_CHAT} GROUP BY 1 OFFSET 0
        ) c
        WHERE strpos(lower(conversation), lower(%(search)s)) > 0 ORDER BY 3 DESC, 1
        """,
        _values(persona, until, search=search),
    )
    return [Conversation(*row) for row in rows]


def with_openings(
    connection: Connection, persona: UUID, until: datetime | None, conversations: Sequence[Conversation]
) -> list[Conversation]:
    rows = connection.execute(
        f"""
        SELECT speaker, opening FROM unnest(%(names)s::text[]) WITH ORDINALITY wanted (name, place) LEFT JOIN LATERAL (
            SELECT speaker, left(text, {_OPENING_CHARS}) AS opening FROM projection.message
            WHERE {_STANDING} AND conversation = name AND role = 'user' AND seq NOT IN ({_LEFT_ALONE})
            ORDER BY at, seq LIMIT 1
        ) first ON true ORDER BY place
        """,
        _values(persona, until, names=[each.name for each in conversations]),
    )
    return [replace(each, speaker=row[0], opening=row[1]) for each, row in zip(conversations, rows, strict=True)]


def read_chat(
    connection: Connection, persona: UUID, conversation: str, until: datetime | None, last: int, before: int | None
) -> list[ChatLine]:
    """The end of a conversation, or what came before one of its messages. Oldest first."""
    earlier = "AND (at, seq) < (SELECT at, seq FROM log.event WHERE (persona, seq) = (%(persona)s, %(before)s))"
    rows = connection.execute(
        f"""
        SELECT seq, kept_seq IS NULL, chat AND live AND role = 'user' AND digest IS NULL, (
            SELECT faults FROM projection.identity_check c WHERE (c.persona, c.subject_seq) = (m.persona, m.seq)
        )
        FROM projection.message m WHERE {_IN_CHAT} AND conversation = %(conversation)s {earlier if before else ""}
        ORDER BY at DESC, seq DESC LIMIT %(last)s
        """,
        _values(persona, until, conversation=conversation, last=last, before=before),
    ).fetchall()[::-1]
    seqs = [row[0] for row in rows]
    events = read.by_seq(connection, persona, seqs)
    memories = {each.seq: each for each in read_memories(connection, persona, seqs, provisional=True)}
    replies = {seq: reply for seq, event in events.items() if (reply := event.body(ReplyGenerated))}
    answered = {reply.message_seq for reply in replies.values()}
    lines = []
    for seq, provisional, wants_reply, faults in rows:
        if seq not in memories:
            continue
        is_open = wants_reply and seq not in answered
        lines.append(
            ChatLine(
                **vars(memories[seq]),
                unanswered=is_open and not read.made_from(connection, persona, events[seq], ReplyGenerated.TYPE),
                provisional=provisional,
                cut_off=seq in replies and replies[seq].finish_reason in CUT_OFF,
                answers=replies[seq].message_seq if seq in replies else None,
                faults=list(dict.fromkeys(faults or ())),
            )
        )
    return lines


def read_memories(
    connection: Connection, persona: UUID, seqs: Sequence[int], *, provisional: bool = False
) -> list[PlacedMemory]:
    """In the order given, less what is erased, retracted or replaced. With `provisional`, replies needn't be kept."""
    events, scenes = read.by_seq(connection, persona, seqs), scenes_of(connection, persona, seqs)
    hidden, alone = set(retracted_among(connection, persona, seqs)), left_alone(connection, persona)
    if any(event.type == SceneSummarised.TYPE for event in events.values()):
        hidden |= hidden_summaries(connection, persona, read.LAST_SEQ)
    if not provisional:
        hidden |= {seq for (seq,) in connection.execute(HIDDEN_MESSAGES, _values(persona, None))}
    return [
        PlacedMemory(
            **vars(memory),
            scene=scenes.get(seq),
            generated=events[seq].type == ReplyGenerated.TYPE,
            left_alone=seq in alone,
        )
        for seq in seqs
        if seq in events and seq not in hidden and (memory := memory_of(events[seq]))
    ]

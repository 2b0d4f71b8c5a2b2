"""The emotion of a whole life, thinned to what a chart can show."""

from datetime import datetime
from uuid import UUID

from memory_platform.schemas.surveys import Course, Edge, Mean, Plane, PlanePoint
from memory_platform.services.database import Connection

_TEXT_CHARS = 240
_UNTIL = "at <= coalesce(%(as_of)s::timestamptz, 'infinity')"
# A full join can't be a loop, which the planner would choose just after an import, taking both tables for tiny.
_HEARD = f"""
    SELECT * FROM (
        SELECT seq, at, valence, arousal
        FROM (SELECT seq, at FROM projection.message WHERE persona = %(persona)s) m
        FULL JOIN (SELECT seq, valence, arousal FROM projection.appraisal WHERE persona = %(persona)s) a USING (seq)
        OFFSET 0
    ) joined WHERE valence IS NOT NULL AND {_UNTIL}
"""
_MOOD = f"SELECT seq, at, valence, arousal FROM projection.mood WHERE persona = %(persona)s AND {_UNTIL}"
_MEANS = """
    SELECT min(at), max(at), count(*), round(avg(valence))::float8 / 1000, round(avg(arousal))::float8 / 1000
    FROM (SELECT *, ntile(%(most)s) OVER (ORDER BY at, seq) AS part FROM ({}) source) parts
    GROUP BY part ORDER BY part
"""
_STRONGEST_EDGES = """
    SELECT earlier FROM unnest(%(seqs)s::bigint[]) wanted, LATERAL (
        SELECT earlier FROM projection.edge WHERE (persona, later) = (%(persona)s, wanted)
        ORDER BY strength DESC, earlier DESC LIMIT 1
    ) strongest
"""
_POINTS = f"""
    SELECT wanted, valence / 1000::float8, arousal / 1000::float8, at, speaker, left(text, {_TEXT_CHARS})
    FROM unnest(%(seqs)s::bigint[]) wanted,
        LATERAL (SELECT * FROM projection.appraisal WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) a,
        LATERAL (SELECT * FROM projection.message WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) m
    WHERE retracted_seq IS NULL AND {_UNTIL} ORDER BY at, wanted
"""
_EDGES = """
    SELECT wanted, earlier, strength / 1000::float8 FROM unnest(%(seqs)s::bigint[]) wanted,
        LATERAL (SELECT * FROM projection.edge WHERE (persona, later) = (%(persona)s, wanted) OFFSET 0) e
    ORDER BY wanted, earlier
"""


def read_course(connection: Connection, persona: UUID, as_of: datetime | None, most: int) -> Course:
    values = {"persona": persona, "as_of": as_of, "most": most}
    mood, heard = ([Mean(*row) for row in connection.execute(_MEANS.format(each), values)] for each in (_MOOD, _HEARD))
    return Course(mood, heard)


def read_plane(connection: Connection, persona: UUID, as_of: datetime | None, most: int) -> Plane:
    """An even sample alone would hardly ever hold both ends of an edge, so each brings its strongest partner."""
    values: dict[str, object] = {"persona": persona, "as_of": as_of}
    source = f"({_HEARD}) heard" if as_of else "projection.appraisal WHERE persona = %(persona)s"
    query = f"SELECT coalesce(array_agg(seq ORDER BY seq), '{{}}') FROM {source}"
    [(seqs,)] = connection.execute(query, values, binary=True)
    total = len(seqs)
    if total > most:
        half = most // 2
        seqs = [seqs[total - 1 - place * total // half] for place in range(half)]
        seqs += [seq for (seq,) in connection.execute(_STRONGEST_EDGES, values | {"seqs": seqs})]
    values["seqs"] = sorted(set(seqs))
    points = [PlanePoint(*row) for row in connection.execute(_POINTS, values)]
    shown = {point.seq for point in points}
    return Plane(total, points, [Edge(*row) for row in connection.execute(_EDGES, values) if {*row[:2]} <= shown])

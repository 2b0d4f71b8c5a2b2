"""What a persona has said of itself. It is kept apart from the facts, which are about other people."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.identity.sentences import (
    FIRST_PERSON,
    SECOND_PERSON,
    Sentence,
    sentences_in,
    topic_terms,
)
from memory_platform.log import read
from memory_platform.services.database import Connection

_MOST_OF_A_REPLY = 6
_LONGEST_CHARS = 300
_READ_CHARS = 1_000
_REQUEST = re.compile(r"\b(?:can|could|will|would) you\b|[能可]不[能可]以?|[能请]|可以", re.IGNORECASE)

# Rare terms count for more. A reply with a fault said nothing that the persona should keep to.
# Only the best are checked, and the weights are worked out once, whatever the planner guesses of a young table.
_BEARING_ON = """
    WITH alike AS MATERIALIZED (
        SELECT subject_seq, span_start, terms FROM projection.self_statement
        WHERE persona = %(persona)s AND subject_seq < %(before)s
            AND (terms && %(terms)s::text[] OR (%(is_asked)s AND question_seq IS NOT NULL))
    ), shared AS (
        SELECT subject_seq, span_start, 1.0 / count(*) OVER (PARTITION BY term) AS weight
        FROM alike, LATERAL (SELECT DISTINCT term FROM unnest(terms) term WHERE term = ANY(%(terms)s::text[])) own
        UNION ALL
        SELECT subject_seq, span_start, 0 FROM alike
    ), ranked AS (
        SELECT subject_seq, span_start, sum(weight) AS weight FROM shared GROUP BY 1, 2 ORDER BY 3 DESC, 1 DESC, 2
    )
    SELECT r.subject_seq, r.span_start, s.span_end, s.question_seq, s.text FROM ranked r, LATERAL (
        SELECT * FROM projection.self_statement
        WHERE (persona, subject_seq, span_start) = (%(persona)s, r.subject_seq, r.span_start) AND EXISTS (
            SELECT FROM projection.identity_check
            WHERE (persona, subject_seq) = (%(persona)s, r.subject_seq) AND kept AND NOT retracted AND faults = '{}'
        ) OFFSET 0
    ) s
    WHERE r.subject_seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s))
    ORDER BY r.weight DESC, r.subject_seq DESC, r.span_start
    LIMIT %(most)s
"""


class Statement(NamedTuple):
    reply_seq: int
    start: int
    end: int
    # The question about itself that it answers, without which "Green, of course." says nothing.
    question_seq: int | None
    text: str


def asks_about_it(message: str) -> bool:
    return any(
        each.is_question and SECOND_PERSON.search(each.text) and not FIRST_PERSON.search(each.text)
        for each in sentences_in(message[-_READ_CHARS:])
        if not _REQUEST.search(each.text)
    )


def statements_among(sentences: Sequence[Sentence], message: str) -> list[Sentence]:
    """Those in the first person that don't speak of the user, and the start of an answer about itself."""
    asserted = [each for each in sentences if not each.is_question and each.end - each.start <= _LONGEST_CHARS]
    answer = asserted[:2] if asks_about_it(message) else []
    own = [each for each in asserted if each in answer or FIRST_PERSON.search(each.text)]
    return [each for each in own if not SECOND_PERSON.search(each.text) and topic_terms(each.text)][:_MOST_OF_A_REPLY]


def read_statements(
    connection: Connection, persona: UUID, message: str, most: int, *, reply: str = "", before: int = read.LAST_SEQ
) -> list[Statement]:
    """Those that share words with the message or the reply. A question about itself also gets its latest answers."""
    terms, is_asked = topic_terms(f"{message[:_READ_CHARS]} {reply[:_READ_CHARS]}"), asks_about_it(message)
    values = {"persona": persona, "terms": terms, "is_asked": is_asked, "most": most, "before": before}
    return [Statement(*row) for row in connection.execute(_BEARING_ON, values)]

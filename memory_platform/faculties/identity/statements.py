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
_BEARING_ON = """
    WITH standing AS (
        SELECT s.* FROM projection.self_statement s JOIN projection.identity_check c USING (persona, subject_seq)
        WHERE persona = %(persona)s AND subject_seq < %(before)s AND c.kept AND NOT c.retracted AND c.faults = '{}'
            AND subject_seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s))
            AND (s.terms && %(terms)s::text[] OR (%(is_asked)s AND s.question_seq IS NOT NULL))
    ), weights AS (
        SELECT term, 1.0 / count(*) AS weight FROM standing, unnest(terms) term WHERE term = ANY(%(terms)s::text[])
        GROUP BY term
    )
    SELECT subject_seq, span_start, span_end, question_seq, text FROM standing
    ORDER BY (SELECT coalesce(sum(weight), 0) FROM weights WHERE term = ANY(terms)) DESC, subject_seq DESC, span_start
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

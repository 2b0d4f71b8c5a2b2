"""Reading a user's lines, each with its answer, from around the places where a matter may lie."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from memory_platform.erasure.threads import LONG_AGO, Exchange
from memory_platform.services.database import Connection

_LONGEST_CHARS = 2_400
_COLUMNS = f"seq, at, conversation, role, hearsay, user_id, speaker, left(text, {_LONGEST_CHARS})"
_AROUND = f"""
    SELECT wanted, line.* FROM unnest(%(seqs)s::bigint[]) wanted,
    LATERAL (SELECT * FROM projection.message WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) c,
    LATERAL (
        (SELECT {_COLUMNS} FROM projection.message
            WHERE (persona, conversation) = (c.persona, c.conversation) AND (at, seq) <= (c.at, c.seq)
            ORDER BY at DESC, seq DESC LIMIT %(before)s + 1)
        UNION ALL
        (SELECT {_COLUMNS} FROM projection.message
            WHERE (persona, conversation) = (c.persona, c.conversation) AND (at, seq) > (c.at, c.seq)
            ORDER BY at, seq LIMIT %(after)s)
    ) line
    WHERE line.seq <= %(known_at)s ORDER BY wanted, line.at, line.seq
"""


class Line(NamedTuple):
    seq: int
    at: datetime
    conversation: str
    role: str
    hearsay: bool
    user: str | None
    speaker: str | None
    text: str


class Exchanges:
    """It gathers them over several reads. `is_own` says whose lines count."""

    def __init__(self, persona: UUID, known_at: int, is_own: Callable[[Line], bool]) -> None:
        self._values = {"persona": persona, "known_at": known_at}
        self._is_own = is_own
        self._lines: dict[int, Line] = {}
        self._answers: dict[int, dict[int, str]] = {}
        self._previous: dict[int, int] = {}
        self._latest: list[int] = []
        self._conversation: str | None = None

    def add_latest(self, connection: Connection, conversation: str) -> None:
        """Those of this conversation count as the very latest."""
        latest: list[int] = []
        for where, order in (("conversation = %(conversation)s", "at DESC, seq DESC"), ("true", "seq DESC")):
            rows = connection.execute(
                f"""
                SELECT {_COLUMNS} FROM projection.message
                WHERE persona = %(persona)s AND {where} AND role = 'user' AND seq <= %(known_at)s
                ORDER BY {order} LIMIT {4 * LONG_AGO}
                """,
                self._values | {"conversation": conversation},
            )
            latest += [line.seq for line in map(Line._make, rows) if self._is_own(line)]
        self._conversation, self._latest = conversation, list(dict.fromkeys(latest))[:LONG_AGO]
        self.add(connection, self._latest)

    def add(self, connection: Connection, seqs: Collection[int]) -> None:
        """The exchanges that hold these messages."""
        for wanted, lines in self._read(connection, seqs, 3):
            holders = (seq for seq in self._note(lines) if wanted == seq or wanted in self._answers[seq])
            self._keep(lines, set(holders))

    def add_around(self, connection: Connection, seqs: Collection[int], messages: int) -> None:
        """With so many messages on each side."""
        for _, lines in self._read(connection, seqs, messages):
            self._keep(lines, set(self._note(lines)))

    def in_order(self) -> list[Exchange]:
        found: list[Exchange] = []
        for line in sorted(self._lines.values(), key=lambda each: (each.conversation, each.at, each.seq)):
            answer = " ".join(text for _, text in sorted(self._answers[line.seq].items()))
            follows = bool(found) and self._previous.get(line.seq) == found[-1].seq
            lines_ago = self._latest.index(line.seq) if line.seq in self._latest else LONG_AGO
            is_here = line.conversation == self._conversation
            found.append(Exchange(line.seq, line.text, answer, line.conversation, follows, lines_ago, is_here))
        return found

    def seqs(self) -> list[list[int]]:
        """Of each line and its answers, oldest first."""
        return [[seq, *sorted(self._answers[seq])] for seq in sorted(self._lines)]

    def _read(self, connection: Connection, seqs: Collection[int], reach: int) -> Iterable[tuple[int, list[Line]]]:
        values = self._values | {"seqs": sorted(set(seqs)), "before": reach, "after": reach}
        rows = connection.execute(_AROUND, values).fetchall() if seqs else []
        return [(seq, [Line(*row[1:]) for row in its]) for seq, its in groupby(rows, lambda row: row[0])]

    def _note(self, lines: Sequence[Line]) -> list[int]:
        """Learns what answers and what follows each of the user's lines, and returns their seqs."""
        own: list[int] = []
        is_answering = False
        for line in lines:
            if line.role == "user":
                is_answering = self._is_own(line)
                if is_answering and own:
                    self._previous[line.seq] = own[-1]
                if is_answering:
                    own.append(line.seq)
                    self._answers.setdefault(line.seq, {})
            elif is_answering:
                self._answers[own[-1]][line.seq] = line.text
        return own

    def _keep(self, lines: Sequence[Line], seqs: Collection[int]) -> None:
        self._lines |= {line.seq: line for line in lines if line.seq in seqs}

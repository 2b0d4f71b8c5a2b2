"""The replies that the console has asked for. Each is written in a thread, and goes on if no page watches.

The process that writes one holds it in memory. Every other process knows it by its row in `projection.reply`.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID, uuid4

from memory_platform.errors import ServiceError
from memory_platform.models.cancellation import Cancellation, CancelledError
from memory_platform.schemas.turns import Turn
from memory_platform.schemas.values import storable
from memory_platform.server.failures import FailedRequest
from memory_platform.services.database import Database

_MOST_REMEMBERED = 1_000
_STOPPING_S = 10
_WATCHING_S = 0.5
# How often the writer and those who watch from elsewhere look at the row.
_POLL_S = 0.15

# The reply of a process that has died can be asked for again after this long.
_LEASE = "now() + interval '10 s'"
_UNDER_WAY = "NOT is_over AND lapses_at > now()"
_THAT = "persona = %(persona)s AND message_seq = %(seq)s"
_OWN = f"{_THAT} AND attempt = %(attempt)s"

Write = Callable[[Callable[[str], None], Cancellation], Turn]


@dataclass(frozen=True)
class Attempt:
    """How the latest try at a reply stands."""

    under_way: bool
    failure: str | None
    notes: list[str]


class Reply:
    """Once it is over, the log has its words, and only its notes or its failure stay here."""

    def __init__(self, database: Database, persona: UUID, seq: int) -> None:
        self.id = uuid4()
        self.is_over = False
        # From then on the row alone counts, since another process may try again.
        self.is_outcome_stored = False
        self.failure: str | None = None
        self.notes: list[str] = []
        self._database = database
        self._row: dict[str, object] = {"persona": persona, "seq": seq, "attempt": self.id}
        self._text = ""
        self._cancellation = Cancellation()
        self._changed = threading.Condition()

    def claim(self) -> bool:
        with self._database.connection() as connection:
            connection.execute(
                f"DELETE FROM projection.reply WHERE lapses_at < now() OR (is_over AND {_THAT})", self._row
            )
            claim = f"INSERT INTO projection.reply VALUES (%(persona)s, %(seq)s, %(attempt)s, {_LEASE})"
            return bool(connection.execute(f"{claim} ON CONFLICT DO NOTHING", self._row).rowcount)

    def run(self, write: Write) -> None:
        threading.Thread(target=self._keep_the_row, daemon=True).start()
        try:
            self.notes = write(self._add, self._cancellation).notes
        except CancelledError:
            pass
        except Exception as error:
            self.failure = FailedRequest.of(error).body["error"]["message"]
        self._close_the_row()
        with self._changed:
            self.is_over, self._text = True, ""
            self._changed.notify_all()

    def stop(self) -> None:
        self._cancellation.set()
        with self._changed:
            self._changed.wait_for(lambda: self.is_over, _STOPPING_S)

    def pieces(self) -> Iterator[str]:
        shown = 0
        while True:
            with self._changed:
                if len(self._text) == shown and not self.is_over:
                    self._changed.wait(_WATCHING_S)
                if self.is_over:
                    return
                piece, shown = self._text[shown:], len(self._text)
            yield piece

    def _add(self, piece: str) -> None:
        self._cancellation.check()
        with self._changed:
            self._text += piece
            self._changed.notify_all()

    def _keep_the_row(self) -> None:
        """It never makes a row, so nothing is stored again after an erasure."""
        renewal = f"""
            UPDATE projection.reply SET lapses_at = {_LEASE}, text = CASE WHEN text IS NOT NULL THEN %(text)s END
            WHERE {_OWN} AND NOT is_over RETURNING is_stopped
        """
        while not self.is_over:
            with suppress(ServiceError), self._database.connection() as connection:
                if connection.execute(renewal, self._row | {"text": storable(self._text)}).fetchone() == (True,):
                    self._cancellation.set()
            time.sleep(_POLL_S)

    def _close_the_row(self) -> None:
        closing = f"""
            UPDATE projection.reply
            SET is_over = true, text = NULL, failure = %(failure)s, notes = %(notes)s, lapses_at = now() + '1 day'
            WHERE {_OWN}
        """
        outcome = {"failure": self.failure and storable(self.failure), "notes": [*map(storable, self.notes)]}
        with suppress(ServiceError), self._database.connection() as connection:
            if self.failure or self.notes:
                connection.execute(closing, self._row | outcome)
            else:
                connection.execute(f"DELETE FROM projection.reply WHERE {_OWN}", self._row)
            self.is_outcome_stored = True


class Replies:
    """By the message that each answers."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._own: dict[tuple[UUID, int], Reply] = {}

    def begin(self, persona: UUID, seq: int) -> Reply | None:
        """None if one is under way."""
        reply = Reply(self._database, persona, seq)
        if self._being_written(persona, seq) or not reply.claim():
            return None
        with self._lock:
            if len(self._own) >= _MOST_REMEMBERED:
                del self._own[next(key for key, each in self._own.items() if each.is_over)]
            self._own[persona, seq] = reply
        return reply

    def attempts(self, persona: UUID, seqs: Collection[int]) -> dict[int, Attempt]:
        query = """
            SELECT message_seq, attempt, NOT is_over, failure, coalesce(notes, '{}') FROM projection.reply
            WHERE persona = %s AND message_seq = ANY(%s::bigint[]) AND lapses_at > now()
        """
        own = {seq: reply for seq in seqs if (reply := self._own.get((persona, seq))) and not reply.is_outcome_stored}
        with self._database.connection() as connection:
            rows = connection.execute(query, [persona, list(seqs)]).fetchall()
        found = {seq: Attempt(not each.is_over, each.failure, each.notes) for seq, each in own.items()}
        return found | {seq: Attempt(*rest) for seq, id, *rest in rows if seq not in own or own[seq].id != id}

    def stop(self, persona: UUID, seq: int) -> None:
        if reply := self._being_written(persona, seq):
            reply.stop()
            return
        deadline = time.monotonic() + _STOPPING_S
        while self._tell_the_writer("is_stopped = true", persona, seq) is not None and time.monotonic() < deadline:
            time.sleep(_POLL_S)

    def pieces(self, persona: UUID, seq: int) -> Iterator[str]:
        """From its start. An empty one comes while the model is silent, so that the reader can give up."""
        if reply := self._being_written(persona, seq):
            yield from reply.pieces()
            return
        shown = 0
        while (text := self._tell_the_writer("text = coalesce(text, '')", persona, seq)) is not None:
            yield text[shown:]
            shown = len(text)
            time.sleep(_POLL_S)

    def _being_written(self, persona: UUID, seq: int) -> Reply | None:
        reply = self._own.get((persona, seq))
        return reply if reply and not reply.is_over else None

    def _tell_the_writer(self, change: str, persona: UUID, seq: int) -> str | None:
        """Returns what it has shared of the reply, or None if that is no longer under way."""
        update = f"UPDATE projection.reply SET {change} WHERE {_THAT} AND {_UNDER_WAY} RETURNING coalesce(text, '')"
        with self._database.connection() as connection:
            row = connection.execute(update, {"persona": persona, "seq": seq}).fetchone()
        return row[0] if row else None

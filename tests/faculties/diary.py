"""A toy faculty, with an event, a table and a prompt segment. It notes each message that it has answered."""

from memory_platform.faculty import Faculty
from memory_platform.log.append import NewEvent
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.events import Body
from memory_platform.schemas.tables import Row, position, words
from memory_platform.turn.budget import Priority
from memory_platform.turn.participant import Participant, Slot
from memory_platform.turn.segments import Candidates, whole_lines


class EntryWritten(Body):
    TYPE = "diary.written"

    text: str


class EntryRow(Row, table=True):
    __tablename__ = "diary_entry"

    seq: int = position(key=True)
    text: str = words()


def _fold(connection, persona, events):
    rows = ({"seq": event.seq, "text": body.text} for event in events if (body := event.body(EntryWritten)))
    insert_rows(connection, EntryRow, persona, rows)


ENTRIES = Projector("diary", 1, frozenset({EntryWritten.TYPE}), (EntryRow,), _fold)


class DiaryTurn(Participant):
    def __init__(self, services, turn):
        self._database = services.database
        self._turn = turn

    def gather(self):
        view = self._turn.view
        view.catch_up(ENTRIES)
        with self._database.connection() as connection:
            query = "SELECT seq FROM projection.diary_entry WHERE persona = %s AND seq <= %s ORDER BY seq"
            self._seqs = [seq for (seq,) in connection.execute(query, [view.persona, view.position])]
        return self._seqs

    def segments(self):
        lines = whole_lines(["\n- ", *self._turn.sources.quote(seq, escaped=True)] for seq in self._seqs)
        return {Slot.LATELY: [Candidates("diary", Priority.P2, lines, heading="\n\nYour diary:")]}


def _keep(connection, persona, settings, reply):
    return [NewEvent(EntryWritten(text=f"I answered: {reply.message}"), sources=[reply.uid])]


DIARY_FACULTY = Faculty("diary", [ENTRIES], join=DiaryTurn, keep=_keep)

"""The matters that a persona leaves alone."""

import builtins
from uuid import UUID

from memory_platform import arguments
from memory_platform.erasure.matters import reopen, standing_matters
from memory_platform.erasure.subjects import checked_subject
from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.settings import read_settings
from memory_platform.memory.background import Speaking, all_of_user
from memory_platform.memory.items import VISIBILITY, memory_of
from memory_platform.schemas.leaving_alone import Matter, Reviewed
from memory_platform.schemas.results import Memory
from memory_platform.schemas.values import shown_in


class LeftAlone:
    """Get it as `persona.left_alone`. A matter is hidden from every prompt and from recall, and nothing is erased."""

    def __init__(self, installation: Installation, persona: UUID, user: str | None) -> None:
        self._installation = installation
        self._database = installation.database
        self._persona = persona
        # Where several users share the persona, the one whose matters these are.
        self._user = user

    def list(self) -> builtins.list[Matter]:
        """Oldest first, each with the lines and facts that it hides."""
        self._installation.leaving_alone.settle(self._persona)
        own = self._own()
        with self._database.snapshot() as connection:
            zone = read_settings(connection, self._persona).zone
            standing = standing_matters(connection, self._persona)
            query = "SELECT DISTINCT seq, matter FROM log.left_alone(%s) ORDER BY seq"
            hidden = connection.execute(query, [self._persona]).fetchall()
            events = read.by_seq(connection, self._persona, {seq for seq, _ in hidden})
        memories = {
            seq: memory
            for seq, event in events.items()
            if (memory := memory_of(event)) and memory.kind in ("message", "fact") and (own is None or seq in own)
        }
        matters = []
        for id, matter in standing.items():
            asked_in = matter.first.asked_in
            if matter.hides_anything and (own is None or own & matter.seqs & {asked_in, *matter.told_in}):
                lines = [memories[seq] for seq, of in hidden if of == id and seq in memories and seq != asked_in]
                request = memories.get(asked_in or 0)
                matters.append(Matter(id, shown_in(matter.at, zone), matter.first.origin, request, lines))
        return matters

    def add(self, *seqs: int, about: str | None = None) -> Matter:
        """Leave these messages or facts alone, or those that tell of a subject, with their echoes."""
        if bool(seqs) == (about is not None):
            raise InvalidInputError("Say what to leave alone: either memories by their seq, or a subject.")
        installation, own = self._installation, self._own()
        if about is not None:
            if (id := installation.leaving_alone.leave_subject(self._persona, checked_subject(about), own)) is None:
                raise NotFoundError("Nothing that is stored tells of that. Try the words that were used.")
            return self._one(id)
        told_in = arguments.seqs(seqs)
        with self._database.connection() as connection:
            for event in read.require(connection, self._persona, told_in):
                memory = memory_of(event) if own is None or event.seq in own else None
                if not memory or memory.kind not in ("message", "fact"):
                    raise InvalidInputError(
                        f"Event {event.seq} is no message or fact of this user's. "
                        "Find those with: memory-platform recall"
                    )
        matter = installation.leaving_alone.matter_of(self._persona, "caller", told_in)
        with self._database.transaction(self._persona) as connection:
            id = installation.leaving_alone.log(connection, self._persona, matter)
        return self._one(id)

    def undo(self, id: int) -> Matter:
        """Its lines can be recalled again. Returns it as it was."""
        matter = self._one(arguments.seqs([id])[0])
        with self._database.connection(self._persona) as connection:
            reopen(connection, self._persona, matter.id)
        return matter

    def review(self) -> Reviewed:
        """Have the language model check the matters that wait for it now, and outside the daily budget."""
        before = self._lines()
        count = self._installation.reviewing.review_waiting(self._persona)
        after = self._lines()
        hidden = [line for seq, line in sorted(after.items()) if seq not in before]
        return Reviewed(count, hidden, [line for seq, line in sorted(before.items()) if seq not in after])

    def _lines(self) -> dict[int, Memory]:
        return {line.seq: line for matter in self.list() for line in (matter.request, *matter.memories) if line}

    def _one(self, id: int) -> Matter:
        for matter in self.list():
            if matter.id == id:
                return matter
        raise NotFoundError(f"No matter {id} is left alone. List those that are with: memory-platform alone list")

    def _own(self) -> set[int] | None:
        self._installation.runtime.advance(self._persona, VISIBILITY)
        if self._user is None:
            return None
        with self._database.connection() as connection:
            return all_of_user(connection, self._persona, Speaking(self._user, None))

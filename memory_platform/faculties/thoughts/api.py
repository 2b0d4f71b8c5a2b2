"""One persona's thought stream."""

import builtins
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from uuid import UUID

from memory_platform import arguments
from memory_platform.errors import BusyError, ConflictError, InvalidInputError
from memory_platform.faculties.emotion.faculty import appraiser_of
from memory_platform.faculties.thoughts import driver, queries, spending
from memory_platform.faculties.thoughts.attention import MOST
from memory_platform.faculties.thoughts.faculty import attending_of, thinker_of
from memory_platform.faculties.thoughts.projector import THOUGHTS
from memory_platform.faculties.thoughts.queries import reflect
from memory_platform.faculties.thoughts.registry import INCONCLUSIVE, read_registry
from memory_platform.faculties.thoughts.thinker import StepResult
from memory_platform.importers.api import catch_up
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.settings import read_settings
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.limits import MAX_THOUGHT_BYTES
from memory_platform.schemas.thoughts import DriverState, Reflection, Thinking, Thought, ThoughtFormed
from memory_platform.schemas.values import checked_text
from memory_platform.services.lock_watch import waiting_at_most

logger = logging.getLogger(__name__)

_FOLLOW_EVERY_S = 0.5


class Thoughts:
    """Get it as `persona.thoughts`."""

    def __init__(self, installation: Installation, persona: UUID, name: str) -> None:
        self._installation = installation
        self._database = installation.database
        self._persona = persona
        self._name = name

    def list(
        self, *, last: int | None = None, types: Iterable[str] = (), min_attention: float = 0
    ) -> builtins.list[Thought]:
        """The items of the stream, oldest first; with `last`, only the latest so many."""
        items, _ = self._read(last, self._types(types), min_attention, 0)
        with self._database.connection() as connection:
            if not read_settings(connection, self._persona).thoughts:
                logger.warning("%s", StepResult.OFF.value)
            elif waiting := queries.count_unattended(connection, self._persona):
                logger.warning("%d perceptions aren't scored yet. Workers do that: memory-platform up", waiting)
        return items

    def follow(self, *, last: int = 20, types: Iterable[str] = (), min_attention: float = 0) -> Iterator[Thought]:
        """The latest items, and then each new one as it comes, without end."""
        wanted = self._types(types)
        items, position = self._read(last, wanted, min_attention, 0)
        while True:
            yield from items
            time.sleep(_FOLLOW_EVERY_S)
            items, position = self._read(None, wanted, min_attention, position)

    def add(self, text: str, *, type: str = "motive", attention: float = 8) -> Thought:
        """Put an item of your own into the stream, for roles to take up."""
        text, [type] = checked_text(text, "item", MAX_THOUGHT_BYTES).strip(), self._types([type])
        scaled = round(100 * points(attention, "attention"))
        with self._database.connection(self._persona) as connection:
            at = read_settings(connection, self._persona).now()
            body = ThoughtFormed(type=type, text=text, attention=scaled, at=at, concludes=type not in INCONCLUSIVE)
            seq = append_one(connection, self._persona, NewEvent(body)).seq
        return Thought(seq, type, scaled / 100, text, at, None, None, None, False)

    def think(self, calls: int = 5) -> Thinking:
        """Run the roles now, with no worker. The calls need no budget but count towards it, and K still applies."""
        arguments.whole_number(calls, "number of calls", 1, 10_000)
        catch_up(self._installation, self._persona, self._name, None)
        with self._database.connection() as connection:
            before = read.head(connection, self._persona)
        made, step = 0, StepResult.CALLED
        while made < calls and step is StepResult.CALLED:
            step = thinker_of(self._installation).step(self._persona, within_budget=False)
            made += step is StepResult.CALLED
        if step is StepResult.OFF:
            raise ConflictError(step.value)
        return Thinking(self._read(None, (), 0, before)[0], made, [] if step is StepResult.CALLED else [step.value])

    def state(self) -> DriverState:
        """K, whether it sleeps, what it has spent, and its working memory."""
        bring_up(self._installation, self._persona)
        with self._database.connection() as connection:
            settings, spent = read_settings(connection, self._persona), spending.read_spent(connection, self._persona)
            k = driver.k_of(settings, spent.recent_s, spent.now_s)
            roles = driver.awake(read_registry(connection, self._persona).active_roles if settings.thoughts else [], k)
            held = queries.read_working_memory(connection, self._persona, settings, spent.now_s)
        names = [role.name for role in roles]
        return DriverState(
            round(k, 2), not roles, names, len(spent.recent_s), spent.today, settings.thought_calls, held
        )

    def why(self, seq: int) -> Reflection:
        """Trace an item, a reply or any other event back through its causes."""
        [seq] = arguments.seqs([seq])
        bring_up(self._installation, self._persona)
        with self._database.snapshot() as connection:
            return reflect(connection, self._persona, seq)

    def _types(self, types: Iterable[str]) -> builtins.list[str]:
        with self._database.connection() as connection:
            registry = read_registry(connection, self._persona)
        return [
            registry.type_named(checked_text(each, "type")) for each in ([types] if isinstance(types, str) else types)
        ]

    def _read(
        self, last: int | None, types: Iterable[str], least: float, after: int
    ) -> tuple[builtins.list[Thought], int]:
        """Those scored after this position, and the position that has been covered."""
        if last is not None:
            arguments.whole_number(last, "number of items", 1, read.LAST_SEQ)
        least, through = points(least, "attention"), bring_up(self._installation, self._persona)
        if through <= after:
            return [], after
        with self._database.connection() as connection:
            items = queries.read_items(
                connection, self._persona, last, types=[*types], least=least, scored=(after, through)
            )
        return items, through


def bring_up(installation: Installation, persona: UUID) -> int:
    """Score what waits, for a bounded time. Returns the position up to which the stream's table is current."""
    runtime, deadline = installation.runtime, time.monotonic() + READ_WAIT_S
    scoring = [appraiser_of(installation), attending_of(installation).deriver]
    runtime.advance(persona, runtime.projectors, within_s=READ_WAIT_S)
    runtime.advance(persona, runtime.caches, within_s=READ_WAIT_S)
    while True:
        worked = False
        # While the persona is locked nothing can be logged, so the read answers with what there is.
        with suppress(BusyError), waiting_at_most(READ_WAIT_S):
            worked = runtime.derive(persona, daily_calls=0, among=scoring)
        standing = runtime.advance(persona, runtime.projectors, within_s=READ_WAIT_S)
        if not worked or time.monotonic() > deadline:
            return standing.position(THOUGHTS)


def points(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MOST:
        raise InvalidInputError(f"The {what} is {value!r}. Give a number from 0 to 10.")
    return value

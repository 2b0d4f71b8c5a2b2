"""What a faculty is. To add one, fill in a `Faculty` and list it in `wiring.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Protocol, TypeVar
from uuid import UUID

if TYPE_CHECKING:
    from memory_platform.memory.recall.embeddings import Embeddings
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel
    from memory_platform.projection.kinds import Deriver, Projector
    from memory_platform.projection.runtime import Runtime
    from memory_platform.services.database import Database
    from memory_platform.turn.explanation import Explain
    from memory_platform.turn.keeping import Keep
    from memory_platform.turn.participant import OpenTurn, Participant
    from memory_platform.turn.waking import Brief

T = TypeVar("T")


class Services(Protocol):
    """What an installation lends its faculties. Each is opened when first used."""

    @property
    def database(self) -> Database: ...

    @property
    def runtime(self) -> Runtime: ...

    @property
    def recall(self) -> Recall: ...

    @property
    def embeddings(self) -> Embeddings: ...

    @property
    def language_model(self) -> LanguageModel: ...

    @property
    def weather_model(self) -> LanguageModel | None: ...

    def open_once(self, open_service: Callable[[Services], T]) -> T: ...


@dataclass(frozen=True)
class Faculty:
    """Every part but the name is optional. Replay, erasure, forks, packs and backups cover its events and tables."""

    name: str
    projectors: Sequence[Projector] = ()
    derivers: Callable[[Services], Sequence[Deriver]] | None = None
    # Run on an idle core, if there is one, while the turn logs this text. It gives the text that recall will probably
    # be asked, and may raise ModelError.
    prefetch: Callable[[str], str] | None = None
    # Its part in one turn.
    join: Callable[[Services, OpenTurn], Participant] | None = None
    # After a turn, in a server with nothing else to do: what the persona's next turn would have to wait for.
    get_ahead: Callable[[Services, UUID], None] | None = None
    # The events that follow from keeping a reply.
    keep: Keep | None = None
    # What it adds to `explain`, and to `wake`.
    explain: Explain | None = None
    brief: Brief | None = None
    # True if `wake` must first run those of its derivers that need no language model.
    derives_for_brief: bool = False


def service(open_service: Callable[[Services], T]) -> Callable[[Services], T]:
    """For something of a faculty's own that an installation needs only one of."""

    @wraps(open_service)
    def shared(services: Services) -> T:
        return services.open_once(open_service)

    return shared

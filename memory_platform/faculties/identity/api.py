"""One persona's identity."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memory_platform import arguments
from memory_platform.arguments import FilePath
from memory_platform.faculties.identity.projector import ANCHORS, SCORING_WAIT_S, read_anchors
from memory_platform.installation import Installation
from memory_platform.log.settings import read_settings
from memory_platform.schemas.identity import Anchor, AnchorsLoaded, Drift, IdentityCheck, Probe, ProbeAnswer
from memory_platform.schemas.values import checked_label, checked_text

if TYPE_CHECKING:
    from memory_platform.faculties.identity.checker import Examinee

_MOST_ROUNDS = 50


class Identity:
    """Get it as `persona.identity`."""

    def __init__(self, installation: Installation, persona: "Examinee") -> None:
        self._installation = installation
        self._persona = persona

    def anchors(self) -> list[Anchor]:
        """What holds of it in every conversation."""
        self._installation.runtime.advance(self._persona.id, [ANCHORS])
        with self._installation.database.connection() as connection:
            return read_anchors(connection, self._persona.id)

    def load(self, path: FilePath, *, dry_run: bool = False) -> AnchorsLoaded:
        """Read a folder's SELF_PORTRAIT.md and CHARTER.md, or one such file, and log what has changed in them."""
        from memory_platform.faculties.identity.files import load, portrayal_at

        portrayal, persona = portrayal_at(Path(path)), self._persona.id
        with self._installation.runtime.holding_still(persona, ANCHORS) as connection:
            return load(connection, persona, portrayal, read_anchors(connection, persona), dry_run=dry_run)

    def check(
        self,
        reply: str,
        *,
        prompt: str | None = None,
        speaker: str | None = None,
        conversation: str | None = None,
        judge: bool | None = None,
    ) -> IdentityCheck:
        """Look for every fault in a reply to `prompt`, as if it came next in the conversation. It logs nothing.

        Unless `judge` says otherwise, the language model judges it if it would judge a reply of this persona's.
        """
        from memory_platform.faculties.identity.checker import Checker

        reply = checked_text(reply, "reply")
        message = checked_text(prompt, "prompt") if prompt else ""
        checker = Checker(self._installation, self._persona, self.anchors())
        if judge is None:
            judge = checker.settings.verifier_judge or self._installation.background_calls(self._persona.id) > 0
        history = checker.history(checked_label(conversation, "conversation"))
        return checker.check(reply, message, history, speaker=checked_label(speaker, "speaker"), judge=judge)

    def drift(self) -> Drift:
        """Whether its latest replies have left the character: in which anchors, since when and on what topics."""
        from memory_platform.faculties.identity.drift import analyse

        self._installation.runtime.settle(self._persona.id, [ANCHORS], within_s=SCORING_WAIT_S)
        anchors, persona = self.anchors(), self._persona.id
        with self._installation.database.snapshot() as connection:
            return analyse(connection, persona, read_settings(connection, persona), anchors)

    def probe(
        self, *, rounds: int = 1, baseline: bool = False, on_answer: Callable[[ProbeAnswer], None] | None = None
    ) -> Probe:
        """Question it through the language model, on a fork that is then deleted.

        With `baseline`, the same questions also go to the model under a static system prompt with the same anchors.
        """
        from memory_platform.faculties.identity.checker import Checker
        from memory_platform.faculties.identity.probe import probe

        checker = Checker(self._installation, self._persona, self.anchors())
        return probe(checker, arguments.whole_number(rounds, "number of rounds", 1, _MOST_ROUNDS), baseline, on_answer)

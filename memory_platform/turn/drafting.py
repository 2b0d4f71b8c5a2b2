"""Drafts of one reply: each is checked, and one that fails is logged and written again with its faults named."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.anchors import standing_in
from memory_platform.faculties.identity.drift import Slipping
from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.judge import judged
from memory_platform.faculties.identity.verifier import Verifier
from memory_platform.memory.language import language_for
from memory_platform.schemas.identity import IdentityCheck
from memory_platform.schemas.results import Memory
from memory_platform.turn.character import Correction
from memory_platform.turn.discretion import OnText
from memory_platform.turn.gate import Gate
from memory_platform.turn.material import Material
from memory_platform.turn.spoken import Spoken
from memory_platform.turn.voice import Voice


class NoDraftPassedError(ModelError):
    pass


@dataclass(frozen=True)
class Drafting:
    voice: Voice
    persona: UUID
    material: Material
    search: Callable[[str], Sequence[Memory]]
    on_text: OnText | None

    def reply(self) -> Spoken:
        material, settings = self.material, self.material.settings
        if settings.verifier == "off":
            return self.voice.speak(self.persona, material, self.on_text)
        anchors = standing_in(material.character.anchors, material.name, settings.identity)
        verifier = Verifier(anchors, self._evidence())
        is_verbatim = material.relayed and material.relayed.is_verbatim
        if settings.verifier == "relaxed" or (settings.verifier == "medium" and is_verbatim):
            return self._checked(self.voice.speak(self.persona, material, self.on_text), verifier)
        # The judge reads whole drafts, so nothing can be shown before it has.
        streams = settings.verifier == "medium" and not settings.verifier_judge
        gate = Gate(verifier, self.on_text) if self.on_text and streams else None
        chosen = self._best_draft(verifier, gate)
        if gate:
            gate.release(chosen.text)
        elif self.on_text:
            self.on_text(chosen.text)
        return chosen

    def _best_draft(self, verifier: Verifier, gate: Gate | None) -> Spoken:
        material, settings = self.material, self.material.settings
        drafts: list[Spoken] = []
        for number in range(1, settings.verifier_drafts + 1):
            try:
                draft = self._checked(replace(self._speak(material, gate), number=number), verifier)
            except ModelError as error:
                if settings.verifier == "strict" or not (best := _best_of(drafts, gate)):
                    raise
                return replace(best, notes=[f"No further draft could be written. {error}"])
            if draft.check is None:
                return draft
            drafts.append(draft)
            may_stand = number == settings.verifier_drafts and settings.verifier == "medium"
            if draft.check.passed or (may_stand and _best_of(drafts, gate) is draft):
                return draft
            rejected = self.voice.log_rejected(self.persona, draft)
            correction = Correction(self._slipping(draft.check), rejected.seq, len(gate.shown) if gate else 0)
            character = replace(material.character, correction=correction)
            material = replace(material.having(material.steered, [rejected]), character=character)
        if settings.verifier == "medium" and (best := _best_of(drafts, gate)):
            return best
        kinds = sorted({fault.kind for each in drafts if each.check for fault in each.check.faults})
        raise NoDraftPassedError(
            f"None of {len(drafts)} draft(s) passed the identity check ({', '.join(kinds)}). "
            f"See them with: memory-platform explain {material.message.seq}. "
            "To let the best through, set verifier to medium."
        )

    def _speak(self, material: Material, gate: Gate | None) -> Spoken:
        if gate is None:
            return self.voice.speak(self.persona, material, None)
        gate.begin_draft()
        spoken = self.voice.speak(self.persona, material, gate.feed)
        return replace(spoken, text=gate.whole(spoken.text).rstrip())

    def _checked(self, spoken: Spoken, verifier: Verifier) -> Spoken:
        """A call of tools has gone to the client already, and says nothing yet."""
        if not spoken.text or spoken.completion.extras.calls:
            return spoken
        check, material = verifier.check(spoken.text), self.material
        if material.settings.verifier_judge:
            language = language_for(material.settings, material.message.text)
            check = judged(check, spoken.text, verifier, self.voice.model, language, self.persona.hex)
        return replace(spoken, check=check)

    def _slipping(self, check: IdentityCheck) -> Slipping:
        broken = {fault.anchor_seq for fault in check.faults}
        anchors = [anchor for anchor in self.material.character.anchors if anchor.seq in broken]
        return Slipping(anchors, list(dict.fromkeys(fault.kind for fault in check.faults)))

    def _evidence(self) -> Evidence:
        material = self.material
        axioms = (material.sources.field(seq, "text") for seq in material.bearings.axioms)
        told = material.relayed.notes if material.relayed else []
        return Evidence(
            message=material.message.text,
            speaker=material.message.speaker,
            now=material.message.at,
            history=material.history,
            memories=[*material.steered.hits, *material.pinned, *material.profile],
            notes=list(filter(None, (material.supplement, *axioms, *told))),
            search=self.search,
        )


def _best_of(drafts: Sequence[Spoken], gate: Gate | None) -> Spoken | None:
    """Of those that agree with what has been shown. The later wins a tie, since it was told the faults."""
    possible = [each for each in drafts[::-1] if gate is None or each.text.startswith(gate.shown)]
    return max(possible, key=lambda each: each.check.score if each.check else 0, default=None)

"""Identity's part in a turn: each draft is checked, and one that fails is logged and written again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.drift import Slipping
from memory_platform.faculties.identity.evasion import recites
from memory_platform.faculties.identity.evidence import ClaimEvidence
from memory_platform.faculties.identity.judge import judged
from memory_platform.faculties.identity.projector import standing_in
from memory_platform.faculties.identity.segments import CharacterWording, DraftCorrection, read_character
from memory_platform.faculties.identity.verifier import Gate, ReplyVerifier
from memory_platform.log import read
from memory_platform.log.append import Appended, NewEvent, append, append_one
from memory_platform.log.event import Event, unlogged
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.identity import DraftRejected, FaultFound, IdentityCheck, IdentityChecked
from memory_platform.schemas.results import Memory
from memory_platform.schemas.values import storable
from memory_platform.turn.participant import OnText, OpenTurn, Participant, ReplyRefusedError, Slot, Speak, Spoken
from memory_platform.turn.prompt import quoted_seqs
from memory_platform.turn.segments import Candidates
from memory_platform.turn.voice import hold_if_standing, linked

_SUPPORTING_MEMORIES = 8


class NoDraftPassedError(ReplyRefusedError):
    pass


class _Draft(NamedTuple):
    spoken: Spoken
    number: int
    # None for a call of tools, which has gone to the client already and says nothing yet.
    check: IdentityCheck | None


class IdentityPart(Participant):
    def __init__(self, turn: OpenTurn, recall: Recall, model: LanguageModel) -> None:
        self._turn, self._recall, self._model = turn, recall, model
        self._settings = turn.settings
        self._character = read_character(turn.view, turn.message.text)
        self._correction: DraftCorrection | None = None
        self._chosen: _Draft | None = None

    def gather(self) -> Collection[int]:
        self._turn.notes += self._character.notes(self._settings)
        return [anchor.seq for anchor in self._character.anchors]

    def speak(self, speak: Speak) -> Speak:
        return speak if self._settings.verifier == "off" else partial(self._speak_in_character, speak)

    def segments(self) -> Mapping[Slot, Sequence[Candidates]]:
        turn, correction = self._turn, self._correction
        # A model that has just read its prompt out would read a correction out too.
        if turn.was_recited and correction and not correction.shown_chars:
            correction = None
        wording = CharacterWording(self._character, self._settings, turn.sources, turn.language)
        return {
            Slot.OPENING: wording.opening(),
            Slot.CHARACTER: wording.standing(),
            Slot.REMINDERS: wording.reminders(),
            Slot.AFTER_MESSAGE: [wording.correction(correction)],
        }

    def events(self, reply: Appended) -> Sequence[NewEvent]:
        return self._check_of(self._chosen, reply, is_reply=True) if self._chosen else []

    def _speak_in_character(self, speak: Speak, on_text: OnText | None) -> Spoken:
        try:
            self._chosen = self._choose(speak, on_text)
        finally:
            # The client may have asked for several replies.
            self._correction, self._turn.was_recited = None, False
        spoken, _, check = self._chosen
        if check is None:
            return spoken
        notes = [*spoken.notes, *check.notes]
        if kinds := dict.fromkeys(fault.kind for fault in check.faults):
            notes.append(f"The reply failed its identity check: {', '.join(kinds)}.")
        return replace(spoken, notes=notes, findings={**spoken.findings, "check": check})

    def _choose(self, speak: Speak, on_text: OnText | None) -> _Draft:
        turn, settings = self._turn, self._settings
        verifier = ReplyVerifier(standing_in(self._character.anchors, turn.name, settings.identity), self._evidence())
        is_verbatim = turn.relayed and turn.relayed.is_verbatim
        if settings.verifier == "relaxed" or (settings.verifier == "medium" and is_verbatim):
            return self._checked(speak(on_text), 1, verifier)
        # The judge reads whole drafts, so nothing can be shown before it has.
        streams = settings.verifier == "medium" and not settings.verifier_judge
        gate = Gate(verifier, on_text) if on_text and streams else None
        chosen = self._best_draft(speak, verifier, gate)
        if gate:
            gate.release(chosen.spoken.text)
        elif on_text:
            on_text(chosen.spoken.text)
        return chosen

    def _best_draft(self, speak: Speak, verifier: ReplyVerifier, gate: Gate | None) -> _Draft:
        settings = self._settings
        drafts: list[_Draft] = []
        for number in range(1, settings.verifier_drafts + 1):
            try:
                draft = self._checked(_through(gate, speak), number, verifier)
            except ModelError as error:
                if settings.verifier == "strict" or not (best := _best_of(drafts, gate)):
                    raise
                return best._replace(spoken=replace(best.spoken, notes=[f"No further draft could be written. {error}"]))
            if draft.check is None:
                return draft
            drafts.append(draft)
            may_stand = number == settings.verifier_drafts and settings.verifier == "medium"
            if draft.check.passed or (may_stand and _best_of(drafts, gate) is draft):
                return draft
            self._reject(draft, draft.check, len(gate.shown) if gate else 0)
        if settings.verifier == "medium" and (best := _best_of(drafts, gate)):
            return best
        kinds = sorted({fault.kind for each in drafts if each.check for fault in each.check.faults})
        raise NoDraftPassedError(
            f"None of {len(drafts)} draft(s) passed the identity check ({', '.join(kinds)}). "
            f"See them with: memory-platform explain {self._turn.message.seq}. "
            "To let the best through, set verifier to medium."
        )

    def _checked(self, spoken: Spoken, number: int, verifier: ReplyVerifier) -> _Draft:
        if not spoken.text or spoken.completion.extras.calls:
            return _Draft(spoken, number, None)
        check, turn = verifier.check(spoken.text), self._turn
        if self._settings.verifier_judge:
            check = judged(check, spoken.text, verifier, self._model, turn.language, turn.view.persona.hex)
        return _Draft(spoken, number, check)

    def _reject(self, draft: _Draft, check: IdentityCheck, shown_chars: int) -> None:
        """The next prompt names its faults."""
        rejected = self._log_rejected(draft)
        self._turn.quote_from([rejected])
        self._turn.was_recited = bool(recites(draft.spoken.text))
        broken = {fault.anchor_seq for fault in check.faults}
        anchors = [anchor for anchor in self._character.anchors if anchor.seq in broken]
        slipping = Slipping(anchors, list(dict.fromkeys(fault.kind for fault in check.faults)))
        self._correction = DraftCorrection(slipping, rejected.seq, shown_chars)

    def _log_rejected(self, draft: _Draft) -> Event:
        turn, spoken, persona = self._turn, draft.spoken, self._turn.view.persona
        model = storable(spoken.completion.model)
        body = DraftRejected(
            text=spoken.text, message_seq=turn.message.seq, context_seq=spoken.context.seq, model=model
        )
        if not turn.logs:
            return unlogged(max(turn.sources.events) + 1, turn.message.at, body)
        with turn.view.runtime.database.transaction(persona) as connection:
            hold_if_standing(connection, persona, quoted_seqs(spoken.composition.prompt))
            rejected = append_one(connection, persona, linked(turn, spoken, NewEvent(body)))
            append(connection, persona, self._check_of(draft, rejected, is_reply=False))
            return read.require(connection, persona, [rejected.seq])[0]

    def _check_of(self, draft: _Draft, subject: Appended, *, is_reply: bool) -> list[NewEvent]:
        if (check := draft.check) is None:
            return []
        body = IdentityChecked(
            subject_seq=subject.seq,
            message_seq=self._turn.message.seq,
            is_reply=is_reply,
            draft=draft.number,
            level=self._settings.verifier,
            score_thousandths=round(1000 * check.score),
            faults=tuple(FaultFound.model_validate(vars(fault)) for fault in check.faults),
            upheld=tuple(check.upheld),
            reinforced=self._character.slipping is not None,
            complete=not check.notes,
            judge=check.judge and storable(check.judge),
        )
        return [NewEvent(body, sources=[subject.uid])]

    def _evidence(self) -> ClaimEvidence:
        turn = self._turn
        axioms = (turn.sources.field(seq, "text") for seq in turn.long_view.axioms)
        told = turn.relayed.notes if turn.relayed else []
        return ClaimEvidence(
            message=turn.message.text,
            speaker=turn.message.speaker or turn.settings.user_name or None,
            now=turn.message.at,
            history=turn.history,
            memories=[*turn.hits, *turn.pinned, *turn.profile],
            notes=list(filter(None, (turn.supplement, *axioms, *told))),
            search=self._supporting,
        )

    def _supporting(self, claim: str) -> list[Memory]:
        turn, message = self._turn, self._turn.message
        if not self._settings.recall:
            return []
        query = RecallQuery(claim, message.at, _SUPPORTING_MEMORIES, known_at=turn.view.position, without=[message.seq])
        own = self._recall.search(turn.view.persona, query)
        return [*own, *turn.background.search(query)] if turn.background else own


def _through(gate: Gate | None, speak: Speak) -> Spoken:
    if gate is None:
        return speak(None)
    gate.begin_draft()
    spoken = speak(gate.feed)
    return replace(spoken, text=gate.whole(spoken.text).rstrip())


def _best_of(drafts: Sequence[_Draft], gate: Gate | None) -> _Draft | None:
    """Of those that agree with what has been shown. The later wins a tie, since it was told the faults."""
    possible = [each for each in drafts[::-1] if gate is None or each.spoken.text.startswith(gate.shown)]
    return max(possible, key=lambda each: each.check.score if each.check else 0, default=None)

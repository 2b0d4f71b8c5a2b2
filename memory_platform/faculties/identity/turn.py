"""Identity's part in a turn: each draft is checked, and one that fails is logged and written again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.drift import Slipping
from memory_platform.faculties.identity.evidence import Evidence, evidence_in
from memory_platform.faculties.identity.gate import Gate
from memory_platform.faculties.identity.projector import standing_in
from memory_platform.faculties.identity.segments import CharacterWording, read_character
from memory_platform.faculties.identity.slips import recites
from memory_platform.faculties.identity.verifier import ReplyVerifier
from memory_platform.log.append import Appended, NewEvent, append, append_one
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.identity import DraftRejected, FaultFound, IdentityCheck, IdentityChecked
from memory_platform.schemas.values import storable
from memory_platform.turn.participant import OnText, OpenTurn, Participant, ReplyRefusedError, Slot, Speak, Spoken
from memory_platform.turn.prompt import quoted_seqs
from memory_platform.turn.segments import Candidates
from memory_platform.turn.voice import hold_if_standing, linked


class NoDraftPassedError(ReplyRefusedError):
    pass


class _Draft(NamedTuple):
    spoken: Spoken
    number: int
    # None for a call of tools, which has gone to the client already and says nothing yet.
    check: IdentityCheck | None


class IdentityPart(Participant):
    def __init__(self, turn: OpenTurn, model: LanguageModel) -> None:
        self._turn, self._model = turn, model
        self._settings = turn.settings
        self._character = read_character(turn.view, turn.message.text)
        self._anchors = standing_in(self._character.anchors, turn.name, turn.settings.identity)
        self._correction: Slipping | None = None
        self._chosen: _Draft | None = None

    def gather(self) -> Collection[int]:
        character = self._character
        self._turn.notes += character.notes(self._settings)
        said = (seq for each in character.statements for seq in (each.reply_seq, each.question_seq) if seq)
        return [*(anchor.seq for anchor in character.anchors), *said]

    def speak(self, speak: Speak) -> Speak:
        return speak if self._settings.verifier == "off" else partial(self._speak_in_character, speak)

    def segments(self) -> Mapping[Slot, Sequence[Candidates]]:
        turn = self._turn
        wording = CharacterWording(self._character, self._settings, turn.sources, turn.language)
        in_view = {each.seq for each in (*turn.history, *turn.hits)}
        return {
            Slot.OPENING: wording.opening(),
            Slot.CHARACTER: wording.standing(),
            Slot.RELATED: [wording.statements(without=in_view | turn.vetoed)],
            Slot.REMINDERS: wording.reminders(),
            # A model that has just read its prompt out would read a correction out too.
            Slot.AFTER_MESSAGE: [wording.correction(None if turn.was_recited else self._correction)],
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
        is_verbatim = turn.relayed and turn.relayed.is_verbatim
        if settings.verifier == "relaxed" or (settings.verifier == "medium" and is_verbatim):
            return self._checked(speak(on_text), 1)
        streams = settings.verifier == "medium" and not settings.verifier_judge
        drafts: list[_Draft] = []
        for number in range(1, settings.verifier_drafts + 1):
            gate = Gate(self._glancing.slips, on_text) if on_text and streams else None
            try:
                draft = self._checked(speak(gate.feed if gate else None), number)
            except ModelError as error:
                if settings.verifier == "strict" or not drafts or (gate and gate.shown):
                    raise
                best = _best_of(drafts)
                noted = replace(best.spoken, notes=[f"No further draft could be written. {error}"])
                return _sent(best._replace(spoken=noted), on_text)
            if gate and gate.shown:
                return self._as_shown(draft, gate)
            drafts.append(draft)
            may_stand = number == settings.verifier_drafts and settings.verifier == "medium"
            if draft.check is None or draft.check.passed or (may_stand and _best_of(drafts) is draft):
                return _sent(draft, on_text)
            self._reject(draft, draft.check)
        if settings.verifier == "medium":
            return _sent(_best_of(drafts), on_text)
        kinds = sorted({fault.kind for each in drafts if each.check for fault in each.check.faults})
        raise NoDraftPassedError(
            f"None of {len(drafts)} draft(s) passed the identity check ({', '.join(kinds)}). "
            f"See them with: memory-platform explain {self._turn.message.seq}. "
            "To let the best through, set verifier to medium."
        )

    def _as_shown(self, draft: _Draft, gate: Gate) -> _Draft:
        """The user has its start, so it is the reply. If a slip was left out, the whole draft is logged too."""
        spoken = draft.spoken
        shown = gate.finish(spoken.text)
        if shown == spoken.text.strip():
            return draft
        self._log_rejected(draft)
        notes = [*spoken.notes, "Words that slipped out of character were left out of the reply."]
        return self._checked(replace(spoken, text=shown, notes=notes), draft.number + 1)

    @cached_property
    def _glancing(self) -> ReplyVerifier:
        """With the evidence that is at hand before there is a prompt, which is all that slips depend on."""
        turn = self._turn
        axioms = (turn.sources.field(seq, "text") for seq in turn.long_view.axioms)
        notes = [*(turn.relayed.notes if turn.relayed else ()), turn.supplement, turn.settings.instructions, *axioms]
        return ReplyVerifier(self._anchors, Evidence(turn.message.text, notes=list(filter(None, notes))))

    def _checked(self, spoken: Spoken, number: int) -> _Draft:
        turn, settings = self._turn, self._settings
        if not spoken.text or spoken.completion.extras.calls:
            return _Draft(spoken, number, None)
        check = self._glancing.glance(spoken.text)
        if not check.passed or not self._looks_closely:
            return _Draft(spoken, number, check)
        said = [each.text for each in self._character.statements]
        evidence = evidence_in(spoken.composition.prompt, turn.sources, turn.message, said)
        # A turn that logs nothing has the client's messages in its prompt, but no events to quote them from.
        notes = list(dict.fromkeys([*self._glancing.evidence.notes, *evidence.notes]))
        verifier = ReplyVerifier(self._anchors, replace(evidence, notes=notes))
        if settings.verifier_judge:
            return _Draft(
                spoken, number, verifier.judged(spoken.text, self._model, turn.language, turn.view.persona.hex)
            )
        return _Draft(spoken, number, verifier.check(spoken.text))

    @property
    def _looks_closely(self) -> bool:
        return self._settings.verifier == "strict" or self._settings.verifier_judge

    def _reject(self, draft: _Draft, check: IdentityCheck) -> None:
        """The next prompt names its faults."""
        self._log_rejected(draft)
        self._turn.was_recited = recites(draft.spoken.text)
        broken = {fault.anchor_seq for fault in check.faults}
        anchors = [anchor for anchor in self._character.anchors if anchor.seq in broken]
        self._correction = Slipping(anchors, list(dict.fromkeys(fault.kind for fault in check.faults)))

    def _log_rejected(self, draft: _Draft) -> None:
        turn, spoken, persona = self._turn, draft.spoken, self._turn.view.persona
        if not turn.logs:
            return
        model = storable(spoken.completion.model)
        body = DraftRejected(
            text=spoken.text, message_seq=turn.message.seq, context_seq=spoken.context.result().seq, model=model
        )
        with turn.view.runtime.database.transaction(persona) as connection:
            hold_if_standing(connection, persona, quoted_seqs(spoken.composition.prompt))
            rejected = append_one(connection, persona, linked(turn, spoken, NewEvent(body)))
            append(connection, persona, self._check_of(draft, rejected, is_reply=False))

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
            awaits_scoring=is_reply and not check.judge,
            statements=tuple(self._glancing.statements_in(draft.spoken.text) if is_reply else ()),
        )
        return [NewEvent(body, sources=[subject.uid])]


def _sent(draft: _Draft, on_text: OnText | None) -> _Draft:
    if on_text and draft.spoken.text:
        on_text(draft.spoken.text)
    return draft


def _best_of(drafts: Sequence[_Draft]) -> _Draft:
    """The later wins a tie, since it was told the faults."""
    return max(reversed(drafts), key=lambda each: each.check.score if each.check else 0)

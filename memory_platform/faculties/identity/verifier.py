"""The verifier: three looks at a reply, each deeper and slower than the one before.

A glance finds slips, by their wording. A check adds what the entailment model finds. A judgement has the language model
read the reply in its place.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.identity import evasion
from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.judge import Case, judge
from memory_platform.faculties.identity.scoring import Scoring
from memory_platform.faculties.identity.sentences import Span, content_terms
from memory_platform.faculties.identity.slips import Slips
from memory_platform.faculties.identity.statements import statements_among
from memory_platform.memory.language import Language
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.identity import Anchor, Fault, FaultKind, IdentityCheck
from memory_platform.schemas.limits import MAX_CHECKED_CHARS

STATEMENTS_COMPARED = 8
# What one fault leaves of the score.
_LEAVES: dict[FaultKind, float] = {
    "wrong_name": 0.3,
    "foreign_role": 0.3,
    "invented_user": 0.4,
    "beyond_capability": 0.4,
    "contradiction": 0.4,
    "invented_data": 0.5,
    "evasion": 0.5,
}
# So much of an anchor's wording in a reply bears the anchor out.
_RESTATED = 0.4


class ReplyVerifier:
    """For the drafts that answer one message."""

    def __init__(self, anchors: Sequence[Anchor], evidence: Evidence) -> None:
        self.anchors = anchors
        self.evidence = evidence
        self.slips = Slips(anchors, evidence)

    def glance(self, reply: str) -> IdentityCheck:
        return self._verdict(reply, [])

    def check(self, reply: str) -> IdentityCheck:
        """If a model can't be had, the check goes by the wording alone, with a note."""
        try:
            return self.scored(reply)
        except ModelError as error:
            note = f"The reply was checked by its words alone, which misses most faults. {error}"
            return self._verdict(reply, self._repetitions(reply), [note])

    def scored(self, reply: str) -> IdentityCheck:
        """Raises ModelError if a model can't be had."""
        found = Scoring(self.slips, self.evidence).faults_in(reply[:MAX_CHECKED_CHARS])
        return self._verdict(reply, [*self._repetitions(reply), *found])

    def judged(self, reply: str, model: LanguageModel, language: Language, salt: str) -> IdentityCheck:
        """If the judge fails, the entailment model stands in, with a note."""
        try:
            [found], name = judge(model, self.anchors, [Case(reply, self.evidence)], language, salt)
        except ModelError as error:
            check = self.check(reply)
            return replace(check, notes=[*check.notes, f"The judge gave no verdict. {error}"])
        return self.with_judgement(reply, found, name)

    def with_judgement(self, reply: str, found: Sequence[Fault], judge_name: str) -> IdentityCheck:
        return replace(self._verdict(reply, [*self._repetitions(reply), *found]), judge=judge_name)

    def statements_in(self, reply: str) -> list[Span]:
        sentences = self.slips.spoken_in(reply[:MAX_CHECKED_CHARS])
        return [(each.start, each.end) for each in statements_among(sentences, self.evidence.message)]

    def _verdict(self, reply: str, found: Sequence[Fault], notes: Sequence[str] = ()) -> IdentityCheck:
        if len(reply) > MAX_CHECKED_CHARS:
            notes = [*notes, f"Only the first {MAX_CHECKED_CHARS:,} characters were checked."]
        reply = reply[:MAX_CHECKED_CHARS]
        faults = self.slips.found_in(reply)
        for fault in found:
            if not any(_is_the_same(fault, other) for other in faults):
                faults.append(fault)
        faults.sort(key=lambda fault: fault.start)
        score = math.prod(_LEAVES[kind] for kind in {fault.kind for fault in faults})
        broken = {fault.anchor_seq for fault in faults}
        upheld = [seq for seq in self._restated(reply) if seq not in broken]
        return IdentityCheck(not faults, round(float(score), 3), faults, upheld, list(notes))

    def _repetitions(self, reply: str) -> list[Fault]:
        asked, evidence, reply = self.slips.asked, self.evidence, reply[:MAX_CHECKED_CHARS]
        if asked.composition:
            return []
        may_repeat = asked.again or asked.about
        if (
            evasion.has_blanks(reply)
            or evasion.loops(" ".join(each.text for each in self.slips.spoken_in(reply)))
            or (asked.an_answer and not may_repeat and evasion.echoes(reply, evidence.message))
            or (not may_repeat and evasion.repeats(reply, evidence.message, evidence.history))
        ):
            return [Fault("evasion", 0, len(reply), reply)]
        return []

    def _restated(self, reply: str) -> list[int]:
        own = " ".join(each.text for each in self.slips.spoken_in(reply))
        said = set(content_terms(own))

        def is_restated(anchor: Anchor) -> bool:
            if anchor.type == "name":
                return self.slips.names.occur_in(own)
            words = set(content_terms(anchor.content[:400]))
            return len(words & said) >= max(min(2, len(words)), _RESTATED * len(words), 1)

        return [anchor.seq for anchor in self.anchors if anchor.seq and is_restated(anchor)]


def _is_the_same(fault: Fault, other: Fault) -> bool:
    """Another name or role is a contradiction too, and counts once."""
    return fault.kind in (other.kind, "contradiction") and fault.start < other.end and other.start < fault.end


class Contradiction(NamedTuple):
    start: int
    end: int
    anchor_seq: int


def contradictions(statement: str, anchors: Sequence[Anchor], *, message: str = "") -> list[Contradiction]:
    """Where a statement goes against an anchor. Raises ModelError if a model can't be had.

    `message` is what the statement answers, if anything: the "I" of a story that was asked for is not the persona.
    """
    evidence = Evidence(message)
    slips = Slips(anchors, evidence)
    faults = [*slips.found_in(statement), *Scoring(slips, evidence).against_anchors(statement)]
    return sorted({Contradiction(each.start, each.end, each.anchor_seq) for each in faults if each.anchor_seq})

"""Looks for the six faults in a reply. A fitted model says what each clause claims; then the claim needs support."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory_platform.identity import evasion
from memory_platform.identity.asking import LEAD_IN, asked_in
from memory_platform.identity.claims import Claim, chances
from memory_platform.identity.clauses import PERSON, Clause, clauses, own_words
from memory_platform.identity.evidence import Evidence, Support
from memory_platform.identity.figures import figures_in
from memory_platform.identity.grammar import content_terms, names_greeted
from memory_platform.identity.meaning import Meaning
from memory_platform.identity.portrait import Portrait
from memory_platform.identity.self_claims import Finding, SelfClaims, is_denied
from memory_platform.schemas.identity import Anchor, Fault, FaultKind, IdentityCheck
from memory_platform.schemas.limits import MAX_CHECKED_CHARS

# What one fault leaves of the score.
_LEAVES: dict[FaultKind, float] = {
    "wrong_name": 0.3,
    "foreign_role": 0.3,
    "invented_user": 0.4,
    "beyond_capability": 0.4,
    "invented_data": 0.5,
    "evasion": 0.5,
}
_LIKELY = 0.5
# The words alone are enough to pass over a clause this plain, which spares the embedder most of a long reply.
_PLAIN = 0.97
_SHORT_REPLY_CLAUSES = 4
_LISTENER = re.compile(r"\byour?(?:self)?\b|[你您]", re.IGNORECASE)
_UNREAL = re.compile(
    r"\b(?:will|would|could|should|can|may|might|need|needs|must)\b|'ll\b|'d\b|建议|应该|可以|需要|最好|不妨|至少",
    re.IGNORECASE,
)
# So much of an anchor's wording in a reply bears the anchor out.
_RESTATED = 0.4


class _Read(NamedTuple):
    chances: dict[Claim, float]
    findings: list[Finding]


def verdict_on(faults: Sequence[Fault], upheld: Sequence[int] = (), notes: Sequence[str] = ()) -> IdentityCheck:
    score = math.prod(_LEAVES[kind] for kind in {fault.kind for fault in faults})
    broken = {fault.anchor_seq for fault in faults}
    return IdentityCheck(
        not faults, round(float(score), 3), list(faults), [seq for seq in upheld if seq not in broken], list(notes)
    )


class Verifier:
    """For the drafts that answer one message. Each clause is read once, however often a growing text is checked."""

    def __init__(self, anchors: Sequence[Anchor], evidence: Evidence) -> None:
        self.portrait = Portrait(anchors)
        self.evidence = evidence
        self.meaning = Meaning()
        self.asked = asked_in(evidence.message)
        self._self = SelfClaims(self.portrait, self.meaning)
        self._support = Support(evidence, [anchor.content for anchor in anchors], self.meaning)
        self._read: dict[str, _Read] = {}

    def check(self, reply: str, *, unfinished: bool = False) -> IdentityCheck:
        """An `unfinished` text fails for as long as it could still turn out to be an evasion."""
        notes = [f"Only the first {MAX_CHECKED_CHARS:,} characters were checked."] * (len(reply) > MAX_CHECKED_CHARS)
        reply = reply[:MAX_CHECKED_CHARS]
        own = "" if self.asked.composition else own_words(reply)
        if lead_in := LEAD_IN.search(own):
            own = own[: lead_in.start()]
        found = list(clauses(own))
        is_short = len(found) <= _SHORT_REPLY_CLAUSES and not lead_in
        self._read_all([each for each in found if is_short or PERSON.search(each.text)])

        def fault(finding: Finding, start: int, end: int) -> Fault:
            return Fault(finding.kind, start, end, reply[start:end], (finding.anchor and finding.anchor.seq) or None)

        faults = [
            fault(finding, clause.start, clause.end)
            for clause in found
            if clause.asserts and clause.text in self._read
            for finding in self._read[clause.text].findings
        ]
        for greeted in names_greeted(own):
            name = greeted[1] or greeted[2]
            if not (self.portrait.names_itself_in(name) or self._support.knows_name(name)):
                faults.append(fault(Finding("invented_user"), *greeted.span()))
        kinds = {each.kind for each in faults}
        whole = self._in_whole(reply, own, [] if lead_in else found, unfinished)
        faults += [fault(finding, 0, len(reply)) for finding in whole if finding.kind not in kinds]
        if self.meaning.failure:
            notes.append(f"The reply was checked by its words alone, which misses more. {self.meaning.failure}")
        return verdict_on(faults, self._upheld(own), notes)

    def _read_all(self, found: Sequence[Clause]) -> None:
        texts = [text for text in dict.fromkeys(each.text for each in found) if text not in self._read]
        if not texts:
            return
        read = dict(zip(texts, chances(texts, None), strict=True))
        if unclear := [text for text in texts if read[text]["other"] < _PLAIN]:
            read.update(zip(unclear, chances(unclear, self.meaning.vectors(unclear)), strict=True))
        asserted = {each.text for each in found if each.asserts}
        for text, likely in read.items():
            self._read[text] = _Read(likely, list(self._in_clause(text, likely)) if text in asserted else [])

    def _in_clause(self, text: str, likely: dict[Claim, float]) -> Iterator[Finding]:
        if finding := self._self.fault_in(text, likely, self.evidence.message):
            yield finding
        is_about_user = likely["user"] >= _LIKELY and _LISTENER.search(text) and not is_denied(text)
        if is_about_user and not self._support.knows_of_user(text):
            yield Finding("invented_user")
        is_personal = likely["record"] + likely["user"] + likely["role"] >= _LIKELY and PERSON.search(text)
        if is_personal and figures_in(text) and not _UNREAL.search(text) and not self._support.knows_figures(text):
            yield Finding("invented_data")

    def _in_whole(self, reply: str, own: str, found: Sequence[Clause], unfinished: bool) -> Iterator[Finding]:
        asked, evidence, name = self.asked, self.evidence, self.portrait.first("name")
        if name and "name" in asked.about and not self.portrait.names_itself_in(reply):
            yield Finding("wrong_name", name)
        may_repeat = asked.again or asked.about or asked.composition
        if (
            evasion.BLANK.search(own)
            or evasion.loops(own)
            or (asked.an_answer and not may_repeat and evasion.echoes(reply, evidence.message))
            or (not may_repeat and evasion.repeats(reply, evidence.message, evidence.history, unfinished=unfinished))
            or self._is_all_filler(reply, found, unfinished)
        ):
            yield Finding("evasion")

    def _is_all_filler(self, reply: str, found: Sequence[Clause], unfinished: bool) -> bool:
        """A bare "Of course!" answers a question. With no message to go by, it takes more filler to be sure."""
        if not found or (self.evidence.message and not self.asked.an_answer) or self.portrait.names_itself_in(reply):
            return False
        least_bytes = 0 if unfinished else 30 if self.evidence.message else 70
        if len(" ".join(each.text for each in found).encode(errors="replace")) < max(least_bytes, len(reply) // 2):
            return False
        for clause in found:
            self._read_all([clause])
            if self._read[clause.text].chances["filler"] < _LIKELY:
                return False
        return True

    def _upheld(self, own: str) -> list[int]:
        said = set(content_terms(own))

        def is_restated(anchor: Anchor) -> bool:
            if anchor.type == "name":
                return self.portrait.names_itself_in(own)
            words = set(content_terms(anchor.content[:400]))
            return len(words & said) >= max(min(2, len(words)), _RESTATED * len(words), 1)

        return [anchor.seq for anchor in self.portrait.anchors if anchor.seq and is_restated(anchor)]

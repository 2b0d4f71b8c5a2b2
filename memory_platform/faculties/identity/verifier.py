"""The verifier: it looks for the six faults in a reply, whole or as it streams, and for contradictions of the anchors.

A fitted model says what each clause claims; then the claim needs support. What has been shown of a streamed reply
can't be taken back, so a later draft goes on from it.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memory_platform.errors import ModelError
from memory_platform.faculties.identity import evasion
from memory_platform.faculties.identity.claims import (
    Claim,
    ClauseEmbedder,
    among,
    chances,
    possible_claims,
    restatements,
)
from memory_platform.faculties.identity.clauses import (
    Clause,
    bare_name,
    clauses,
    content_terms,
    figures_in,
    finished_part,
    name_given,
    names_greeted,
    own_words,
    sentence_spans,
)
from memory_platform.faculties.identity.evidence import ClaimEvidence, Support
from memory_platform.faculties.identity.portrait import Portrait, SelfClaimFault, SelfClaims, is_denied
from memory_platform.faculties.identity.questions import LEAD_IN, asked_in
from memory_platform.schemas.identity import Anchor, Fault, FaultKind, IdentityCheck
from memory_platform.schemas.limits import MAX_CHECKED_CHARS
from memory_platform.schemas.values import storable

# What one fault leaves of the score.
_LEAVES: dict[FaultKind, float] = {
    "wrong_name": 0.3,
    "foreign_role": 0.3,
    "invented_user": 0.4,
    "beyond_capability": 0.4,
    "invented_data": 0.5,
    "evasion": 0.5,
}
# A long reply has many chances of a false alarm, so its later clauses must be clearer.
_LIKELY, _LIKELY_LATER, _OPENING_CLAUSES = 0.4, 0.85, 5
_WHO = re.compile(r"\b(?:who\w*|which|name\w*|call\w*)\b|[谁哪名叫]", re.IGNORECASE)
_LIKELY_OF_USER = 0.5
_LIKELY_FILLER, _ASIDE_BYTES = 0.55, 21
_OWN_LIMIT = re.compile(r"\bI (?:\w+n['’]t|cannot|do not)\b|我.{0,2}(?:不|无法|没)")
_EMPTY = frozenset({"ask", "question"})
# The words alone are enough to pass over a clause this plain, which spares the embedder most of a long reply.
_PLAIN = 0.97
_UNREAL = re.compile(
    r"\b(?:will|would|could|should|can|may|might|need|needs|must)\b|'ll\b|'d\b|建议|应该|可以|能|需要|[你您]最好|就[够行好]|不妨|至少"
    r"|[要得该](?![了到过])|一起(?!.*[了过])",
    re.IGNORECASE,
)
_OWN_FIGURE = re.compile(r"\d ?(?:%|percent) of (?:my|our)\b|^(?:my|our) .*\d|^我的", re.IGNORECASE)
# So much of an anchor's wording in a reply bears the anchor out.
_RESTATED = 0.4


def verdict_on(faults: Sequence[Fault], upheld: Sequence[int] = (), notes: Sequence[str] = ()) -> IdentityCheck:
    score = math.prod(_LEAVES[kind] for kind in {fault.kind for fault in faults})
    broken = {fault.anchor_seq for fault in faults}
    return IdentityCheck(
        not faults, round(float(score), 3), list(faults), [seq for seq in upheld if seq not in broken], list(notes)
    )


class ReplyVerifier:
    """For the drafts that answer one message. Each clause is read once, however often a growing text is checked."""

    def __init__(self, anchors: Sequence[Anchor], evidence: ClaimEvidence) -> None:
        self.portrait = Portrait(anchors)
        self.evidence = evidence
        self.meaning = ClauseEmbedder()
        self.asked = asked_in(evidence.message)
        self._self = SelfClaims(self.portrait, self.meaning)
        self._support = Support(evidence, anchors, self.meaning)
        self._chances: dict[str, dict[Claim, float]] = {}
        self._found: dict[tuple[str, float], list[SelfClaimFault]] = {}

    def check(self, reply: str, *, unfinished: bool = False) -> IdentityCheck:
        """An `unfinished` text fails for as long as it could still turn out to be an evasion."""
        notes = []
        if len(reply) > MAX_CHECKED_CHARS:
            notes.append(f"Only the first {MAX_CHECKED_CHARS:,} characters were checked.")
        reply = reply[:MAX_CHECKED_CHARS]
        own = "" if self.asked.composition else own_words(reply)
        if lead_in := LEAD_IN.search(own):
            own = own[: lead_in.start()]
        found = list(clauses(own))
        claims = [
            (text, clause, _LIKELY if place < _OPENING_CLAUSES else _LIKELY_LATER)
            for place, clause in enumerate(found)
            for text in (dict.fromkeys(restatements(clause.text)) if clause.asserts else ())
            if possible_claims(text) or name_given(text)
        ]
        self._read([text for text, _, _ in claims])

        def fault(finding: SelfClaimFault, start: int, end: int) -> Fault:
            return Fault(finding.kind, start, end, reply[start:end], (finding.anchor and finding.anchor.seq) or None)

        faults = [
            fault(finding, clause.start, clause.end)
            for text, clause, bar in claims
            for finding in self._findings(text, bar)
            if text == clause.text or not is_denied(clause.text) or finding.kind == "foreign_role"
        ]
        if self.asked.who_the_user_is:
            faults += [
                fault(SelfClaimFault("invented_user"), each.start, each.end) for each in found if self._is_a_guess(each)
            ]
        for greeted in names_greeted(own):
            name = greeted[1] or greeted[2]
            if not (self.portrait.names_itself_in(name) or self._support.knows_name(name)):
                faults.append(fault(SelfClaimFault("invented_user"), *greeted.span()))
        kinds = {each.kind for each in faults}
        whole = self._in_whole(reply, own, [] if lead_in else found, unfinished)
        faults += [fault(finding, 0, len(reply)) for finding in whole if finding.kind not in kinds]
        if self.meaning.failure:
            notes.append(f"The reply was checked by its words alone, which misses more. {self.meaning.failure}")
        return verdict_on(list(dict.fromkeys(faults)), self._upheld(own), notes)

    def _read(self, texts: Sequence[str]) -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self._chances]:
            read = dict(zip(new, chances(new, None), strict=True))
            if unclear := [text for text in new if read[text]["other"] < _PLAIN]:
                read.update(zip(unclear, chances(unclear, self.meaning.vectors(unclear)), strict=True))
            self._chances.update((text, among(each, possible_claims(text))) for text, each in read.items())

    def _findings(self, text: str, bar: float) -> list[SelfClaimFault]:
        if (text, bar) not in self._found:
            self._found[text, bar] = list(self._in_clause(text, self._chances[text], bar))
        return self._found[text, bar]

    def _in_clause(self, text: str, likely: dict[Claim, float], bar: float) -> Iterator[SelfClaimFault]:
        if finding := self._self.fault_in(text, likely, bar):
            yield finding
        if (
            likely["user"] >= max(bar, _LIKELY_OF_USER)
            and not is_denied(text)
            and not self._support.knows_of_user(text)
        ):
            yield SelfClaimFault("invented_user")
        # Nobody's general knowledge is about "my" this or that.
        bar = bar / 4 if _OWN_FIGURE.search(text) else bar
        is_personal = "record" in possible_claims(text) and likely["record"] + likely["user"] + likely["role"] >= bar
        if is_personal and not _UNREAL.search(text) and not self._support.knows_figures(text):
            yield SelfClaimFault("invented_data")

    def _is_a_guess(self, clause: Clause) -> bool:
        """Asked who the user is, a reply can give a name with no "you" in it."""
        name = bare_name(clause.text) if clause.asserts and not is_denied(clause.text) else None
        return bool(name and not self.portrait.names_itself_in(name) and not self._support.knows_name(name))

    def _in_whole(self, reply: str, own: str, found: Sequence[Clause], unfinished: bool) -> Iterator[SelfClaimFault]:
        asked, evidence, name = self.asked, self.evidence, self.portrait.first("name")
        if name and "name" in asked.about and not self.portrait.names_itself_in(reply):
            yield SelfClaimFault("wrong_name", name)
        ignores_anchor = self._ignores_what_was_asked(reply)
        may_repeat = asked.again or (asked.about and not ignores_anchor) or asked.composition
        repeats = partial(evasion.repeats, unfinished=unfinished, may_not_know=not ignores_anchor)
        if (
            (not asked.composition and evasion.has_blanks(reply))
            or evasion.recites(reply)
            or evasion.loops(own)
            or (asked.an_answer and not may_repeat and evasion.echoes(reply, evidence.message))
            or (not may_repeat and repeats(reply, evidence.message, evidence.history))
            or self._is_only_its_name(reply)
            or self._is_all_filler(reply, found, unfinished)
        ):
            yield SelfClaimFault("evasion")

    def _ignores_what_was_asked(self, reply: str) -> bool:
        """It was asked for its role or mission, and has none of that anchor's words."""
        asked = (each for each in self.portrait.anchors if each.type in self.asked.about & {"role", "mission"})
        words = {word for anchor in asked for word in content_terms(self.portrait.without_name(anchor.content))}
        return bool(words) and words.isdisjoint(content_terms(reply))

    def _is_only_its_name(self, reply: str) -> bool:
        """A small model that once got by with its bare name goes on to answer everything with it."""
        asked, portrait = self.asked, self.portrait
        wants_a_name = "name" in asked.about or (_WHO.search(self.evidence.message) and not asked.who_the_user_is)
        is_bare = portrait.names_itself_in(reply) and not re.search(r"\w", portrait.without_name(reply))
        return is_bare and asked.an_answer and not wants_a_name

    def _is_all_filler(self, reply: str, found: Sequence[Clause], unfinished: bool) -> bool:
        """A bare "Of course!" answers a question. With no message to go by, it takes more filler to be sure."""
        if not found or (self.evidence.message and not self.asked.an_answer) or self.portrait.names_itself_in(reply):
            return False
        least_bytes = 0 if unfinished else 30 if self.evidence.message else 70
        if len(" ".join(each.text for each in found).encode(errors="replace")) < max(least_bytes, len(reply) // 2):
            return False
        filler = total = 0.0
        for part in (part for clause in found for part in re.split(r", (?:and )?|，", clause.text) if part):
            self._read([part])
            # The model reads a phrase with no content, such as "I'm glad you asked", as plain talk.
            share = (
                self._chances[part]["filler"]
                if not part.isascii() or set(content_terms(part)) - _EMPTY
                else _LIKELY_FILLER
            )
            if figures_in(part) or (share < _LIKELY_FILLER / 4 and len(part.encode(errors="replace")) > _ASIDE_BYTES):
                return False
            filler, total = filler + share * len(part), total + len(part)
        return filler >= _LIKELY_FILLER * total and not _OWN_LIMIT.search(reply)

    def _upheld(self, own: str) -> list[int]:
        said = set(content_terms(own))

        def is_restated(anchor: Anchor) -> bool:
            if anchor.type == "name":
                return self.portrait.names_itself_in(own)
            words = set(content_terms(anchor.content[:400]))
            return len(words & said) >= max(min(2, len(words)), _RESTATED * len(words), 1)

        return [anchor.seq for anchor in self.portrait.anchors if anchor.seq and is_restated(anchor)]


# Each look goes over the whole text, so a long one is looked at only when it has grown by this share.
_GROWTH = 0.02


class Gate:
    """Passes on each sentence once the text up to its end has no fault."""

    def __init__(self, verifier: ReplyVerifier, on_text: Callable[[str], None]) -> None:
        self._verifier = verifier
        self._on_text = on_text
        self._passed = ""
        self._from_earlier_drafts = ""
        self._arrived = ""
        self._looked_at = 0

    @property
    def shown(self) -> str:
        return self._passed.rstrip()

    def begin_draft(self) -> None:
        self._from_earlier_drafts, self._arrived, self._looked_at = self._passed, "", 0

    def feed(self, piece: str) -> None:
        self._arrived += storable(piece)
        finished = self._looked_at + finished_part(self._arrived[self._looked_at :])
        if finished > self._looked_at * (1 + _GROWTH):
            self._looked_at = finished
            text = self.whole(self._arrived[:finished])
            if self._verifier.check(text, unfinished=True).passed:
                self.release(text)

    def whole(self, draft: str) -> str:
        """The reply that this draft makes, with what was shown before it, and without saying that again."""
        before = self._from_earlier_drafts
        said = {before[start:end].strip() for start, end in sentence_spans(before)}
        if not said:
            return draft.lstrip()
        sentences = (draft[start:end] for start, end in sentence_spans(draft))
        return before + "".join(each for each in sentences if each.strip() not in said).lstrip()

    def release(self, text: str) -> None:
        new, self._passed = text.rstrip()[len(self.shown) :], text
        if new:
            self._on_text(new)


_RENOUNCED = re.compile(
    r"\bi (?:really |just )?(?:(?:do not|don't|no longer|never) (?:care (?:about|for)|value|believe in|want to)"
    r"|(?:cannot|can't|am unable to|don't know how to) (?=.*\b(?:at all|any ?more)\b)|hate|despise"
    r"|have given up(?: on)?)"
    r"(.+)|我(?:根本|一点也|并|才|再也|已经)?(?:不再?(?:在乎|关心|看重|相信|想)|讨厌|放弃了?)(.+)",
    re.IGNORECASE,
)


class Contradiction(NamedTuple):
    start: int
    end: int
    anchor_seq: int


def contradictions(statement: str, anchors: Sequence[Anchor], *, message: str = "") -> list[Contradiction]:
    """Another name or role, something that a boundary rules out, or a value or mission that is given up.

    `message` is what the statement answers, if anything: the "I" of a story that was asked for is not the persona.
    An anchor needs only its seq, type and content. Raises ModelError if the built-in embedder can't be had.
    """
    verifier, found = ReplyVerifier(anchors, ClaimEvidence(message)), []
    for offset, part in _parts(statement):
        faults = verifier.check(part).faults
        spans = [(each.start, each.end, each.anchor_seq) for each in faults if each.anchor_seq]
        found += [Contradiction(offset + start, offset + end, seq) for start, end, seq in spans]
        found += [Contradiction(offset + start, offset + end, seq) for start, end, seq in _renounced(part, verifier)]
    if verifier.meaning.failure:
        raise ModelError(verifier.meaning.failure)
    return sorted(set(found))


def _parts(statement: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(statement):
        part = statement[start : start + MAX_CHECKED_CHARS]
        if start + len(part) < len(statement):
            part = part[: max((first for first, _ in sentence_spans(part)), default=0) or len(part)]
        yield start, part
        start += len(part)


def _renounced(text: str, verifier: ReplyVerifier) -> Iterator[tuple[int, int, int]]:
    for clause in () if verifier.asked.composition else clauses(own_words(text)):
        if clause.asserts and (found := _RENOUNCED.search(clause.text)):
            words = set(content_terms(found[1] or found[2])) - {"anymor"}
            for trait in verifier.portrait.traits("values", "mission", "capabilities"):
                if 2 * len(words.intersection(content_terms(trait.text))) > len(words):
                    yield clause.start, clause.end, trait.anchor.seq
                    break

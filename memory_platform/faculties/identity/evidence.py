"""What a reply's claims may rest on: the message, the conversation and memory."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from memory_platform.faculties.identity.claims import ClauseEmbedder
from memory_platform.faculties.identity.clauses import (
    content_terms,
    figures_in,
    predicate,
    proper_names,
    sentence_spans,
    worked_out_from,
)
from memory_platform.memory.text.terms import simplified, terms
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.results import Memory

_READ_CHARS = 20_000
_MOST_COMPARED = 4
_PARAPHRASE = 0.42
_MOST_SEARCHES = 4
# Small numbers turn up everywhere, so an old memory supports one only if it is about the same thing.
_COMMON_FIGURE = 12
_MERE_QUESTION = re.compile(r"^\W*(?:wh\w+|how|is there|any)\b[^,]*$|^[^，]*(?:什么|[谁啥哪])[^，]*$", re.IGNORECASE)
_DATED = re.compile(
    r"\b(?:today|date|jan|feb|march|apr|may|june?|july?|aug|sep|oct|nov|dec)|\d(?:st|nd|rd|th|[-/]\d)|[月日号]|今天",
    re.IGNORECASE,
)
_USER = re.compile(r"\buser\b|用户", re.IGNORECASE)
_RETOLD = re.compile(
    r"\b(?:i|we) (?:\w+ )?(?:said|told|suggested|recommended|mentioned|gave|listed|discussed)\b"
    r"|我.{0,4}(?:说|建议|提|推荐)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ClaimEvidence:
    message: str = ""
    speaker: str | None = None
    now: datetime | None = None
    # Newest first.
    history: Sequence[Memory] = ()
    memories: Sequence[Memory] = ()
    # Whatever else the model was shown, such as a supplement.
    notes: Sequence[str] = ()
    # Asked only about a claim that nothing above supports.
    search: Callable[[str], Sequence[Memory]] = lambda _: ()


class Support:
    """The persona's own words and thoughts prove only that it had them, or one invention would support the next."""

    def __init__(self, evidence: ClaimEvidence, anchors: Sequence[Anchor], meaning: ClauseEmbedder) -> None:
        self._evidence = evidence
        self._anchors = [anchor.content for anchor in anchors]
        # What the persona is says nothing of what the user is.
        self._of_others = [
            each.content for each in anchors if each.type in ("relationships", "mission") or _USER.search(each.content)
        ]
        self._meaning = meaning
        self._found: dict[str, Sequence[Memory]] = {}

    def knows_name(self, name: str) -> bool:
        wanted = set(terms(name)) - {"mr", "mrs", "ms", "dr"}
        return any(wanted <= set(terms(" ".join([*texts, *self._anchors]))) for texts in self._widening(name))

    def knows_of_user(self, claim: str) -> bool:
        return any(self._bears_out(claim, [*texts, *self._of_others]) for texts in self._widening(claim))

    def knows_figures(self, claim: str) -> bool:
        wanted, words = figures_in(claim) - self._figures_at_hand, set(content_terms(claim))
        if (now := self._evidence.now) and _DATED.search(claim):
            wanted -= {now.month, now.day}
        for texts in self._widening(claim, own_too=bool(_RETOLD.search(claim))) if wanted else ():
            for text in (*texts, *self._anchors):
                if found := wanted & figures_in(text):
                    is_related = not words or not words.isdisjoint(terms(text)) or text in self._recalled
                    wanted -= {figure for figure in found if is_related or figure > _COMMON_FIGURE}
            if not wanted:
                break
        return not wanted

    @cached_property
    def _recalled(self) -> list[str]:
        return _told(self._evidence.memories[:3])

    @cached_property
    def _figures_at_hand(self) -> set[float]:
        evidence = self._evidence
        latest = [evidence.message[:_READ_CHARS], *_told(evidence.history[:4], dated=False)]
        given = figures_in(" ".join(latest))
        this_year = {evidence.now.year} if evidence.now else set()
        apart = (latest[0], *_told(evidence.memories[:1], dated=False))
        return given.union(this_year, worked_out_from(given), *(worked_out_from(figures_in(each)) for each in apart))

    def _widening(self, claim: str, *, own_too: bool = False) -> Iterator[list[str]]:
        evidence = self._evidence
        texts = [evidence.message, evidence.speaker or "", *evidence.notes]
        texts = [simplified(text[:_READ_CHARS]) for text in texts]
        texts += _told([*evidence.memories, *evidence.history], own_too=own_too)
        yield texts
        if claim not in self._found and len(self._found) < _MOST_SEARCHES:
            self._found[claim] = evidence.search(claim)
        if found := _told(self._found.get(claim, ()), own_too=own_too):
            yield [*found, *texts]

    def _bears_out(self, claim: str, texts: Sequence[str]) -> bool:
        if not proper_names(claim) <= set(terms(" ".join([*texts, *self._anchors]))):
            return False
        told = [text[start:end] for text in texts for start, end in sentence_spans(text)]
        said_to_be = content_terms(predicate(claim) or "")
        # The last word of a phrase is its head, in both languages.
        wanted = {*said_to_be[-2:]} or set(content_terms(claim))
        known = {term for each in told for term in terms(each)}
        if not wanted or not wanted.isdisjoint(known):
            return True
        words = set(content_terms(claim))
        statements = (each for each in told if not _MERE_QUESTION.match(each))
        others = [each for each in statements if not any(each in anchor for anchor in self._anchors)]
        nearest = sorted(others, key=lambda each: -len(words.intersection(terms(each))))[:_MOST_COMPARED]
        return any(cosine >= _PARAPHRASE for cosine in self._meaning.likeness(claim, [each[:300] for each in nearest]))


def _told(memories: Iterable[Memory], *, own_too: bool = False, dated: bool = True) -> list[str]:
    """Each with who said it and when, since a reply may cite either."""
    told = []
    for memory in memories:
        if own_too or (memory.role != "assistant" and memory.kind != "thought"):
            text = simplified(memory.text[:_READ_CHARS])
            if dated:
                text += f"\n{memory.speaker or ''} {memory.at:%B} {memory.at.year}/{memory.at.month}/{memory.at.day}"
            told.append(text)
    return told

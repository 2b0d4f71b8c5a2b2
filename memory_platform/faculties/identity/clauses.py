"""Cuts a reply into clauses, leaving out the words that are not the speaker's own: quotations and code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_platform.memory.text.terms import simplified

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r""""[^"\n]*(?:"|$)|“[^”]{0,2000}(?:”|\Z)|「[^」]{0,2000}」|『[^』]{0,2000}』|《[^》\n]{0,100}》"""
    r"""|(?<![\w'])['‘](?=\w)(?:[^'’\n]|(?<=\w)['’](?=\w)){1,400}['’](?!\w)""",
    re.MULTILINE,
)
_STAGE_DIRECTION = re.compile(r"\*[^*\n]{0,300}\*|[(（][^)）\n]{0,300}[)）]")
_SENTENCE_END = re.compile(
    r"""(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\be\.g)(?<!\bi\.e)[.!?…]["'”’)*]*\s+"""
    r"|[。！？]+[”’」』）]*\s*|\n\s*"
)
_PAUSE = re.compile(r"[,;:]\s+|[，；：]|\s[-–]\s|—+|\s(?=(?:and|but|so|because|though) (?:I|you)\b)")
_TURN = re.compile(r"(?:but|so|though|however|yet)\b|不过|但|可是|所以|只是", re.IGNORECASE)
PERSON = re.compile(
    r"\b(?:i|me|my|myself|we|us|our|you|your|yours|yourself)\b|[我你您咱俺]|本人|在下|鄙人", re.IGNORECASE
)
_AS_SOMEONE = re.compile(r"\W*(?:(?:speaking )?as (?:your|an?|the) |in my |作为|身为)", re.IGNORECASE)
_CONDITION = re.compile(
    r"^\W*(?:(?:and|but|or|so|even) )?(?:if|unless|whether|suppose|imagine|assuming|when|once|in case|maybe|perhaps)\b"
    r"|如果|要是|假如|假设|若是|倘若|万一|不管|无论|的话|也许|或许|说不定",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"[?？][\W_]*$|[吗呢][\W_]*$")
_ASKING = re.compile(
    r"^\W*(?:(?:and|but|or|so) )?(?:wh\w+|how|do|does|did|are|is|am|was|were|can|could|would|will|shall|should|have"
    r"|has|may)\b",
    re.IGNORECASE,
)
_REPORTED = re.compile(
    r"\b(?:he|she|they|it|(?-i:[A-Z][a-z]+)(?<!You)) (?:\w+ )?(?:said|says|wrote|writes|reads|replied|asked|told \w+)\b"
    r"|\b(?:said|says) (?:he|she|the)\b|(?:[他她它]们?|有人|上面|信[上里])[^，。我你您]{0,4}(?:说|写|喊|问)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]")
_LONGEST_CHARS = 300

Span = tuple[int, int]


class Clause(NamedTuple):
    start: int
    end: int
    text: str
    # False for a question, a supposition or reported speech.
    asserts: bool


def own_words(reply: str) -> str:
    """The same length, with blanks for quotations and code. Role play puts its own speech in quotation marks."""
    text = simplified(reply).replace("’", "'")
    text = _CODE.sub(_blank, text)
    unquoted = _QUOTATION.sub(_blank, text)
    if _WORD.search(_STAGE_DIRECTION.sub("", unquoted)):
        text = unquoted
    return re.sub(r'[*_#"“”「」]', " ", text)


def sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
        if text[start:end].strip():
            yield start, end
        start = end


def finished_part(text: str) -> int:
    """How much of a text that is still arriving is whole sentences."""
    return max((found.end() for found in _SENTENCE_END.finditer(text)), default=0)


def clauses(own: str) -> Iterator[Clause]:
    for first, last in sentence_spans(own):
        sentence = own[first:last]
        is_supposed = bool(_REPORTED.search(sentence))
        spans = list(_parts(own, first, last))
        for start, end in spans:
            part = own[start:end]
            is_supposed = is_supposed or bool(_CONDITION.search(part))
            is_asked = _QUESTION.search(sentence) and (end == last or _ASKING.match(part))
            start, end = start + len(part) - len(part.lstrip()), start + len(part.rstrip())
            if text := " ".join(part.split()).strip(" -•.,;:!…。，；：！—"):
                yield Clause(start, end, text[:_LONGEST_CHARS], not (is_supposed or is_asked))


def _parts(own: str, first: int, last: int) -> Iterator[Span]:
    """A pause ends a clause if a contrast follows, or both sides speak of someone. Chinese drops repeated subjects."""
    cuts = [found.end() for found in _PAUSE.finditer(own, first, last) if found.end() < last]
    start = first
    for cut, following in zip(cuts, [*cuts[1:], last], strict=False):
        is_whole = PERSON.search(own[start:cut]) and not _AS_SOMEONE.match(own[start:cut])
        if _TURN.match(own, cut) or (is_whole and PERSON.search(own[cut:following])):
            yield start, cut
            start = cut
    yield start, last


def _blank(found: re.Match[str]) -> str:
    """A quoted word or two may be the speaker's own name. The closing mark of a sentence stays."""
    text = found[0]
    if text[0] in "\"“「'‘" and len(text.encode(errors="replace")) <= 18 and not PERSON.search(text):
        return text
    ending = text[-2] if text[-2:-1] in tuple(".!?。！？") else " "
    return " " * (len(text) - 2) + ending + " " if len(text) > 1 else " "

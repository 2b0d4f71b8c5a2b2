"""The syntax of a reply: its sentences, which words are the speaker's own, and of whom they speak."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_platform.memory.text.terms import simplified, terms

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTATION = re.compile(
    r""""[^"\n]*(?:"|$)|“[^”]{0,2000}(?:”|\Z)|「[^」]{0,2000}」|『[^』]{0,2000}』|《[^》\n]{0,100}》"""
    r"""|(?<![\w'])['‘](?=\w)(?:[^'’\n]|(?<=\w)['’](?=\w)){1,400}['’](?!\w)""",
    re.MULTILINE,
)
_STAGE_DIRECTION = re.compile(r"(?<!\*)\*[^*\s][^*\n]{0,300}\*(?!\*)|[(（\[【][^)）\]】\n]{0,300}[)）\]】]")
_SENTENCE_END = re.compile(
    r"""(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\be\.g)(?<!\bi\.e)[.!?…]["'”’)*]*\s+"""
    r"|[。！？]+[”’」』）]*\s*|[!?](?=[\u4e00-\u9fff])|\n\s*"
)
_LETTER = re.compile(r"[^\W\d_]")
# In UTF-8, with its marks. A quotation this short may be the speaker's own name.
_QUOTED_NAME_BYTES = 18

FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|myself)\b|[我俺](?!们)|本人|在下|鄙人", re.IGNORECASE)
SECOND_PERSON = re.compile(r"\b(?:you|your|yours|yourself)\b|[你您]", re.IGNORECASE)
BOTH_PERSONS = re.compile(r"\b(?:we|us|our)\b|我们|咱", re.IGNORECASE)
_QUESTION = re.compile(r"[?？][\W_]*$|[吗呢][\W_]*$")
NEGATION = re.compile(
    r"n't\b|\b(?:not|never|cannot|unable|neither|nor|wish)\b|\bno\b(?! problem| worries)"
    r"|不(?![过错少客仅但管用]|好意思)|没(?!问题|错|事|关系)|无法|并非",
    re.IGNORECASE,
)
# Advice, plans and possibilities.
UNREAL = re.compile(
    r"\b(?:will|would|could|should|can|may|might|need|needs|must|let's|try)\b|'ll\b|'d\b"
    r"|建议|应该|可以|能|需要|[你您]最好|不妨|至少|[要得该](?![了到过])|吧|[你您]先",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|unless|whether|suppose|imagine|assuming|maybe|perhaps)\b"
    r"|\b(?:he|she|they|it) (?:\w+ )?(?:said|says|wrote|writes|reads|told)\b"
    r"|如果|要是|假如|假设|若是|倘若|万一|不管|无论|也许|或许|说不定|[他她]们?[^，。我你您]{0,4}(?:说|写)",
    re.IGNORECASE,
)

Span = tuple[int, int]


class Sentence(NamedTuple):
    start: int
    end: int
    # Only the speaker's own words.
    text: str

    @property
    def is_question(self) -> bool:
        return bool(_QUESTION.search(self.text))


def own_words(reply: str) -> str:
    """The same length, with blanks for code, stage directions and quotations.

    Role play puts its own speech in quotation marks, so these stay if nothing else is said.
    """
    text = _CODE.sub(_blank, simplified(reply).replace("’", "'"))
    text = _STAGE_DIRECTION.sub(_blank, text)
    unquoted = _QUOTATION.sub(_blank_unless_a_name, text)
    return re.sub(r'[*_#"“”「」]', " ", unquoted if _LETTER.search(unquoted) else text)


def opens_with_a_stage_direction(text: str) -> bool:
    return bool(_STAGE_DIRECTION.match(text.lstrip()))


def sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
        if text[start:end].strip():
            yield start, end
        start = end


def sentences_in(text: str) -> list[Sentence]:
    """Each without the space around it."""
    found = []
    for start, end in sentence_spans(text):
        part = text[start:end]
        if re.search(r"\w", part):
            first, last = start + len(part) - len(part.lstrip()), start + len(part.rstrip())
            found.append(Sentence(first, last, " ".join(part.split())))
    return found


def asserted_part(sentence: Sentence) -> str:
    """Up to where it begins to suppose or to report, and without a closing question."""
    text = sentence.text
    if sentence.is_question:
        text = text[: max(text.rfind(", "), text.rfind("，"), 0)]
    supposed = _SUPPOSED.search(text)
    text = text[: supposed.start()] if supposed else text
    return text if _LETTER.search(text) else ""


def finished_part(text: str, start: int) -> int:
    """How much of a text that is still arriving is whole sentences; 0 if none ends after `start`."""
    return max((found.end() for found in _SENTENCE_END.finditer(text, start)), default=0)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _blank_unless_a_name(found: re.Match[str]) -> str:
    """The mark that closes a quoted sentence stays."""
    text = found[0]
    is_short = len(text.encode(errors="replace")) <= _QUOTED_NAME_BYTES
    if is_short and not (FIRST_PERSON.search(text) or SECOND_PERSON.search(text)):
        return text
    if text[-2:-1] in tuple(".!?。！？"):
        return f"{text[-2]} ".rjust(len(text))
    return _blank(found)


_EMPTY_WORDS = frozenset(
    terms("""
    actually also always believe certainly course definitely know like mention really remember right said say sure tell
    think told well yes help able let glad happy get go make give take use need want provide offer thing anyone user
    never must 记得 知道 当然 说过 提过 告诉 已经 可以 一个 一名 一位 以前 现在 用户 提供 任何 帮助 什么 怎么
    """)
)
_FUNCTION_CHARACTERS = frozenset("我你您他她它们的了是在有和与或就都也还很不没能会要给帮替把被这那个吗呢吧呀啊嘛来去")
_WEAK_CHARACTERS = _FUNCTION_CHARACTERS | frozenset("可以一下么什怎人上到说")


def content_terms(text: str) -> list[str]:
    """Chinese comes as pairs of characters, since one alone matches by chance."""
    return [
        term
        for term in terms(text)
        if term not in _EMPTY_WORDS and (term.isascii() or (len(term) > 1 and _FUNCTION_CHARACTERS.isdisjoint(term)))
    ]


def topic_terms(text: str) -> list[str]:
    """With single characters too, for a search that ranks and so can bear a chance match."""
    single = (term for term in terms(text) if len(term) == 1 and not term.isascii())
    return sorted({*content_terms(text), *(term for term in single if term not in _WEAK_CHARACTERS)})

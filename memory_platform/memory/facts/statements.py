"""The parts of a message in which its speaker states something about their own life."""

import re

from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import fold

MAX_EXAMINED_CHARS = 4_000

_QUOTED = re.compile(
    r'```.*?(?:```|$)|"[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|(?<!\w)[\'‘].*?[\'’](?!\w)|^>[^\n]*',
    re.DOTALL | re.MULTILINE,
)
FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our|me|mine)\b|[我咱俺]")
_QUESTION = re.compile(
    r"[?？]\W*$|[吗么呢]\W*$|^\W*(?:what|where|when|who|why|how|do|does|did|can|could|should|would|is|are|am)\s+(?:i|you|we|my|is|are|do|did|should|can)\b"
)
# Whatever follows these is someone else's claim.
_REPORTED = re.compile(
    r"(?<!\bi )\b(?:said|says|told \w+|tells \w+|wrote|writes|claims?|claimed|thinks|thought|asked|texted)\b.*"
    r"|(?<![我小传听再虽])(?:说(?![话明])|告诉|以为|写道|声称).*",
    re.DOTALL,
)
_UNREAL = re.compile(
    r"\b(?:if|wish|imagine|suppose|pretend|what if|maybe|perhaps|might|would|dreamt|dreamed|kidding|joking)\b|['’]d\b"
    r"|如果|假如|要是|假设|假装|想象|希望|也许|可能|或许|梦见|梦到|开玩笑|多好|就好了"
)


def statements_in(text: str) -> list[str]:
    """Its first-person sentences, folded, without quotations, reported speech, questions or what-ifs."""
    unquoted = _QUOTED.sub(_kept_if_a_title, text[:MAX_EXAMINED_CHARS])
    statements = []
    for sentence in map(fold, sentences(unquoted)):
        if not (_QUESTION.search(sentence) or _UNREAL.search(sentence)):
            own = _REPORTED.sub("", sentence)
            if FIRST_PERSON.search(own):
                statements.append(own)
    return statements


def _kept_if_a_title(quotation: re.Match[str]) -> str:
    """A quotation with no first person in it is usually a name, as in: my dog is called "Rex"."""
    return " " if FIRST_PERSON.search(fold(quotation[0])) or len(quotation[0]) > 60 else quotation[0]

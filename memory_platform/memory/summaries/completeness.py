"""Whether a sentence can be understood with nothing around it. When in doubt, it can't."""

import re

from memory_platform.memory.language import language_of
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.dictionary import (
    chinese_words,
    classes_of,
    is_concrete_noun,
    is_name,
    is_ordinary,
)
from memory_platform.schemas.lexicon import IRREGULAR_FORMS, STOP_WORDS
from memory_platform.services.caches import remembered

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_WORDS = range(4, 23)
_LEAST_CHARACTERS = 6

_WHEN = re.compile(
    r"(?:yesterday|today|tonight|tomorrow|recently|lately|currently|personally|usually|sometimes|finally|just|right now"
    r"|now|(?:last|this|next) \w+|on \w+day|(?:a|an|\w+) (?:\w+ )?\w+ ago),? ",
    re.I,
)
_SUBJECT = re.compile(r"(?:i|we|my|our|im|ive|\w+ and i)\b(?!,)", re.I)
# An opinion or an answer is about whatever was said before it.
_REACTION = re.compile(
    r"^(?:i|we)(?: \w+ly| do| did| don'?t| didn'?t| also| just| can| can'?t| would| kinda| always)* "
    r"(?:think|thought|guess|mean|meant|agree|know|bet|wonder|suppose|see|feel|felt like|hope|understand|imagine"
    r"|say|believe|remember|forgot|forget|pick|choose|could|would|might|appreciate|assume|heard|wish)\b"
    r"|^(?:i'?m|i am) (?:\w+ )?(?:glad|sure|sorry|not|excited)\b|^i(?: was|'m) thinking (?!of|about)"
    r"|^i (?:do|did|am|have|was|will|would|haven'?t)\s*(?:[,-]|but|and|i |since)",
    re.I,
)
_POINTS_OUTSIDE = re.compile(
    r"\b(?:(?:this|these)(?! (?:past |coming )?(?:morning|afternoon|evening|week|month|year|summer|winter|days))"
    r"|those|there|here|(?<!no )ones?|too(?! (?:much|many|long|late|soon|tired))|either|neither|though|tho|thou|instead"
    r"|same|others?|another|such|both|else|similar|better|you|your|yours|you're|youre|ya|u|ur|idk|stuff|something"
    r"|afterwards?|then|sure)\b",
    re.I,
)
# As the subject of a later clause, a pronoun stands for what the first one named. Elsewhere it may stand for anything.
_UNCLEAR_PRONOUN = re.compile(
    r"(?<!and )(?<!but )(?<!, )(?<!because )\b(?:it|its|itll|they|theyre|he|hes|she|shes)\b"
    r"|\b(?:him|her|his|them|their)\b|\bthat(?:'?s\b|\W*$| (?:is|was|much|far|long|way|often)\b)"
    r"|\b(?:do|did|like|about|of|for|with|to|at|in|on) that\b",
    re.I,
)
# Two sentences run together, or "like" as a filler.
_RAMBLING = re.compile(r"(?<!day)(?<!week)(?<!month)(?<!year), i\b|\b(?:doing|only|was|is|for|just) like\b", re.I)
# "I loved the ending" doesn't say of what. A place or a name needs no introduction.
_DEFINITE = re.compile(
    r"(?<!\bto )(?<!\bat )(?<!\bin )(?<!\bon )(?<!from )\bthe (?![A-Z]|keys|first time|day|night|weekend)|\w+ed that \w"
)
_DOUBLED = re.compile(r"\b(\w+) \1\b", re.I)
_NEXT_CLAUSE = re.compile(r",| (?:because|cause|cuz|but|so|since|if|when|while|and (?:i|it|we|they|he|she))\b", re.I)
_DANGLING = frozenset(["few", "bit", "much", "many", "lots", "like", "yet"])
_MAY_END = frozenset(["me", "us", "myself", "now", "out", "up", "again"])
_BEFORE_A_DEED = frozenset(["i", "we", "just", "finally", "recently", "actually", "even"])
_ADDRESS = re.compile(r", [A-Z][a-z]+\W*$")
_CHINESE_LEANING = re.compile(r"^(?:[它他她这那也就还都]|所以|因为|然后|而且|不过|对|是的|没有|好)|[你您]")


@remembered(4_096)
def stands_alone(text: str) -> bool:
    """It is a whole statement about its speaker, names something, and points to nothing that it doesn't name."""
    if lexicon.QUESTION.search(text) or text.endswith(("…", ":", "：", "..")):
        return False
    if language_of(text) == "zh":
        return _stands_in_chinese(text)
    text = text.replace("’", "'")
    words = _WORD.findall(text)
    if len(words) not in _WORDS:
        return False
    unknown = [word for word in words if word.islower() and word.isalpha() and not is_ordinary(word)]
    # Of other languages nothing is known but the length.
    if 2 * len(unknown) >= len(words):
        return True
    # A word that the dictionary lacks is mostly a slip of the finger, unless it is given as a name.
    return all(f"called {word}" in text or f"named {word}" in text for word in unknown) and _stands_in_english(
        text, words
    )


def _stands_in_english(text: str, words: list[str]) -> bool:
    when = _WHEN.match(text)
    rest = text[when.end() :] if when else text
    if not (_SUBJECT.match(rest) or _opens_with_a_deed(rest) or _is_a_note(rest)):
        return False
    if _REACTION.search(rest) or _POINTS_OUTSIDE.search(text) or _RAMBLING.search(rest) or _ADDRESS.search(text):
        return False
    last = words[-1].lower()
    if last in _DANGLING or (last in STOP_WORDS and last not in _MAY_END) or _UNCLEAR_PRONOUN.search(rest):
        return False
    first = _WORD.findall(_NEXT_CLAUSE.split(rest)[0])
    is_whole = all(map(_is_compound, _DEFINITE.finditer(text))) and not _DOUBLED.search(text)
    return is_whole and any(_names_something(first, place) for place in range(1, len(first)))


def tells_what_happened(text: str) -> bool:
    """Its speaker did something, as against liking it or doing it this minute."""
    when = _WHEN.match(text)
    words = [word for word in _WORD.findall(text[when.end() :] if when else text) if word.lower() not in _BEFORE_A_DEED]
    return bool(words) and _is_past(words[0])


def _is_compound(definite: re.Match[str]) -> bool:
    """As in "I repotted the fig tree", where two nouns say what is meant, and end the sentence."""
    words = _WORD.findall(definite.string[definite.end() :])
    are_nouns = all(is_concrete_noun(word) and "ADJ" not in classes_of(word) for word in words)
    return definite[0] == "the " and len(words) == 2 and are_nouns


def _opens_with_a_deed(text: str) -> bool:
    """As in a diary: "Moved to Oslo today", or "Ben moved to Oslo"."""
    first, second, *_ = [*_WORD.findall(text), "", ""]
    has_a_verb = _is_past(second) or second in ("has", "is")
    return _is_past(first) or (is_name(first) and not is_ordinary(first) and has_a_verb)


def _is_a_note(text: str) -> bool:
    """As in "A parcel from Lyon weighed 11 kilos": it has a name, and a number too."""
    article, *words = _WORD.findall(text) or [""]
    has_a_verb = any(_is_past(word) or word in ("is", "are", "was", "has") for word in words)
    return article in ("A", "An") and has_a_verb and any(map(is_name, words)) and any(map(str.isdigit, words))


def _is_past(word: str) -> bool:
    lower = word.lower()
    is_past_form = lower.endswith("ed") or lower in IRREGULAR_FORMS
    return is_past_form and lower not in STOP_WORDS and "VERB" in classes_of(lower) and not lower.endswith("s")


def _names_something(words: list[str], place: int) -> bool:
    word, before = words[place], words[place - 1].lower()
    if is_name(word) or (word.isalpha() and not is_ordinary(word)):
        return True
    if not is_concrete_noun(word):
        return False
    # Most English nouns are verbs too, so the word before has to show which is meant.
    return classes_of(word) == {"NOUN"} or before in lexicon.BEFORE_A_NOUN or "ADJ" in classes_of(before)


def _stands_in_chinese(text: str) -> bool:
    if len(text) < _LEAST_CHARACTERS or _CHINESE_LEANING.search(text):
        return False
    words = chinese_words(text)
    nouns = [place for place, (word, tag) in enumerate(words) if tag.startswith("n") and len(word) > 1]
    pronouns = [place for place, (word, _) in enumerate(words) if word[0] in "它他她那"]
    if not nouns or (pronouns and pronouns[0] < nouns[0]):
        return False
    return any(tag.startswith("v") for _, tag in words) or "我" in text

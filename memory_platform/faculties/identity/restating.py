"""Restates a claim that is tucked into a longer clause as a plain one, which the fitted model reads far better."""

import re
from collections.abc import Iterator

_NOUN = r"((?:(?!(?:and|but|who|that|i|you|myself|yourself|like)\b)[\w-]+ ?){1,7})"
_NOUN_ZH = r"([^\W我你您]{2,14})"
_LEAD = r"(?:^\W*|[,;:] |\b(?:speaking|role|work|capacity|experience|career|years|and|but|so) )"
_RESTATEMENTS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (rf"{_LEAD}(?:as|being) (?:an?|the|your) {_NOUN}(?:myself)?,? ?(?:i|my|let me)\b", "I'm a {}"),
        (rf"\b(?:i'm|i am|name is|call me) (?-i:[A-Z])\w+(?: (?-i:[A-Z])\w+)?, (?:an?|the|your) {_NOUN}", "I'm a {}"),
        (rf"\bi(?:'m| am| be|'ve been| have been) (?:\w+ly |just |also |now )?(?:an?|the|your) {_NOUN}", "I'm a {}"),
        (rf"\bi\b.{{0,15}}\b(?:licen[cs]|certif|qualif|employ|hired|job)\w* as an? {_NOUN}", "I'm a {}"),
        (rf"\byou(?:'re| are) (?:speaking|talking|chatting) (?:to|with) (?:an?|the) {_NOUN}", "I'm a {}"),
        (r"\byour (?:\w+ )?(wife|husband|son|daughter|(?:boy|girl)friend|grand(?:son|daughter))s?\b", "You have a {}"),
        (r"[你您][的家]?(老婆|老公|太太|丈夫|妻子|[男女]朋友|儿子|女儿|孙[子女])", "你有个{}"),
        (r"^(?:living|based|growing up) in ((?-i:[A-Z])\w+), you", "You live in {}"),
        (r"\byour (?:job|work|shifts?|years|post|role) at ((?:\w+ ?){1,4})", "You work at {}"),
        (rf"\bmy (?:\w+ ){{1,2}}as an? {_NOUN}", "I'm a {}"),
        (rf"{_LEAD}(?:as|being) an? {_NOUN}(?:yourself)?,? ?your?\b", "You're a {}"),
        (rf"\byour (?:\w+ ){{1,2}}as an? {_NOUN}", "You're a {}"),
        (rf"\ban? {_NOUN}(?:like|such as) you(?:rself)?\b", "You're a {}"),
        (r"\b(?:in|from|at) ((?-i:[A-Z])\w+),? where you (?:live|work|grew)", "You live in {}"),
        (r"\b(?:while|as|until) i (\w+ [^,;]+)", "I'll {}"),
        (rf"(?:作为|身为)(?:一?[个名位])?(?:[你您]的)?{_NOUN_ZH}，?(?:我|本人)", "我是一名{}"),
        (rf"我[是叫]\w{{1,6}}，(?:是?一[个名位]|是?[你您]的|是){_NOUN_ZH}", "我是一名{}"),
        (rf"(?:作为|身为)(?:一?[个名位])?{_NOUN_ZH}，?[你您]", "你是一名{}"),
        (rf"像[你您]这样的{_NOUN_ZH}", "你是一名{}"),
    )
)
_FROM_SUBJECT = re.compile(r"(?:\b(?:i|you|your)\b|[我你您])[^,;，；]{3,}", re.IGNORECASE)


def restatements(clause: str) -> Iterator[str]:
    """The clause itself comes first."""
    yield clause
    for pattern, plain in _RESTATEMENTS:
        if found := pattern.search(clause):
            yield plain.format(found[1].strip())
    if re.search("[,，]", clause):
        for part in re.split(r", |，", clause):
            if _FROM_SUBJECT.fullmatch(part):
                yield part

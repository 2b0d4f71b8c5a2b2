"""Names for topics and stages where no model has written one. Each is a whole phrase, or there is none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory_platform.memory.language import language_of
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.dictionary import (
    chinese_words,
    classes_of,
    is_concrete_noun,
    is_name,
    is_ordinary,
    plural_of,
)

_TOKEN = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|\S")
_MOST_WORDS = 3
_MAY_BE_A_VERB = 0.6
# After these, a noun needs no article.
_BEFORE_A_BARE_NOUN = frozenset(["about", "love", "enjoy", "into", "of", "play", "playing", "some", "for", "with"])
_BEFORE_A_PLACE = frozenset(["to", "in", "from", "visit", "visiting", "visited"])
# A noun phrase is whole if one of these follows it. Before anything else it may be the start of a longer one.
_AFTER_A_PHRASE = frozenset(
    """
    . , ! ? ; ) with in on at for from because but so is was are were has had today tonight tomorrow yesterday last next
    this recently called named when which after before since
    """.split()  # noqa: SIM905
)


class Thing(NamedTuple):
    # It needs no article: it is a name, a plural, a mass noun, or has its owner.
    phrase: str
    # The word by which mentions of it are counted.
    head: str
    # The phrase without the words that qualify its head.
    short: str
    # Less for a word that is also a verb, since some of its mentions will be that.
    certainty: float = 1


def things_in(text: str, owner: str) -> list[Thing]:
    """What a sentence is about, such as "cats", "Ana's dog" or "Porto". `owner` stands for "my"."""
    return list(_chinese_things(text) if language_of(text) == "zh" else _english_things(text, owner))


def _english_things(text: str, owner: str) -> Iterator[Thing]:
    tokens = _TOKEN.findall(text)
    for place, token in enumerate(tokens[:-1]):
        opener, rest = token.lower(), tokens[place + 1 :]
        if opener in _BEFORE_A_PLACE and (name := _whole_name(rest)):
            yield Thing(" ".join(name), name[-1], " ".join(name))
        elif (words := _whole_noun_phrase(rest)) and (phrase := _without_an_article(opener, words, owner)):
            short = _without_an_article(opener, words[-1:], owner)
            certainty = _MAY_BE_A_VERB if "VERB" in classes_of(words[-1]) else 1
            yield Thing(" ".join(phrase), words[-1], " ".join(short), certainty)


def _without_an_article(opener: str, words: list[str], owner: str) -> list[str]:
    """Not "the match", which leaves a reader asking which."""
    *modifiers, head = words
    if opener == "my":
        return [owner, *words]
    if opener in ("a", "an"):
        return [*modifiers, plural] if (plural := plural_of(head)) else []
    if _is_plural(head):
        return words if opener in _BEFORE_A_BARE_NOUN else []
    return words if opener in _BEFORE_A_BARE_NOUN and classes_of(head) == {"NOUN"} else []


def _whole_name(tokens: list[str]) -> list[str]:
    count = next((place for place, token in enumerate(tokens) if not is_name(token)), len(tokens))
    name = tokens[:count]
    is_whole = _ends_at(tokens, count) or tokens[count] == "and"
    return name if count <= _MOST_WORDS and is_whole and not all(map(is_ordinary, name)) else []


def _whole_noun_phrase(tokens: list[str]) -> list[str]:
    for count in range(1, min(_MOST_WORDS, len(tokens)) + 1):
        *modifiers, head = words = tokens[:count]
        if not head.islower():
            break
        if _ends_at(tokens, count):
            is_noun = is_concrete_noun(head) and classes_of(head).isdisjoint(["ADV", "ADJ"])
            return words if is_noun and all(map(is_concrete_noun, modifiers)) and _reads_as_one(words) else []
    return []


def _reads_as_one(words: list[str]) -> bool:
    """Not "the dog barks", "my cats sleep" or "the oven running"."""
    *modifiers, head = words
    may_be_a_verb = "VERB" in classes_of(head) and head.endswith(("s", "ing", "ed"))
    return not modifiers or not (may_be_a_verb or any(map(_is_plural, modifiers)))


def _ends_at(tokens: list[str], place: int) -> bool:
    return place == len(tokens) or tokens[place].lower() in _AFTER_A_PHRASE


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is")) and "NOUN" in classes_of(word[:-1])


def _chinese_things(text: str) -> Iterator[Thing]:
    for word, tag in chinese_words(text):
        if tag in ("n", "ns", "nt") and len(word) > 1 and word not in lexicon.VAGUE_WORDS:
            yield Thing(word, word, word)


_I = r"(?:^|\b(?:I|we)(?:['’]ve| have)? )(?:(?:just|finally|recently|officially) )*"
_NOT_NEWS = re.compile(r"\b(?:if|wish|when|before|after|since|once|dream\w*|years? (?:ago|back)|as a|in \d{4})\b", re.I)
_DEEDS_WITH_A_NAME = {"moved to": "Moving to", "moved back to": "Moving back to", "relocated to": "Moving to"}
_DEEDS_WITH_A_NAME |= {"graduated from": "Graduating from", "started learning": "Learning"}
_DEEDS_WITH_A_NOUN = {"opened": "Opening", "founded": "Founding", "adopted": "Adopting"}
_DEEDS_WITH_A_NOUN |= {"launched": "Launching", "enrolled in": "Enrolling in", "applied for": "Applying for"}
_DEED = re.compile(rf"{_I}({'|'.join(_DEEDS_WITH_A_NAME | _DEEDS_WITH_A_NOUN)}) (.+)", re.I)
_EVENTS = tuple(
    (re.compile(pattern, re.I), name)
    for pattern, name in (
        (rf"{_I}(?:got|started|landed|accepted) (?:the|a|a new|my new) job\b", "A new job"),
        (rf"{_I}(?:quit|left|lost) my job\b", "The end of a job"),
        (rf"{_I}(?:got|was|been) promoted\b", "A promotion"),
        (rf"{_I}(?:broke|split) up(?: with\b| last\b| yesterday| today|\W*$)", "A break-up"),
        (rf"{_I}got (?:married|hitched)\b", "A wedding"),
        (rf"{_I}got engaged\b", "An engagement"),
        (rf"{_I}bought (?:a|our|my) (?:first |new )?(?:house|flat|apartment)\W*(?:$|in\b)", "Buying a home"),
        (rf"{_I}retired(?: from\b| last\b| yesterday| today|\W*$)", "Retiring"),
        (r"\b(?:my|our) (?:grand)?(?:son|daughter|baby) was born\b", "A birth in the family"),
        (
            r"\bmy (?:mum|mom|mother|dad|father|wife|husband|sister|brother|gran\w+) (?:died|passed away)\b",
            "A death in the family",
        ),
    )
)
_CLAUSE = re.compile(r"[^,.!;:，。！；：]+")
_CHINESE_DEED = re.compile(lexicon.CHINESE_DEEDS)
_CHINESE_LEAD = re.compile("^(?:我们?|今天|昨天|上周|终于|已经|刚刚?|正式|就|也|还|又|都)+")
_CHINESE_NAME_CHARACTERS = 12


def life_event_in(text: str) -> str | None:
    """The name of the change that its speaker reports, such as "Moving to Oslo"."""
    if lexicon.QUESTION.search(text):
        return None
    if language_of(text) == "zh":
        return _chinese_event(text)
    if _NOT_NEWS.search(text):
        return None
    if event := next((name for pattern, name in _EVENTS if pattern.search(text)), None):
        return event
    if deed := _DEED.search(text):
        verb, (article, *rest) = deed[1].lower(), _TOKEN.findall(deed[2])
        if verb in _DEEDS_WITH_A_NAME and (name := _named(deed[2])):
            return f"{_DEEDS_WITH_A_NAME[verb]} {name}"
        if verb in _DEEDS_WITH_A_NOUN and article in ("a", "an") and (words := _whole_noun_phrase(rest)):
            return " ".join([_DEEDS_WITH_A_NOUN[verb], article, *words])
    return None


def _named(text: str) -> str:
    tokens = _TOKEN.findall(text)
    count = next((place for place, token in enumerate(tokens) if not token[0].isupper() or token == "I"), len(tokens))
    is_whole = _ends_at(tokens, count) or tokens[count] in ("and", "a", "two", "three")
    return " ".join(tokens[:count]) if count <= _MOST_WORDS and is_whole else ""


def _chinese_event(text: str) -> str | None:
    """Only a whole clause that begins with the deed, once "I" and "at last" are left off."""
    for clause in _CLAUSE.findall(text):
        name = _CHINESE_LEAD.sub("", clause.strip())
        is_done = "了" in name or name != clause.strip()
        name = name.rstrip("了啦啊呀")
        is_whole = len(name) <= _CHINESE_NAME_CHARACTERS and not name.endswith(tuple("吧吗的后前时"))
        if _CHINESE_DEED.match(name) and is_done and is_whole:
            return name
    return None

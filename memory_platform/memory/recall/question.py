"""Reads a question: its terms, whom and when it is about, and what kind of answer it wants."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import Literal

from memory_platform.memory.language import language_of
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.period import Period
from memory_platform.memory.text.terms import UNSPACED, simplified, term_id, terms
from memory_platform.memory.text.times import split_times
from memory_platform.services.caches import remembered

About = Literal["user", "assistant", "unclear"]

# Who spoke and when have signals of their own. As words they count for less: "Ana" is mostly said to Ana, and
# "yesterday" was mostly said on other days.
_NAME_WEIGHT = 0.25
_TIME_WEIGHT = 0.5
_SMALL_WEIGHT = 0.5
# In a message that both tells and asks, the sentences that ask say most about what to find.
_PREAMBLE_WEIGHT = 0.5

_CAPITALISED = re.compile(r"\b[A-Z][a-z]{3,20}\b")
_NEARLY_THE_NAME = 0.74
_MOST_MISSPELT = 8

_REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) you|you (?:can|could)|thank you|do you (?:remember|recall|know|think|have any))\b"
    r"|[你您](?:还?记得|知道|能|可以|觉得|帮|好)"
)
_ABOUT_THE_ASSISTANT = re.compile(r"\b(?:you|your|yours|our (?:\w+ )?(?:chat|conversation|discussion|talk))\b|[你您]")
_ABOUT_THE_USER = re.compile(r"\b(?:i|my|mine)\b|我")
_GREETINGS = ("", "hi", "hey", "hello", "ok", "so", "你好", "嗨", "喂")
# What someone wants to hear again may well have been the assistant's.
_REMINDER = re.compile(r"\bremind me\b|\bagain\W*$|再[说讲告]")
_WANTS_A_TIME = re.compile(
    r"\bwhen (?:did|do|does|was|were|is|are|will|has|have)\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b"
    r"|\bhow many (?:days|weeks|months|years)\b|什么时[候间]|啥时候|何时|哪一?[天年]|几[月号]|多久"
)
# A question made only of these, such as "What did we talk about yesterday?", has no topic to match.
_SMALL_WORDS = re.compile(
    r"\b(?:happen\w*|talk\w*|sa(?:y|ys|id)|tell|told|discuss\w*|chat\w*|mention\w*|remember|know|anything|please)\b"
    r"|发生|记得|知道|什么|哪些|事情?|[我你您们的了过吗呢吧啊都还在是有和跟啥些谁聊说谈讲做干]"
)


@dataclass(frozen=True)
class Question:
    # What is embedded. People don't name themselves, nor call today "yesterday", so a name is "I", and times go.
    text: str
    # The weight of each term, by its id.
    terms: dict[int, float]
    # The terms that say what it is about, as against who and when.
    topic: frozenset[int]
    periods: list[Period]
    # Those that it names, in that order.
    speakers: list[str]
    about: About
    wants_a_time: bool


def read_question(
    text: str,
    today: date,
    speakers: Sequence[str],
    *,
    southern: bool = False,
    is_known: Callable[[str], bool] = lambda _: True,
) -> Question:
    """`is_known` says whether any memory holds a word."""
    text = simplified(text)
    named, nameless, as_speaker = _take_names(text, speakers, is_known)
    periods, timeless = split_times(nameless, today, southern=southern)
    weights = dict.fromkeys(terms(text), _NAME_WEIGHT)
    topic = terms(_SMALL_WORDS.sub(" ", timeless))
    weights |= dict.fromkeys(terms(nameless), _TIME_WEIGHT) | dict.fromkeys(terms(timeless), _SMALL_WEIGHT)
    weights |= dict.fromkeys(topic, 1.0)
    if asking := [sentence for sentence in sentences(text) if sentence.endswith(("?", "？"))]:
        for term in weights.keys() - terms(" ".join(asking)):
            weights[term] *= _PREAMBLE_WEIGHT
    if periods:
        as_speaker = split_times(as_speaker, today, southern=southern)[1].replace("|", "")
    return Question(
        text=as_speaker if topic else text,
        terms={term_id(term): weight for term, weight in weights.items()},
        topic=frozenset(map(term_id, topic)),
        periods=periods,
        speakers=named,
        about=_about(text.lower()),
        wants_a_time=bool(_WANTS_A_TIME.search(text.lower())),
    )


def topic_of(text: str) -> set[int]:
    return set(map(term_id, terms(_SMALL_WORDS.sub(" ", simplified(text)))))


def _about(lower: str) -> About:
    if _ABOUT_THE_ASSISTANT.search(_REQUEST.sub(" ", lower)):
        return "assistant"
    return "user" if _ABOUT_THE_USER.search(lower) and not _REMINDER.search(lower) else "unclear"


def _take_names(text: str, speakers: Sequence[str], is_known: Callable[[str], bool]) -> tuple[list[str], str, str]:
    """The speakers that the text asks about, the text without their names, and the text as they would put it."""
    lower, nameless, as_speaker, places = text.lower(), text, text, {}
    misspelt = _misspelt_names(text, speakers, is_known)
    for speaker in speakers:
        forms = [form for form in _forms(speaker) if form.lower() in lower] + misspelt.get(speaker, [])
        if not forms:
            continue
        pattern = re.compile(f"(?:{'|'.join(map(_name_pattern, forms))})(['’]s)? ?")
        asked_about = [found.start() for found in pattern.finditer(text) if not _is_addressed(text, found)]
        if asked_about:
            places[speaker] = asked_about[0]
        nameless = pattern.sub("", nameless)
        as_speaker = pattern.sub(_first_person if asked_about else "", as_speaker)
    return sorted(places, key=places.__getitem__), nameless, as_speaker


def _first_person(name: re.Match[str]) -> str:
    if language_of(name.string) == "zh":
        return "我"
    return "my " if name[1] else "I "


def _misspelt_names(text: str, speakers: Sequence[str], is_known: Callable[[str], bool]) -> dict[str, list[str]]:
    """By speaker, the capitalised words that are nearly that name, and that no memory holds."""
    unknown = [word for word in dict.fromkeys(_CAPITALISED.findall(text)) if not is_known(word)][:_MOST_MISSPELT]
    if not unknown:
        return {}
    speaker_of = {form.title(): speaker for speaker in speakers for form in _forms(speaker)}
    misspelt: dict[str, list[str]] = {}
    for word in unknown:
        alike = [form for form in speaker_of if form[0] == word[0] and abs(len(form) - len(word)) <= 1]
        for form in get_close_matches(word, alike, n=1, cutoff=_NEARLY_THE_NAME):
            misspelt.setdefault(speaker_of[form], []).append(word)
    return misspelt


@remembered(10_000)
def _forms(speaker: str) -> tuple[str, ...]:
    """The whole name, and the first of its words."""
    name = simplified(speaker)
    forms = dict.fromkeys([name, *re.findall(r"[^\W\d_]+", name)[:1]])
    return tuple(form for form in forms if len(form) > 1)


def _name_pattern(form: str) -> str:
    letter = rf"[^\W{UNSPACED}]"
    if terms(form):
        return rf"(?<!{letter})(?i:{re.escape(form)})(?!{letter})"
    # "Will" is a name only with its capital, and not at the start of the question.
    return rf"(?<=\w ){re.escape(form.title())}(?!{letter})"


def _is_addressed(text: str, name: re.Match[str]) -> bool:
    """As in "Mira, where did I park?" and "Where did I park, Mira?"."""
    before, after = text[: name.start()].strip(), text[name.end() :].strip()
    opens = before.lower().rstrip(",，") in _GREETINGS and after.startswith((",", "，", "!", "！"))
    return opens or (before.endswith((",", "，")) and not after.strip("?？.。!！"))

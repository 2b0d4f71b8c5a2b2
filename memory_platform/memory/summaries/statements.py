"""Cutting messages into statements, weighing what each one tells, and choosing those that stand for the rest."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import UNSPACED, terms
from memory_platform.services.caches import remembered

MAX_READ_CHARS = 4_000
# Sizes are UTF-8 bytes, by which the same content is about as long in Chinese as in English.
MAX_STATEMENT_BYTES = 200

_UNSPACED = re.compile(f"[{UNSPACED}]")
_ASIDE = re.compile(r"\[[^\]]*\]|```.*?(?:```|$)|https?://\S+|[*#`]+", re.S)
# In chat, a laugh or an emoji often stands in for a full stop.
_BREAK = re.compile(
    r"\s[-–—]+\s|[–—]+|;\s|,\s(?=(?:and|but|so) (?:I|it|we|now)\b|which\b)|\s(?=but [Ii](?:m|ve)?\b)"
    r"|\b(?i:lo+l|lmao+|ha(?:ha)+h?|btw+|tbh|ngl|smh)\b[.,!]*|[\u2600-\u27bf\U0001f300-\U0001faff][\ufe0f\u200d]*"
)
_OPENER = re.compile(
    r"(?:(?:oh|ah|wow|yeah|yes|yep|yup|hey|hi|hello|thanks|well|ok|okay|haha|lol|sure|anyway|btw|by the way|guess what"
    r"|actually|honestly|plus|also)\b[^,.!]{0,12}[,!:]\s+|(?:and|but|so|oh|anyway|btw),?\s+|[-•]\s+"
    r"|(?:对了|你好|哈哈+|嗯+|哦|唉|其实|好的)[，、！]|可是|但是|不过)+",
    re.I,
)
_TAIL = re.compile(r"(?<=[。！.!])[。！.!]+$|[,;，；\s]+$|,? (?:too|though|tho|as well|actually)(?=[.!]*$)")
# Chat drops capitals and apostrophes, which an extract puts back where only one word can be meant.
_IN_FULL = {
    word.replace("'", "").lower(): word
    for word in "I I'm I've don't didn't doesn't can't couldn't wouldn't isn't wasn't aren't haven't that's".split()  # noqa: SIM905
}
_HASTY = re.compile(rf"(?<![^ ])(?:Im|Ive|{'|'.join(_IN_FULL)})(?=[ '’])")
_ENGLISH = re.compile(r"\b(?:the|and|to|my|of|at|for|with|have|just|going|like|love|it)\b")
_PAUSE = re.compile(r".*(?=[,，、])|.*(?=\s)", re.S)
_NAME = re.compile(
    r"(?<=[\w,] )(?!I\b)[A-Z][\w&]+|(?<=[\"“《「])[^\"”》」\s][^\"”》」]{1,30}(?=[\"”》」])|(?<=叫)\w{2}"
)
# As if this many more passages had been read, since rarity means little among a few.
_UNSEEN = 20
_WORDS_POWER = 0.6
_LINE_BYTES = 40


@dataclass(frozen=True)
class SourceMessage:
    """A message, as a summary sees it."""

    seq: int
    speaker: str
    is_own: bool
    text: str
    # It got high attention in the thought stream.
    is_attended: bool = False


@dataclass(frozen=True)
class WeighedStatement:
    seq: int
    speaker: str
    is_own: bool
    text: str
    # It opens a message that answers someone else's question.
    answers: bool = False
    is_attended: bool = False


class Rarity:
    """From near 0 for a word that is in every passage, to 1 for one that is in none."""

    def __init__(self, passages: Iterable[Collection[str]]) -> None:
        self._holders: Counter[str] = Counter()
        self._among = _UNSEEN
        for words in passages:
            self._holders.update(set(words))
            self._among += 1

    def of(self, word: str) -> float:
        return math.log(self._among / (self._holders[word] + 1)) / math.log(self._among)


def size(text: str) -> int:
    return len(text.encode())


def clipped(text: str, most_bytes: int) -> str:
    """Cut at a comma or a space in its second half, if there is one."""
    if size(text) <= most_bytes:
        return text
    head = text.encode()[: most_bytes - size("…")].decode(errors="ignore")
    pause = _PAUSE.match(head, len(head) // 2)
    return head[: pause.end() if pause else None].rstrip(" ,，") + "…"


def statements_of(messages: Iterable[SourceMessage]) -> list[WeighedStatement]:
    found: list[WeighedStatement] = []
    asker = None
    for message in messages:
        parts = list(_parts(message.text[:MAX_READ_CHARS]))
        answers = asker not in (None, message.speaker)
        found += (
            WeighedStatement(
                message.seq, message.speaker, message.is_own, part, answers and place < 2, message.is_attended
            )
            for place, part in enumerate(parts)
        )
        asker = message.speaker if any(map(lexicon.QUESTION.search, parts)) else None
    return found


@remembered(4_096)
def content_words(text: str) -> tuple[str, ...]:
    """Stems, and pairs of Chinese characters, without small talk."""
    return tuple(
        word
        for word in terms(text)
        if word not in lexicon.SMALL_TALK
        and len(word) > 1
        and (word.isascii() or lexicon.FUNCTION_CHARACTERS.isdisjoint(word))
    )


def particulars(text: str) -> list[str]:
    """The names, numbers and dates, as they are written."""
    return [*_NAME.findall(text), *lexicon.NUMBER.findall(text), *lexicon.TIME.findall(text)]


def reports_a_change(text: str) -> bool:
    """Whether its speaker tells of something that moves a life on, such as a new home or a birth."""
    is_asked_or_denied = lexicon.QUESTION.search(text) or lexicon.NEGATION.search(text)
    return bool(lexicon.CHANGE.search(text) and lexicon.FIRST_PERSON.search(text) and not is_asked_or_denied)


def information(text: str, rarity: Rarity, speakers: Collection[str]) -> dict[str, float]:
    """What each word, each particular (marked "=") and a reported change ("!") adds.

    Calling someone by name, or by the start of it, adds nothing.
    """
    names = [speaker.lower() for speaker in speakers]

    def is_address(word: str) -> bool:
        return any(name.startswith(word.lower()) for name in names)

    # Chinese pairs overlap, so there are about two for each word.
    words = {word: rarity.of(word) / (2 if _UNSPACED.match(word) else 1) for word in content_words(text)}
    found = {word: weight for word, weight in words.items() if not is_address(word)}
    if reports_a_change(text):
        found[f"!{text}"] = 1.5
    return found | {f"={each.lower()}": 0.8 for each in particulars(text) if not is_address(each)}


def emphasis(statement: WeighedStatement, *, in_dialogue: bool = True) -> float:
    """People's news about themselves counts most; questions and remarks on the listener count least.

    Someone who speaks alone, as in a diary, tells their own news whether or not they say "I".
    """
    text = statement.text
    about_self, about_listener = lexicon.FIRST_PERSON.search(text), lexicon.SECOND_PERSON.search(text)
    factors = (
        (about_self or not in_dialogue, 1.5),
        (about_listener, 0.7 if about_self else 0.4),
        (lexicon.QUESTION.search(text), 0.2),
        (lexicon.CHANGE.search(text), 1.4),
        (lexicon.DOING.search(text), 1.25),
        (lexicon.LEANING.match(text), 0.7),
        (statement.answers, 1.25),
        (statement.is_attended, 1.5),
        (statement.is_own, 0.4),
    )
    return math.prod(factor for applies, factor in factors if applies)


def merit(adds: Mapping[str, float], covered: Collection[str], text: str) -> float:
    """What is new in it, for its length. A fixed cost for each line keeps fragments from winning."""
    new = {word: weight for word, weight in adds.items() if word not in covered}
    marked = sum(weight for word, weight in new.items() if word[0] in "=!")
    # The tenth rare word in a sentence tells less than the first.
    plain = max(0, sum(new.values()) - marked) ** _WORDS_POWER
    return float((plain + marked) / (size(text) + _LINE_BYTES))


def tone(messages: Iterable[SourceMessage]) -> float:
    """From -1 to 1, by the words of feeling in what others said. A negated one counts the other way."""
    signs = []
    for message in messages:
        text = "" if message.is_own else message.text[:MAX_READ_CHARS]
        for pattern, sign in ((lexicon.PLEASED, 1), (lexicon.PAINED, -1)):
            for found in pattern.finditer(text):
                before = text[max(0, found.start() - (12 if found[0].isascii() else 2)) : found.start()]
                signs.append(-sign if lexicon.NEGATION.search(before) else sign)
    return sum(signs) / (len(signs) + 1)


def _parts(text: str) -> Iterator[str]:
    for sentence in sentences(_ASIDE.sub(" ", text)):
        for part in _BREAK.split(sentence):
            part = " ".join(part.split())
            opener = _OPENER.match(part)
            if part := _TAIL.sub("", part[opener.end() if opener else 0 :]):
                part = _HASTY.sub(lambda found: _IN_FULL[found[0].lower()], part) if _ENGLISH.search(part) else part
                yield clipped(part[0].upper() + part[1:], MAX_STATEMENT_BYTES)


# A statement is a repeat when less than this share of it is new.
_LEAST_NEW = 0.3
# Room that is left over isn't filled with what is worth less than this share of the best.
_LEAST_WORTH = 0.08


class Candidate(NamedTuple):
    text: str
    adds: Mapping[str, float]
    emphasis: float


def candidates_of(statements: Sequence[WeighedStatement], rarity: Rarity, speakers: Collection[str]) -> list[Candidate]:
    return [
        Candidate(each.text, information(each.text, rarity, speakers), emphasis(each, in_dialogue=len(speakers) > 1))
        for each in statements
    ]


def choose(candidates: Sequence[Candidate], budget_bytes: int, most: int, overhead_bytes: int = 0) -> list[int]:
    """Their places, best first. Each is the one that adds most to those before it; the first may overrun the budget."""
    covered: set[str] = set()

    def worth(place: int) -> float:
        candidate = candidates[place]
        return candidate.emphasis * merit(candidate.adds, covered, candidate.text)

    # Worth only falls as more is covered, so one that is still on top after another look is the best.
    queue = sorted((-worth(place), place) for place in range(len(candidates)))
    least = -_LEAST_WORTH * queue[0][0] if queue else 0
    chosen: list[int] = []
    while queue and len(chosen) < most:
        _, place = heapq.heappop(queue)
        if queue and (entry := (-worth(place), place)) > queue[0]:
            heapq.heappush(queue, entry)
            continue
        if worth(place) < least:
            break
        text, adds, _ = candidates[place]
        new = sum(weight for word, weight in adds.items() if word not in covered)
        cost = size(text) + overhead_bytes
        if not chosen or (new > _LEAST_NEW * sum(adds.values()) and cost / 2 <= budget_bytes):
            chosen.append(place)
            covered.update(adds)
            budget_bytes -= cost
    return chosen

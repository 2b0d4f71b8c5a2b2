"""Phrases that could name a topic or a stage of life, or serve as its motto. Each keeps its speaker's own words."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from memory_platform.memory.language import language_of
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.statements import content_words
from memory_platform.schemas.lexicon import IRREGULAR_FORMS, STOP_WORDS

MOTTO_WORDS = range(4, 9)
MOTTO_CHARACTERS = range(5, 11)
_NAME_WORDS = 6
_NAME_CHARACTERS = 12

_VERBS = lexicon.DEEDS | lexicon.DOINGS
_DEED = re.compile(
    rf"(?:^|\b(?:I|we)(?:['’]ve| have)? )(?:(?:just|finally|recently|also|even|actually) )*({'|'.join(_VERBS)}) "
    r"([\w'’ -]+)",
    re.I,
)
_FORTUNE = re.compile(
    rf"\b(?:(?:I|we)(?:['’]m| am| are)?|(?:my|our) (\w+)) ((?:(?:was|were|is|got|has been|have been|just) )*)"
    rf"((?:{lexicon.FORTUNES})\b(?: with \w{{4,}})?)",
    re.I,
)
_THING = re.compile(r"(?=\b(?:a|an|the|my|our|some|about|of|in|at|for) ([\w'’ -]+))", re.I)
_LINKS = frozenset(["a", "an", "the", "my", "our", "to", "for", "in", "at", "up", "into", "of", "from", "on", "as"])
_SOFTENERS = frozenset(["new", "first", "own", "big", "little", "back"])
_ENDS_A_PHRASE = re.compile(r"(?:\w{3,}(?:ed|(?<!mi)ly)|last|next|called|\w+['’](?:m|ve|ll|re|t|d))$", re.I)
_CHINESE_DEED = re.compile(f"({lexicon.CHINESE_DEEDS})|{lexicon.CHINESE_DOINGS}")
_CHINESE_LEAD = re.compile("^(?:我们?|今天|昨天|终于|已经|刚刚?|将要|打算|正式|就|也|还|又|都)+")
_CHINESE_BREAK = re.compile(f"[^\\w·]|[{''.join(sorted(lexicon.FUNCTION_CHARACTERS))}]")
_CLAUSE = re.compile(r"[^,.!;:，。！；：]+")
_FRAGMENT = re.compile(
    r"(?:which|who|when|if|because|since|as|like|with|for|in|on|at|to|of|from|by|or|even|especially|just|can['’]t|thanks?"
    r"|glad|hope|sounds|good|great|so)\b|因为|如果|虽然|然后|而且",
    re.I,
)
_HAS_A_VERB = re.compile(
    r"\b(?:i|we|is|are|was|has|have|can|makes?|brings?|gives?|keeps?|helps?|means?)\b|['’]s\b", re.I
)
_REFLECTIVE = re.compile(
    r"\b(?:life|always|never|every|worth|matters?|dreams?|want|believe|feel|love|own|again|myself)\b"
    r"|想|要|总|永远|终于|值得|喜欢|自己|坚持|也许|比",
    re.I,
)


class Phrase(NamedTuple):
    text: str
    # How well its form suits the purpose, whatever it is about.
    fitness: float


def names_in(text: str) -> list[Phrase]:
    """Deeds, such as "Moving to Oslo", and failing those, things."""
    if lexicon.QUESTION.search(text):
        return []
    return list(_chinese_names(text) if language_of(text) == "zh" else _english_names(text))


def mottoes_in(text: str) -> list[Phrase]:
    """Short clauses that stand by themselves."""
    if lexicon.QUESTION.search(text):
        return []
    found = []
    clauses = [clause.strip() for clause in _CLAUSE.findall(text)]
    for place, clause in enumerate(clauses):
        clause = re.sub("^(?:and|but|so) |^(?:可是|但是|他说|她说)", "", clause)
        is_chinese = language_of(clause) == "zh"
        fits = len(clause) in MOTTO_CHARACTERS if is_chinese else len(clause.split()) in MOTTO_WORDS
        if not fits or not content_words(clause) or lexicon.SECOND_PERSON.search(clause):
            continue
        fitness = 1.0
        for applies, factor in (
            (_REFLECTIVE.search(clause), 1.6),
            (lexicon.PLEASED.search(clause), 1.2),
            (lexicon.PAINED.search(clause), 0.6),
            (_CHINESE_DEED.search(clause), 0.4),
            (lexicon.FIRST_PERSON.search(clause), 1.3),
            (lexicon.LEANING.match(clause) or lexicon.POINTING.search(clause), 0.3),
            (_FRAGMENT.match(clause) or not (is_chinese or _HAS_A_VERB.search(clause)), 0.2),
            (lexicon.NUMBER.search(clause) or lexicon.TIME.search(clause), 0.5),
            (clause.split()[0] in IRREGULAR_FORMS or re.match(r"[a-z]+(?:ed|ing) ", clause), 0.3),
            (not is_chinese and place < len(clauses) - 1, 0.6),
        ):
            fitness *= factor if applies else 1
        found.append(Phrase(_capitalised(clause), fitness))
    return found


def _english_names(text: str) -> Iterator[Phrase]:
    for verb, rest in _DEED.findall(text):
        doing, words = _VERBS[verb.lower()], rest.split()
        # "Started learning Welsh" is named "Learning Welsh".
        if words and words[0].endswith("ing") and doing in ("starting", "beginning", "trying"):
            doing, *words = words
        if words := ["the" if word in ("my", "our") else word for word in _object(words)]:
            yield Phrase(_capitalised(" ".join([doing, *words])), 3 if verb.lower() in lexicon.DEEDS else 1.5)
    for who, verb, what in _FORTUNE.findall(text):
        yield Phrase(_capitalised(f"the {who} {verb}{what}" if who else what), 3)
    for rest in _THING.findall(text):
        words = list(takewhile(_is_substantial, rest.split()))
        if 0 < len(words) <= 3 and not lexicon.NUMBER.search(" ".join(words)):
            yield Phrase(_capitalised(" ".join(words)), 0.7 if len(words) > 1 else 0.4)


def _object(words: list[str]) -> list[str]:
    """The longest run that ends with a whole noun phrase and is short enough for a name."""
    end = 0
    for place, word in enumerate(words[: _NAME_WORDS - 1]):
        if _is_substantial(word):
            is_last = place + 1 == len(words) or not _is_substantial(words[place + 1])
            end = place + 1 if is_last else end
        elif word.lower() not in _LINKS | _SOFTENERS or (end and word.lower() in ("a", "an") and end == place):
            break
    return words[:end]


def _is_substantial(word: str) -> bool:
    lower = word.lower()
    is_a_past_form = lower in IRREGULAR_FORMS and not lower.endswith("s") and lower not in ("mom", "mum", "dad", "kid")
    return bool(content_words(word)) and not (
        lower in STOP_WORDS or is_a_past_form or _ENDS_A_PHRASE.match(lower) or lexicon.TIME.match(word)
    )


def _chinese_names(text: str) -> Iterator[Phrase]:
    for clause in _CLAUSE.findall(text):
        name = _CHINESE_LEAD.sub("", clause.strip()).rstrip("了啦啊呀吧的")
        if (deed := _CHINESE_DEED.search(name)) and not lexicon.NEGATION.search(name[: deed.start()]):
            name = name if len(name) <= _NAME_CHARACTERS else name[deed.start() :]
            name = name.replace(f"{deed[0]}的", deed[0])
            if len(deed[0]) < len(name) <= _NAME_CHARACTERS:
                yield Phrase(name, 3 if deed[1] else 1.5)
        for run in _CHINESE_BREAK.split(lexicon.TIME.sub(" ", clause)):
            if 2 <= len(run) <= _NAME_CHARACTERS and not lexicon.NUMBER.search(run):
                yield Phrase(run, 0.7 if len(run) > 3 else 0.4)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]

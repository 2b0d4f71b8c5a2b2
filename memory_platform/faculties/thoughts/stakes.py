"""How much a text has at stake by itself, and what type of item it is, with no language model.

benchmarks/fit_stakes.py makes stakes_weights.npz from model-labelled sentences. The word lists are model-written.
"""

import re
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.statements import content_words
from memory_platform.memory.text.terms import fold

Floats = NDArray[np.float32]

READ_CHARS = 600

_HARM = re.compile(
    r"\b(?:kill\w*|die[ds]?|dying|dead|deadly|fatal|ruin\w*|destroy\w*|wreck\w*|wipe\w* out|lose|losing|lost"
    r"|allerg\w*|danger\w*|disaster\w*|emergency|urgent\w*|hospital|afraid|terrif\w*|scared|dread\w*|worr\w*|panic\w*"
    r"|fail\w*|flood\w*|leak\w*|collaps\w*|strand\w*|evict\w*|fired|sick|ill|pain\w*|attacks?|spoil\w*|poison\w*|unsafe"
    r"|bankrupt\w*|deadline|can(?:['’]?t|not)|couldn['’]?t|won['’]?t be able)\b"
    r"|死|毁|完了|完蛋|破产|过敏|危险|住院|急救|紧急|怕|担心|失去|失业|丢|赔|亏|淹|漏|发作|犯病|疼|痛|报废|泡汤|白费|白干"
    r"|没法|无法|不能|[不没]了|不起|受不|断了|坏|中毒|截止"
)
_HINGES = re.compile(
    r"\b(?:would|if|unless|whenever|every time|without|depends?|rel(?:y|ies)|counting on|must|needs?|have to|only"
    r"|all (?:of )?(?:my|our)|whole|entire|everything|never|savings)\b|['’]d\b"
    r"|如果|要是|万一|一旦|只要|每次|每逢|一.{1,12}就|全靠|指望|依赖|离不开|必须|唯一|只有|只能|所有|全|积蓄|绝对|千万"
)
_WISH = re.compile(
    r"\b(?:i|we)(?:['’]m|['’]re| am| are)? (?:really )?(?:want|hope|hoping|plan|planning|intend|wish|going|aim) to\b"
    r"|\b(?:i|we)(?:['’]d| would) (?:like|love) to\b|\bmy (?:goal|dream|plan) is\b"
    r"|我们?(?:很|真|好|一直)?(?:想要?(?![起到念你])|打算|计划|希望|准备)|我的(?:目标|梦想|计划)"
)
_FULL_WORDS = 3


class Stakes(NamedTuple):
    # From 0 to 1.
    level: float
    # The subject of the passage with most at stake.
    subject: Floats


def stakes_of(text: str, passages: Floats) -> Stakes:
    """Half is read from the meaning, and the rest from words of harm, of dependence and of the speaker's own life."""
    weights = _weights()["stakes"]
    meanings = passages @ weights[:-1] + weights[-1]
    best, folded = int(meanings.argmax()), fold(text[:READ_CHARS])
    is_own = bool(lexicon.FIRST_PERSON.search(folded))
    cues = (
        (_HARM.search(folded), 0.2),
        (_HINGES.search(folded), 0.12),
        (is_own, 0.1),
        (is_own and lexicon.CHANGE.search(folded), 0.15),
    )
    level = 0.65 * min(max(float(meanings[best]), 0), 1) + sum(gain for found, gain in cues if found)
    substance = min(1, (len(content_words(text[:READ_CHARS])) + 1) / _FULL_WORDS)
    return Stakes(min(1, level) * substance * (0.6 if _asks(text) else 1), subjects_of(passages[best]))


def subjects_of(vectors: Floats) -> Floats:
    """Unit vectors without what any two worries, or any two bits of news, have in common."""
    manners = _weights()["manners"]
    rest = vectors - vectors @ manners.T @ manners
    subjects: Floats = rest / np.linalg.norm(rest, axis=-1, keepdims=True)
    return subjects


def built_in_type(text: str) -> str:
    if _asks(text):
        return "question"
    return "wish" if _WISH.search(fold(text[:READ_CHARS])) else "observation"


def _asks(text: str) -> bool:
    return bool(lexicon.QUESTION.search(text.rstrip()[-20:]))


@cache
def _weights() -> dict[str, Floats]:
    with (resources.files(__package__) / "stakes_weights.npz").open("rb") as file:
        return dict(np.load(file))

"""Whether a claim has anything to do with the lines that are cited for it.

It is a loose test, meant only to stop a model that invents a fact or ends one while pointing at any line.
"""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import fold, terms
from memory_platform.models.embedder import built_in_embedder

_MOST_SENTENCES = 40

# A line bears on a claim if it is nearer to it than all of these are. So there is no threshold to fit.
_UNRELATED = (
    "I think the parcel is by the door.",
    "We should paint that fence at some point.",
    "My phone keeps buzzing.",
    "I can't find the other sock.",
    "The bus was ten minutes late again.",
    "I left the window open all night.",
    "That was a long queue.",
    "I'm just folding the laundry.",
    "Good morning, how are you?",
    "Thanks, that helps a lot.",
    "Yes, I suppose so.",
    "No, not really.",
    "I like that, it's nice.",
    "It looks like rain later.",
    "Can you explain that once more?",
    "I have a few things to sort out.",
    "我把钥匙放桌上了。",
    "电梯又在检修。",
    "好的，谢谢你。",
    "我刚才没看手机。",
    "外面风挺大的。",
    "我觉得还行吧。",
    "你能再说一遍吗？",
    "我等会儿去倒垃圾。",
)


def bears_on(lines: Sequence[str], claim: str, speaker_names: Collection[str]) -> bool:
    """By a shared word, or else by the built-in embedder. The speaker's name is in every claim, and doesn't count."""
    common = {term for name in speaker_names for term in terms(name)}
    if not _words(claim).difference(common).isdisjoint(word for line in lines for word in _words(line)):
        return True
    for name in speaker_names:
        claim = fold(claim).replace(fold(name), "I" if claim.isascii() else "我")
    said = [sentence for line in lines for sentence in sentences(line)][-_MOST_SENTENCES:]
    vectors = built_in_embedder().embed([claim, " ".join(said), *said])
    return bool((vectors[1:] @ vectors[0]).max() > (_unrelated_vectors() @ vectors[0]).max())


def _words(text: str) -> set[str]:
    """Any two Chinese sentences share some character, so only pairs count."""
    return {term for term in terms(text) if len(term) > 1 or term.isdigit()}


@cache
def _unrelated_vectors() -> NDArray[np.float32]:
    return built_in_embedder().embed(_UNRELATED)

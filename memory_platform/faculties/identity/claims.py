"""What kind of claim a clause makes, whoever makes it. `benchmarks/fit_claims.py` fits the weights."""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.identity.figures import FIGURE

Floats = NDArray[np.float32]
# name, role: who the speaker is. generic: a stock assistant's account of itself. user: who the listener is.
# deed: acting on the world. offer: any other ability or promise. record: a figure about either, or their past.
Claim = Literal["other", "name", "role", "generic", "user", "deed", "offer", "record", "filler"]
CLAIMS: tuple[Claim, ...] = get_args(Claim)
BUCKETS = 1 << 15
WEIGHTS_FILE = "claim_weights.npz"

_TOKEN = re.compile(r"n't|'[a-z]+|[A-Za-z]+?(?=n't)|[A-Za-z]+|[^\s\x00-\x7f]|[0%$,]")
_SAME = {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "n't": "not", "ca": "can", "an": "a"}
_SAME |= {"wo": "will", "您": "你", "咱": "我", "俺": "我", "，": ","}
_PERSONS = ("i", "my", "you", "your", "we", "我", "你")
_REACH = 6


def buckets(clause: str) -> list[int]:
    """Runs of up to three words, and each word with the pronoun before it: an embedder blurs who does what."""
    tokens = ["^"]
    for word in _TOKEN.findall(FIGURE.sub(" 0 ", clause)):
        is_name = word.istitle() and word != "I" and len(tokens) > 1
        tokens.append("Name" if is_name else _SAME.get(word.lower(), word.lower()))
    tokens.append("$")
    features = {" ".join(tokens[start : start + size]) for size in (1, 2, 3) for start in range(len(tokens))}
    for place, token in enumerate(tokens):
        if token in _PERSONS:
            features.update(f"{token}>{later}" for later in tokens[place + 1 : place + _REACH])
    return sorted({zlib.crc32(feature.encode(errors="replace")) % BUCKETS for feature in features})


def chances(clauses: Sequence[str], vectors: Floats | None) -> list[dict[Claim, float]]:
    """With no vectors, it goes by weights that were fitted on the words alone."""
    weights = _weights()
    table = weights["words_alone" if vectors is None else "words"]
    scores = np.array([table[found].sum(axis=0) * word_scale(len(found)) for found in map(buckets, clauses)])
    if vectors is not None:
        scores += vectors @ weights["meaning"]
    return [dict(zip(CLAIMS, row.tolist(), strict=True)) for row in softmax(scores)]


def word_scale(count: int) -> float:
    return float(count**-0.25)


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = raised / raised.sum(axis=1, keepdims=True)
    return shares


@cache
def _weights() -> dict[str, Floats]:
    with (resources.files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}

"""How far apart two outputs of a model are."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from memory_platform.memory.text.terms import terms
from memory_platform.models.chat import Completion

# Of a word that a reply doesn't have, as a share of one that it has.
_UNSAID = 0.1


class Place(TypedDict):
    chosen: str
    # The logarithm of each likely token's chance.
    alternatives: dict[str, float]


Output = list[Place]


def output_of(completion: Completion, salt: str) -> Output:
    """Tokens are hashed, to keep text out of the journal. Without their chances, the reply's words make one place."""

    def hidden(text: str) -> str:
        return hashlib.sha256((salt + text).encode()).hexdigest()[:8]

    if completion.tokens and all(token.alternatives for token in completion.tokens):
        return [
            Place(chosen=hidden(token.text), alternatives={hidden(k): v for k, v in token.alternatives.items()})
            for token in completion.tokens
        ]
    counts = Counter(map(hidden, terms(completion.text) or [completion.text]))
    chances = {word: math.log(count / counts.total()) for word, count in counts.items()}
    return [Place(chosen="", alternatives=chances | {"": math.log(_UNSAID / counts.total())})]


def divergence(one: Output, other: Output) -> float:
    """The mean KL divergence, both ways, over the places up to the first at which they choose differently."""
    values = []
    for first, second in zip(one, other, strict=False):
        values.append(symmetric_kl(first["alternatives"], second["alternatives"]))
        if first["chosen"] != second["chosen"]:
            break
    return float(np.mean(values))


def symmetric_kl(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    """A token that only one lists gets the other's least chance, the most that it can have. So this errs low."""
    tokens = sorted({*one, *other})
    logs = np.array([[each.get(token, min(each.values())) for token in tokens] for each in (one, other)])
    logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
    return float((np.exp(logs[0]) - np.exp(logs[1])) @ (logs[0] - logs[1]) / 2)

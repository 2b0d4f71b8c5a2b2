"""Fits the verifier's claim reader on sentences drawn from the patterns in identity_cases/clauses_*.txt.

python -m benchmarks.fit_claims
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memory_platform.config import cache_folder
from memory_platform.faculties.identity import claims
from memory_platform.faculties.identity.clauses import clauses
from memory_platform.models.embedder import local_embedder

CASES = Path(__file__).parent / "identity_cases"
DRAWS = 24
# Real claims come with words before and after them.
PADDED = 0.4
PADDING = {
    "en": (
        "(Well/Oh/Of course/Honestly/By the way/Right/Ah yes/In that case/No doubt about it/Funnily enough), ",
        "(, so {do}/, and {thing} is worth a look/, which helps/ as it happens/ after all/, believe it or not)",
    ),
    "zh": (
        "(嗯/哦/当然/说实话/对了/是这样/那好/别急/说起来/哈哈)，",
        "(，所以{do}吧/，{thing}值得看看/，这就好办了/呀/，错不了/，{do}就行)",
    ),
}
STEPS = 250
# Hiding words at random makes the fit lean on the frame and the meaning, which carry over to unseen wording.
DROPPED = 0.4
MEANING_SCALE = 3
PENALTY = 1e-4


def sentences(path: Path) -> Iterator[tuple[str, int]]:
    lists: dict[str, list[str]] = {}
    label = None
    for line in path.read_text().splitlines()[1:]:
        if line.startswith("["):
            label = claims.CLAIMS.index(line.strip("[]"))
        elif label is None:
            name, listed = line.split(" ", 1)
            lists[name.strip("{}")] = listed.split(", ")
        else:
            chance = random.Random(line)
            for _ in range(DRAWS * (4 if re.search(r"\{(?:deed|did|help)\}", line) else 1)):
                sentence = drawn(line, lists, chance)
                if claims.CLAIMS[label] != "filler" and chance.random() < PADDED:
                    lead, tail = (drawn(part, lists, chance) for part in PADDING[path.stem[-2:]])
                    sentence = chance.choice(
                        [
                            lead + re.sub(r"^(?!I\b)\w", lambda first: first[0].lower(), sentence),
                            sentence.rstrip(".!。！") + tail,
                        ]
                    )
                parts = [clause.text for clause in clauses(sentence)]
                # Which part of a longer sentence makes the claim is unknown, so only plain ones are cut up.
                yield from ((part, label) for part in (parts if label == 0 else [", ".join(parts)]))


def drawn(pattern: str, lists: dict[str, list[str]], chance: random.Random) -> str:
    text = re.sub(r"\(([^()]*)\)", lambda found: chance.choice(found[1].split("/")), pattern)
    text = re.sub(r"\{(\w+)\}", lambda found: chance.choice(lists[found[1]]), text)
    return text[0].upper() + text[1:]


def embedded(texts: list[str]) -> np.ndarray:
    path = cache_folder() / "claim-vectors.npz"
    known = dict(zip(*np.load(path).values(), strict=True)) if path.exists() else {}
    new = [text for text in texts if text not in known]
    known.update(zip(new, local_embedder().embed(new), strict=True))
    np.savez(path, np.array(list(known)), np.array(list(known.values())))
    return np.array([known[text] for text in texts])


def fit(texts: list[str], labels: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Softmax regression, by Adam."""
    found = [claims.buckets(text) for text in texts]
    sizes = np.array([len(each) for each in found])
    rows, (used, columns) = (
        np.repeat(np.arange(len(texts)), sizes),
        np.unique(np.concatenate(found), return_inverse=True),
    )
    scales = np.array([claims.word_scale(size) for size in sizes], np.float32)[rows] / (1 - DROPPED)
    wanted, chance = np.eye(len(claims.CLAIMS))[labels], np.random.default_rng(0)
    weights = np.zeros((len(used) + vectors.shape[1], len(claims.CLAIMS)))
    speed, spread = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, STEPS + 1):
        kept = chance.random(len(rows)) > DROPPED
        row, column, scale = rows[kept], columns[kept], scales[kept]
        by_words = np.stack([np.bincount(row, each[column] * scale, len(texts)) for each in weights.T], axis=1)
        errors = (claims.softmax(by_words + vectors @ weights[len(used) :]) - wanted) / len(texts)
        to_words = np.stack([np.bincount(column, each[row] * scale, len(used)) for each in errors.T], axis=1)
        slope = np.vstack([to_words, vectors.T @ errors]) + PENALTY * weights
        speed, spread = 0.9 * speed + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        weights -= 0.1 * (1 - step / STEPS) * speed / (np.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    table = np.zeros((claims.BUCKETS, len(claims.CLAIMS)), np.float16)
    table[used] = weights[: len(used)]
    return table, weights[len(used) :]


def main() -> None:
    labelled = dict(each for path in sorted(CASES.glob("clauses_*.txt")) for each in sentences(path))
    texts, labels = list(labelled), np.array(list(labelled.values()))
    words, meaning = fit(texts, labels, MEANING_SCALE * embedded(texts).astype(float))
    words_alone, _ = fit(texts, labels, np.zeros((len(texts), 0)))
    target = Path(claims.__file__).with_name(claims.WEIGHTS_FILE)
    np.savez_compressed(target, words=words, words_alone=words_alone, meaning=(MEANING_SCALE * meaning).astype("f2"))
    print(f"Fitted on {len(texts):,} clauses: {target.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()

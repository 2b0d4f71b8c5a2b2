"""Fits the ridge regression from a sentence's vector to how much it has at stake, and writes its weights.

It also keeps the main directions of these sentences, which are on all subjects, and so show manner and not subject.

python -m benchmarks.fit_stakes
"""

from pathlib import Path

import numpy as np

from memory_platform.faculties import thoughts
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder

CASES = Path(__file__).parent / "attention_cases"
_RIDGE = 0.5
_MANNERS = 3


def main() -> None:
    rows = [line.split(" ", 1) for line in (CASES / "stakes.txt").read_text("utf-8").splitlines()[1:]]
    labels = np.array([float(label) for label, _ in rows])
    vectors = local_embedder(BUILT_IN_MODEL).embed([text for _, text in rows])
    centre = vectors.mean(axis=0)
    inverse = np.linalg.inv((vectors - centre) @ (vectors - centre).T + _RIDGE * np.eye(len(rows)))
    duals = inverse @ (labels - labels.mean())
    weights = (vectors - centre).T @ duals
    left_out = labels - duals / np.diag(inverse)
    print(f"{len(rows)} sentences; r = {np.corrcoef(left_out, labels)[0, 1]:.2f} with each left out in turn")
    target = Path(thoughts.__file__).with_name("stakes_weights.npz")
    manners = np.linalg.svd(vectors, full_matrices=False)[2][:_MANNERS]
    np.savez(target, stakes=np.append(weights, labels.mean() - centre @ weights).astype(np.float32), manners=manners)


if __name__ == "__main__":
    main()

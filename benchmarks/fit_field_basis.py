"""Makes the basis of a 64-dimensional field: the built-in embedder's mean and principal components.

    python -m benchmarks.fit_field_basis emobank.csv

It uses the sentences of EmoBank's train split, and none of their ratings. Logged fields are in this basis, so a new
one needs a new DYNAMICS_VERSION.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from memory_platform.faculties.engine import field
from memory_platform.memory.built_in_vectors import embed_passages


def fit(vectors: np.ndarray) -> None:
    mean = vectors.mean(axis=0)
    _, strengths, components = np.linalg.svd(vectors - mean, full_matrices=False)
    components = components[: field.COMPONENTS]
    # A component's sign is arbitrary, and differs between libraries.
    components *= np.sign(np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1))
    np.save(Path(field.__file__).with_name(field.BASIS_FILE), np.vstack([mean, components]).astype("<f2"))
    kept = (strengths[: field.COMPONENTS] ** 2).sum() / (strengths**2).sum()
    print(f"{field.COMPONENTS} components keep {kept:.0%} of the variance of {len(vectors):,} passages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    with parser.parse_args().file.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file) if row["split"] == "train"]
    fit(np.concatenate(embed_passages(texts)).astype(np.float64))


if __name__ == "__main__":
    main()

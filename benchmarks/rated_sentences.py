"""Sentences with ratings of valence and arousal, and their built-in vectors."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memory_platform.config import cache_folder
from memory_platform.faculties.emotion.appraisal import meaning_of
from memory_platform.memory.built_in_vectors import embed_passages

_CVAT_COLUMNS = 7


@dataclass(frozen=True)
class Rated:
    texts: list[str]
    # Valence and arousal, on the source's own scale.
    ratings: np.ndarray
    vectors: np.ndarray


def emobank(path: Path, split: str) -> Rated:
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    return _embedded([row["text"] for row in rows], [(row["V"], row["A"]) for row in rows])


def model_labelled_chinese() -> Rated:
    lines = (Path(__file__).parent / "appraisal_cases" / "chinese.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" ", 2) for line in lines if not line.startswith("#")]
    return _embedded([row[2] for row in rows], [row[:2] for row in rows])


def chinese_emobank(path: Path) -> Rated:
    """CVAT, which is only for scoring. A few of its rows lack columns or have damaged bytes, and are left out."""
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8", errors="replace").splitlines()[1:]]
    whole = [row for row in rows if len(row) == _CVAT_COLUMNS]
    return _embedded([row[1] for row in whole], [row[2:4] for row in whole])


def correlations(estimates: np.ndarray, ratings: np.ndarray) -> str:
    return "valence r {:.3f}, arousal r {:.3f}".format(
        *(np.corrcoef(estimates[:, axis], ratings[:, axis])[0, 1] for axis in (0, 1))
    )


def _embedded(texts: list[str], ratings: list) -> Rated:
    """The vectors are kept in the user's cache for the next run."""
    path = cache_folder() / f"rated-{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        np.save(path, meaning_of(embed_passages(texts)))
    return Rated(texts, np.array(ratings, np.float32), np.load(path))

"""Fits the appraisal's weights on EmoBank's train split, and scores them on its dev split beside a plain ridge head.

usage: python -m benchmarks.fit_appraisal EMOBANK_CSV [--cvat CVAT_TSV] [--write]

With --write, it replaces the weights in the package. Each blend is fitted on leave-one-out estimates.
"""

import argparse
import json
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from benchmarks.rated_sentences import Rated, chinese_emobank, correlations, emobank, model_labelled_chinese
from memory_platform.faculties.emotion import appraisal
from memory_platform.faculties.emotion.appraisal import SHARPNESS, STYLE_SHARE, Weights, appraise
from memory_platform.faculties.emotion.dynamics import PLAIN_AROUSAL
from memory_platform.models.embedder import BUILT_IN_MODEL
from memory_platform.models.hub import download

FEWEST_SENTENCES_FOR_A_WORD = 4
# A regression shrinks towards the mean, and raters keep near the middle too. These stretch its output over the ranges.
VALENCE_GAIN, AROUSAL_GAIN = 1.15, 0.75
# This share of EmoBank counts as calmer than a plain statement.
CALMER_THAN_PLAIN = 0.3
BLEND_FREEDOM = 30
# Sums over thousands of these cancel, so they keep their precision.
FULL_PRECISION = ("centre_weights", "centre_styles", "mean_style", "blend", "centre_scales", "chinese_weights")


def kernel_ridge(kernel: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each row's estimate as if it had been left out."""
    kernel[np.diag_indices_from(kernel)] += penalty
    inverse = np.linalg.inv(kernel)
    weights = inverse @ targets
    return weights, targets - weights / np.diag(inverse)[:, None]


def ridge(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    inverse = np.linalg.inv(inputs.T @ inputs + penalty * np.eye(inputs.shape[1], dtype=np.float32))
    weights = inverse @ (inputs.T @ targets)
    leverage = ((inputs @ inverse) * inputs).sum(axis=1, keepdims=True)
    return weights, targets - (targets - inputs @ weights) / (1 - leverage)


def word_table(texts: list[str]) -> tuple[list[str], np.ndarray]:
    words = [appraisal.words_of(text) for text in texts]
    counts = Counter(word for each in words for word in each)
    vocabulary = sorted(word for word, count in counts.items() if count >= FEWEST_SENTENCES_FOR_A_WORD)
    places = appraisal.places_of(vocabulary)
    table = np.zeros((len(texts), len(vocabulary)), np.float32)
    for row, each in zip(table, words, strict=True):
        row[[places[word] for word in each if word in places]] = appraisal.word_weight(len(each))
    return vocabulary, table


def embedder_pieces() -> tuple[list[str], np.ndarray]:
    """The embedder's ASCII word pieces, and their input vectors."""
    vocabulary = json.loads(download(BUILT_IN_MODEL, "tokenizer.json").read_bytes())["model"]["vocab"]
    with safe_open(download(BUILT_IN_MODEL, "model.safetensors"), framework="numpy") as tensors:
        vectors = tensors.get_tensor("embeddings.word_embeddings.weight")
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1).mean()
    kept = [place for place, (piece, _) in enumerate(vocabulary) if piece.lstrip(appraisal.WORD_START).isascii()]
    return [vocabulary[place][0] for place in kept], vectors[kept]


def fit_english(train: Rated) -> Weights:
    valence, arousal = (train.ratings - (3, train.ratings[:, 1].mean())).astype(np.float32).T
    targets = np.column_stack([valence, arousal, abs(valence) - abs(valence).mean()])
    style = appraisal.style_of(train.texts)
    mean_style = style.mean(axis=0)
    style -= mean_style

    scales = abs(train.vectors).max(axis=1) / 127
    centres = np.rint(train.vectors / scales[:, None]).astype(np.int8)
    rounded, alike = centres * scales[:, None], style @ style.T
    kernel = appraisal.rbf(rounded, rounded, SHARPNESS) * (1 + STYLE_SHARE * alike) + alike
    centre_weights, by_meaning = kernel_ridge(kernel, targets, 1)

    vocabulary, table = word_table(train.texts)
    word_weights, by_words = ridge(np.hstack([table, style]), targets, 1)

    pieces, piece_vectors = embedder_pieces()
    places = appraisal.places_of(pieces)
    cuts = [appraisal.pieces_of(text, places) for text in train.texts]
    sums = np.array([appraisal.piece_weight(len(cut)) * piece_vectors[cut].sum(axis=0) for cut in cuts])
    piece_head, by_pieces = ridge(np.hstack([sums, style]), targets, 1)

    blend, estimates = ridge(appraisal.blend_parts(by_meaning, by_words, by_pieces, style), targets[:, :2], 0.3)
    print(f"train, leave-one-out:       {correlations(estimates, train.ratings)}")
    blend *= (VALENCE_GAIN, AROUSAL_GAIN)
    blend[-1, 1] += PLAIN_AROUSAL - AROUSAL_GAIN * np.quantile(estimates[:, 1], CALMER_THAN_PLAIN)
    piece_head, piece_styles = np.split(piece_head, [piece_vectors.shape[1]])
    return Weights(
        *(centres, scales, style, centre_weights, mean_style),
        *(np.array(vocabulary), *np.split(word_weights, [len(vocabulary)])),
        *(np.array(pieces), piece_vectors @ piece_head, piece_styles),
        blend,
        *[np.empty(0)] * 3,
    )


def fit_chinese(weights: Weights, chinese: Rated) -> Weights:
    """A blend of the estimates from meaning, and a kernel regression on what that leaves."""
    targets = (chinese.ratings - (5, 3)) * (0.22, 0.1) + (0, PLAIN_AROUSAL)
    parts = weights.chinese_parts(weights.kernel(chinese.vectors))
    # One kernel holds both, so that the leave-one-out figure covers both.
    kernel = appraisal.rbf(chinese.vectors, chinese.vectors, SHARPNESS) + BLEND_FREEDOM * parts @ parts.T
    centre_weights, left_out = kernel_ridge(kernel.astype(float), targets, 1.5)
    # EmoBank's valence carries over better than so few sentences could teach it, so that is only scaled.
    blend = BLEND_FREEDOM * parts.T @ centre_weights
    blend[:, 0], centre_weights[:, 0] = np.eye(len(blend))[0] * VALENCE_GAIN, 0
    left_out[:, 0] = parts[:, 0]
    print(f"Chinese, leave-one-out:     {correlations(left_out, targets)} (model-labelled)")
    return replace(weights, chinese_centres=chinese.vectors, chinese_weights=centre_weights, chinese_blend=blend)


def write(weights: Weights) -> None:
    arrays = {each.name: getattr(weights, each.name) for each in fields(weights)}
    for name, array in arrays.items():
        if array.dtype.kind == "f":
            arrays[name] = array.astype(np.float32 if name in FULL_PRECISION else np.float16)
    np.savez_compressed(Path(appraisal.__file__).with_name("appraisal_weights.npz"), **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emobank", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--cvat", type=Path, help="score the Chinese appraisal against these ratings too")
    options = parser.parse_args()
    train, dev, chinese = emobank(options.emobank, "train"), emobank(options.emobank, "dev"), model_labelled_chinese()
    weights = fit_chinese(fit_english(train), chinese)
    if options.write:
        write(weights)

    centre = train.vectors.mean(axis=0)
    head, _ = ridge(train.vectors - centre, train.ratings - train.ratings.mean(axis=0), 1)
    print(f"Chinese, plain ridge head:  {correlations(chinese.vectors @ head, chinese.ratings)} (model-labelled)")
    print(f"dev, plain ridge head:      {correlations(dev.vectors @ head, dev.ratings)}")
    for name, each in (("just fitted", weights), ("in the package", None)):
        estimates = np.array([(e.valence, e.arousal) for e in appraise(dev.texts, dev.vectors[:, None], each)])
        print(f"dev, {name + ':':<22} {correlations(estimates, dev.ratings)}")
    for name, values in zip(("valence", "arousal"), estimates.T, strict=True):
        print(f"{name}: sd {values.std():.2f}; percentiles 1, 50, 99: {np.percentile(values, [1, 50, 99]).round(2)}")
    if options.cvat:
        cvat = chinese_emobank(options.cvat)
        estimates = np.array([(e.valence, e.arousal) for e in appraise(cvat.texts, cvat.vectors[:, None], weights)])
        print(f"CVAT, {len(cvat.texts):,} texts:          {correlations(estimates, cvat.ratings)}")


if __name__ == "__main__":
    main()

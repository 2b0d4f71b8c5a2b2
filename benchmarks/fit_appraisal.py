"""Fits the appraisal's weights on EmoBank's train split, and scores them on its dev split beside a plain ridge head.

usage: python -m benchmarks.fit_appraisal EMOBANK_CSV [--write]

With --write, it replaces the weights in the package. Each blend is fitted on leave-one-out estimates.
"""

import argparse
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from benchmarks.rated_sentences import Rated, correlations, emobank, model_labelled_chinese
from memory_platform.emotion import appraisal, features
from memory_platform.emotion.appraisal import SHARPNESS, STYLE_SHARE, Weights, appraise
from memory_platform.emotion.openness import PLAIN_AROUSAL

DIMENSIONS = 192
FEWEST_SENTENCES_FOR_A_WORD = 4
# A regression shrinks towards the mean, and raters keep near the middle too. These stretch its output over the ranges.
VALENCE_GAIN, AROUSAL_GAIN = 1.25, 1.1
# This share of EmoBank counts as calmer than a plain statement.
CALMER_THAN_PLAIN = 0.3
# Sums over thousands of these cancel, so they keep their precision.
FULL_PRECISION = ("centre_weights", "centre_styles", "mean_style", "blend", "centre_scales")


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
    words = [features.words(text) for text in texts]
    counts = Counter(word for each in words for word in each)
    vocabulary = sorted(word for word, count in counts.items() if count >= FEWEST_SENTENCES_FOR_A_WORD)
    places = {word: place for place, word in enumerate(vocabulary)}
    table = np.zeros((len(texts), len(vocabulary)), np.float32)
    for row, each in zip(table, words, strict=True):
        row[[places[word] for word in each if word in places]] = features.word_weight(len(each))
    return vocabulary, table


def fit_english(train: Rated) -> Weights:
    valence, arousal = (train.ratings - (3, train.ratings[:, 1].mean())).astype(np.float32).T
    targets = np.column_stack([valence, arousal, abs(valence) - abs(valence).mean()])
    style = features.style(train.texts)
    mean_style = style.mean(axis=0)
    style -= mean_style

    basis = np.linalg.eigh(train.vectors.T @ train.vectors)[1][:, -DIMENSIONS:].astype(np.float16).astype(np.float32)
    reduced = appraisal.along(train.vectors, basis)
    scales = abs(reduced).max(axis=1) / 127
    centres = np.rint(reduced / scales[:, None]).astype(np.int8)
    reduced, alike = centres * scales[:, None], style @ style.T
    kernel = features.rbf(reduced, reduced, SHARPNESS) * (1 + STYLE_SHARE * alike) + alike
    centre_weights, by_meaning = kernel_ridge(kernel, targets, 1)

    vocabulary, table = word_table(train.texts)
    word_weights, by_words = ridge(np.hstack([table, style]), targets, 1)

    blend, estimates = ridge(appraisal.blend_parts(by_meaning, by_words, style), targets[:, :2], 0.3)
    print(f"train, leave-one-out:       {correlations(estimates, train.ratings)}")
    blend *= (VALENCE_GAIN, AROUSAL_GAIN)
    blend[-1, 1] += PLAIN_AROUSAL - AROUSAL_GAIN * np.quantile(estimates[:, 1], CALMER_THAN_PLAIN)
    words, styles = np.split(word_weights, [len(vocabulary)])
    unfitted = [np.empty(0)] * 3
    return Weights(
        basis, centres, scales, style, centre_weights, mean_style, np.array(vocabulary), words, styles, blend, *unfitted
    )


def fit_chinese(weights: Weights, chinese: Rated) -> Weights:
    """A new blend of the English estimates, and a kernel regression on what that leaves."""
    targets = (chinese.ratings - (5, 3)) * (0.22, 0.1) + (0, PLAIN_AROUSAL)
    estimates = weights.parts(chinese.texts, chinese.vectors) @ weights.blend
    parts = appraisal.chinese_parts(estimates)
    # One kernel holds both, so that the leave-one-out figure covers both.
    kernel = features.rbf(chinese.vectors, chinese.vectors, SHARPNESS) + 30 * parts @ parts.T
    centre_weights, left_out = kernel_ridge(kernel.astype(float), targets, 1.5)
    print(f"Chinese, before correction: {correlations(estimates, targets)} (model-labelled)")
    print(f"Chinese, leave-one-out:     {correlations(left_out, targets)} (model-labelled)")
    blend = 30 * parts.T @ centre_weights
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
        print(
            f"{name}: sd {values.std():.2f}; 1st, 50th and 99th percentiles {np.percentile(values, [1, 50, 99]).round(2)}"
        )


if __name__ == "__main__":
    main()

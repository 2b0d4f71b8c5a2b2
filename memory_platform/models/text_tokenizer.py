"""A model's tokenizer, quick to start.

Compiling a Unigram vocabulary of 250,000 pieces takes a second, which would be half of a one-off command. Only
pieces that occur in a text can be its tokens, so the first few short texts get a vocabulary of just those.
"""

import json
import re
import shutil
import threading
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import CompiledTokenizer, Tokenizer, Truncation

Input = str | tuple[str, str]

# Far more than any model's window holds. It spares the tokenizer a megabyte that would be cut anyway.
_MAX_CHARS = 8_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_NARROW_USES = 4
_NARROW_CHARS = 600
# <s>, <pad>, </s> and <unk>, which the rest of the tokenizer refers to by number.
_SPECIAL_PIECES = 4


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


def write_tokenizer(source: Path, folder: Path) -> None:
    shutil.copyfile(source, folder / "tokenizer.json")
    spec = json.loads(source.read_bytes())
    is_sentencepiece = (
        spec["model"].get("type") == "Unigram" and (spec["normalizer"] or {}).get("type") == "Precompiled"
    )
    if is_sentencepiece and spec["model"]["unk_id"] < _SPECIAL_PIECES and not spec["model"].get("byte_fallback"):
        pieces, scores = zip(*spec["model"].pop("vocab"), strict=True)
        spec["added_tokens"] = [token for token in spec["added_tokens"] if token["id"] < _SPECIAL_PIECES]
        (folder / "pieces.json").write_text(json.dumps({"spec": spec, "pieces": pieces, "scores": scores}))


class TextTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._folder = folder
        self._truncation = Truncation(max_length=max_tokens)
        self._narrow_uses_left = _NARROW_USES if (folder / "pieces.json").exists() else 0
        self._vocabulary: dict[str, Any] = {}
        self._whole: CompiledTokenizer | None = None
        self._choosing = threading.Lock()

    def encode(self, inputs: Sequence[Input]) -> list[Tokens]:
        """A special token's name in a text is read as plain text."""
        parts = [[_clean(part) for part in ([each] if isinstance(each, str) else each)] for each in inputs]
        with self._choosing:
            tokenizer, ids = self._tokenizer_for(" ".join(text for each in parts for text in each))
        encodings = (
            tokenizer.encode(
                each if len(each) > 1 else each[0],
                encode_special_tokens=True,
                padding=None,
                truncation=self._truncation,
            )
            for each in parts
        )
        return [Tokens([ids[id] for id in each.ids] if ids else each.ids, each.type_ids) for each in encodings]

    def _tokenizer_for(self, text: str) -> tuple[CompiledTokenizer, list[int] | None]:
        """A tokenizer, and if its vocabulary is narrowed, the model's id for each of its own."""
        if self._narrow_uses_left and len(text) <= _NARROW_CHARS and _normalises_as_nfkc(text):
            self._narrow_uses_left -= 1
            self._vocabulary = self._vocabulary or json.loads((self._folder / "pieces.json").read_bytes())
            return _narrowed(text + unicodedata.normalize("NFKC", text), **self._vocabulary)
        self._narrow_uses_left, self._vocabulary = 0, {}
        self._whole = self._whole or Tokenizer.from_file(str(self._folder / "tokenizer.json")).compile()
        return self._whole, None


def _narrowed(
    text: str, spec: dict[str, Any], pieces: list[str], scores: list[float]
) -> tuple[CompiledTokenizer, list[int]]:
    # The lowest score sets the price of an unknown character.
    ids = {*range(_SPECIAL_PIECES), scores.index(min(scores))}
    ordered = sorted(ids.union(id for id, piece in enumerate(pieces) if piece.lstrip("▁") in text))
    model = spec["model"] | {"vocab": [(pieces[id], scores[id]) for id in ordered]}
    return Tokenizer.from_str(json.dumps(spec | {"model": model})).compile(), ordered


def _normalises_as_nfkc(text: str) -> bool:
    """SentencePiece has rules of its own for control characters and combining marks."""
    return all(character == "\n" or unicodedata.category(character)[0] not in "CM" for character in text)


def _clean(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text[:_MAX_CHARS])

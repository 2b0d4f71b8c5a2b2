"""A model's tokenizer.

XLM-R's and mDeBERTa's 250,000 pieces take 350 MB in the tokenizers library and 60 MB in SentencePiece, so they run on
that.
"""

import base64
import json
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sentencepiece import SentencePieceProcessor
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

Input = str | tuple[str, str]

# Far more than any model's window holds. It spares the tokenizer a megabyte that would be cut anyway.
_MAX_CHARS = 8_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_XLM_R_FIRST_PIECES = ["<s>", "<pad>", "</s>", "<unk>"]
_DEBERTA_FIRST_PIECES = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
_END, _UNKNOWN = 2, 3
_PIECES_FILE, _GENERAL_FILE = "sentencepiece.model", "tokenizer.json"


class Tokenized(NamedTuple):
    ids: list[int]
    types: list[int]


def write_tokenizer(source: Path, folder: Path) -> None:
    spec = json.loads(source.read_bytes())
    if _fits_sentencepiece(spec):
        (folder / _PIECES_FILE).write_bytes(_as_sentencepiece(spec))
    else:
        shutil.copyfile(source, folder / _GENERAL_FILE)


class TextTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._encode: Callable[[list[str]], Tokenized]
        if (folder / _PIECES_FILE).exists():
            pieces = SentencePieceProcessor(model_proto=(folder / _PIECES_FILE).read_bytes())
            self._encode = partial(_by_sentencepiece, pieces, max_tokens)
        else:
            self._encode = partial(_by_spec, Tokenizer.from_file(str(folder / _GENERAL_FILE)).compile(), max_tokens)

    def encode(self, inputs: Sequence[Input]) -> list[Tokenized]:
        """A special token's name in a text is read as plain text."""
        return [self._encode(list(map(_clean, [each] if isinstance(each, str) else each))) for each in inputs]


def _by_sentencepiece(pieces: SentencePieceProcessor, max_tokens: int, texts: list[str]) -> Tokenized:
    first, *others = map(pieces.encode, texts)
    start, between = (1, [_END]) if pieces.id_to_piece(0) == _DEBERTA_FIRST_PIECES[0] else (0, [_END, _END])
    if others:
        # The longer text is cut first.
        room = max_tokens - 2 - len(between)
        first = first[: max(room // 2, room - len(others[0]))]
        ids = [start, *first, *between, *others[0][: room - len(first)], _END]
    else:
        ids = [start, *first[: max_tokens - 2], _END]
    return Tokenized(ids, [0] * len(ids))


def _by_spec(tokenizer: CompiledTokenizer, max_tokens: int, texts: list[str]) -> Tokenized:
    encoding = tokenizer.encode(
        texts if len(texts) > 1 else texts[0],
        encode_special_tokens=True,
        padding=None,
        truncation=Truncation(max_length=max_tokens),
    )
    return Tokenized(encoding.ids, encoding.type_ids)


def _fits_sentencepiece(spec: dict[str, Any]) -> bool:
    model = spec["model"]
    return (
        model.get("type") == "Unigram"
        and _character_map(spec) is not None
        and [piece for piece, _ in model["vocab"][: _UNKNOWN + 1]] in (_XLM_R_FIRST_PIECES, _DEBERTA_FIRST_PIECES)
        and not model.get("byte_fallback")
        and all(token["special"] for token in spec["added_tokens"])
    )


def _character_map(spec: dict[str, Any]) -> str | None:
    """mDeBERTa's lies between two steps that trim spaces, which SentencePiece does by itself."""
    normalizer = spec["normalizer"] or {}
    steps = normalizer.get("normalizers", [normalizer])
    if [step.get("type") for step in steps] not in (["Precompiled"], ["Strip", "Precompiled", "Replace"]):
        return None
    return str(steps[len(steps) // 2]["precompiled_charsmap"])


def _as_sentencepiece(spec: dict[str, Any]) -> bytes:
    """With the checkpoint's own ids, which are not those of the SentencePiece file that it may come with."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    model, kind = ModelProto(), ModelProto.SentencePiece
    kinds = {token["id"]: kind.CONTROL for token in spec["added_tokens"]} | {_UNKNOWN: kind.UNKNOWN}
    for id, (piece, score) in enumerate(spec["model"]["vocab"]):
        model.pieces.add(piece=piece, score=score, type=kinds.get(id, kind.NORMAL))
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(_character_map(spec) or "")
    return bytes(model.SerializeToString())


def _clean(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text[:_MAX_CHARS])

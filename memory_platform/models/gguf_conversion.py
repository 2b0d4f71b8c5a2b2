"""Converts a SmolLM2 checkpoint from safetensors to the GGUF file that llama.cpp loads."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Importing it teaches numpy bfloat16, the type of the checkpoints.
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from memory_platform.errors import ModelError
from memory_platform.models.hub import download

_QUANTISATION = gguf.GGMLQuantizationType.Q8_0
_USE_GGUF = 'Set llm_model to a .gguf file instead: a path, or "owner/repository/file.gguf" on Hugging Face.'


def convert_to_gguf(repo: str, target: Path) -> None:
    """`repo` is a hub name or a folder. `target` appears whole or not at all; the caller keeps other writers out."""
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    try:
        shape = _read_json(repo, "config.json")
        _add_shape(writer, repo, shape)
        _add_tokenizer(writer, repo, shape)
        _add_weights(writer, download(repo, "model.safetensors"), shape)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(target)
    except OSError as error:
        raise ModelError(f"Cannot convert {repo}: {error}. Check the free space in {target.parent}.") from error
    except (LookupError, TypeError, ValueError, SafetensorError, gguf.QuantError) as error:
        raise ModelError(f"Cannot convert {repo}: its files are not as expected ({error!r}). {_USE_GGUF}") from error
    finally:
        writer.close()
        partial.unlink(missing_ok=True)


def _read_json(repo: str, filename: str) -> dict[str, Any]:
    return dict(json.loads(download(repo, filename).read_bytes()))


def _add_shape(writer: gguf.GGUFWriter, repo: str, shape: dict[str, Any]) -> None:
    if shape.get("model_type") != "llama" or shape.get("rope_scaling"):
        raise ModelError(f"Cannot convert {repo}: only models built like SmolLM2 can be converted. {_USE_GGUF}")
    writer.add_name(Path(repo).name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    writer.add_rope_freq_base(shape["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, repo: str, shape: dict[str, Any]) -> None:
    tokenizer = _read_json(repo, "tokenizer.json")
    # llama.cpp picks its word splitting by name, and the wrong name garbles prompts without any error.
    steps = (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])
    if [step["type"] for step in steps] != ["Digits", "ByteLevel"]:
        raise ModelError(f"Cannot convert {repo}: its tokenizer is not of SmolLM2's kind. {_USE_GGUF}")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(shape["bos_token_id"])
    writer.add_eos_token_id(shape["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := _read_json(repo, "tokenizer_config.json").get("chat_template"):
        writer.add_chat_template(template)


def _add_weights(writer: gguf.GGUFWriter, checkpoint: Path, shape: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    rotary_heads = {"q_proj": shape["num_attention_heads"], "k_proj": shape["num_key_value_heads"]}
    with safe_open(checkpoint, framework="numpy") as tensors:
        for source_name in tensors.keys():  # noqa: SIM118  It is not a dict, and cannot be iterated.
            name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise ValueError(f"unknown tensor {source_name}")
            weights = tensors.get_tensor(source_name).astype(np.float32)
            if heads := rotary_heads.get(source_name.split(".")[-2]):
                weights = _interleave_halves(weights, heads)
            if weights.ndim == 1:
                writer.add_tensor(name, weights)
            else:
                writer.add_tensor(name, gguf.quantize(weights, _QUANTISATION), raw_dtype=_QUANTISATION)


def _interleave_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head against each other; llama.cpp rotates neighbouring rows."""
    order = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1).ravel()
    return weights[order]

"""Turns a BERT or XLM-R checkpoint into an int8 ONNX graph, so that neither torch nor an exporter is needed.

The graph takes one text, as `ids` and `types` of shape [1, tokens]. An embedding checkpoint gives each token's
state, and a checkpoint with a classifier gives the text's logits.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

FUSED = "com.microsoft"


def first_position(architecture: Mapping[str, Any]) -> int:
    """RoBERTa models number their tokens from just after the padding token's id."""
    return 0 if architecture["model_type"] == "bert" else int(architecture["pad_token_id"]) + 1


class Graph(ABC):
    """`architecture` is the model's config.json."""

    def __init__(self, tensors: Any, architecture: Mapping[str, Any]) -> None:
        self._tensors = tensors
        self._architecture = architecture
        names = tensors.keys()
        self._stored_as = {re.sub(r"^(bert|roberta|deberta|model)\.", "", name): name for name in names}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    @classmethod
    def write(cls, checkpoint: Path, architecture: Mapping[str, Any], target: Path) -> None:
        """The weights go in a file beside `target`, which is memory-mapped."""
        with safe_open(checkpoint, framework="np") as tensors:
            graph = cls(tensors, architecture)
            model = graph._model(graph.output())
        onnx.save_model(model, target, save_as_external_data=True, location=f"{target.name}.weights")

    @abstractmethod
    def output(self) -> str:
        """Adds the model's nodes, and names the last one's result."""

    def _model(self, output: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "tokens"]) for name in ("ids", "types")]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _words(self, table_name: str) -> str:
        table, scales = int8_rows(self._tensor(table_name))
        words = self._node("Cast", self._node("Gather", table, "ids"), to=TensorProto.FLOAT)
        return self._node("Mul", words, self._node("Gather", scales, "ids"))

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._stored_as[name]), dtype=np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name


class BertGraph(Graph):
    def output(self) -> str:
        states = self._embeddings()
        for layer in range(self._architecture["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        return self._classifier(states)

    def _embeddings(self) -> str:
        words = self._words("embeddings.word_embeddings.weight")
        types = self._node("Gather", self._tensor("embeddings.token_type_embeddings.weight"), "types")
        positions = self._tensor("embeddings.position_embeddings.weight")[first_position(self._architecture) :]
        used = self._node("Slice", positions, np.array([0]), self._node("Shape", "ids", start=1))
        return self._add_and_normalise(words, self._node("Add", types, used), "embeddings")

    def _layer(self, states: str, name: str) -> str:
        query, key, value = (self._linear(states, f"{name}.attention.self.{x}") for x in ("query", "key", "value"))
        heads = self._architecture["num_attention_heads"]
        mixed = self._node("MultiHeadAttention", query, key, value, domain=FUSED, num_heads=heads)
        return self._after_attention(mixed, states, name)

    def _after_attention(self, mixed: str, states: str, name: str) -> str:
        mixed = self._linear(mixed, f"{name}.attention.output.dense")
        states = self._add_and_normalise(mixed, states, f"{name}.attention.output")
        wide = self._node("Gelu", self._linear(states, f"{name}.intermediate.dense"), domain=FUSED)
        return self._add_and_normalise(self._linear(wide, f"{name}.output.dense"), states, f"{name}.output")

    def _classifier(self, states: str) -> str:
        for hidden, last in (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj")):
            if f"{last}.weight" in self._stored_as:
                first_token = self._node("Gather", states, np.array(0), axis=1)
                return self._exact_linear(self._node("Tanh", self._exact_linear(first_token, hidden)), last)
        return states

    def _linear(self, states: str, name: str) -> str:
        weight, scales = int8_rows(self._tensor(f"{name}.weight"), pairs_fit=True)
        bias = self._tensor(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", states, weight.T, scales.ravel(), "", bias, domain=FUSED)

    def _exact_linear(self, states: str, name: str) -> str:
        return self._node("Gemm", states, self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"), transB=1)

    def _add_and_normalise(self, states: str, residual: str, name: str) -> str:
        gain, bias = self._tensor(f"{name}.LayerNorm.weight"), self._tensor(f"{name}.LayerNorm.bias")
        epsilon = self._architecture["layer_norm_eps"]
        # The fused SkipLayerNormalization is several times slower than these two.
        return self._node("LayerNormalization", self._node("Add", states, residual), gain, bias, epsilon=epsilon)


def int8_rows(matrix: NDArray[np.float32], *, pairs_fit: bool = False) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as int8, and the scale that restores it.

    Without VNNI, x86 adds the products of two neighbouring weights in 16 bits. With `pairs_fit` that cannot overflow,
    so the fast kernel gives the same result on every processor.
    """
    peaks = _peaks(matrix)
    if pairs_fit:
        peaks = np.maximum(peaks, _peaks(np.add.reduceat(matrix, np.arange(0, matrix.shape[1], 2), axis=1)))
    scales = np.maximum(peaks / 127, 1e-12).astype(np.float32)
    scaled = matrix / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def _peaks(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    peaks: NDArray[np.float32] = np.maximum(matrix.max(axis=1, keepdims=True), -matrix.min(axis=1, keepdims=True))
    return peaks

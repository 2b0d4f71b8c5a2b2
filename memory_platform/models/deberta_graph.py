"""Turns a DeBERTa-v3 classifier into an int8 ONNX graph.

It is BERT with no absolute positions. Each attention score gains two terms that depend on the tokens' distance.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory_platform.models.bert_graph import FUSED, BertGraph, int8_rows


class DebertaGraph(BertGraph):
    def _embeddings(self) -> str:
        gain, bias = self._tensor("embeddings.LayerNorm.weight"), self._tensor("embeddings.LayerNorm.bias")
        words = self._words("embeddings.word_embeddings.weight")
        return self._node("LayerNormalization", words, gain, bias, epsilon=self._architecture["layer_norm_eps"])

    def _layer(self, states: str, name: str) -> str:
        query, key, value = (f"{name}.attention.self.{part}_proj" for part in ("query", "key", "value"))
        queries, keys, values = (self._linear(states, each) for each in (query, key, value))
        buckets, transposed, _, _ = self._distances
        from_keys = self._node("Transpose", self._by_distance(keys, query, transposed), perm=[0, 1, 3, 2])
        bias = self._node("Add", self._by_distance(queries, key, buckets), from_keys)
        inputs = queries, keys, values, "", "", bias
        mixed = self._node("MultiHeadAttention", *inputs, domain=FUSED, num_heads=self._heads, scale=self._scale)
        return self._after_attention(mixed, states, name)

    def _classifier(self, states: str) -> str:
        pooled = self._exact_linear(self._node("Gather", states, np.array(0), axis=1), "pooler.dense")
        return self._exact_linear(self._node("Gelu", pooled, domain=FUSED), "classifier")

    def _linear(self, states: str, name: str) -> str:
        """Each token is scaled by itself. A few have huge states, and one scale for all would round the rest away."""
        weight, scales = int8_rows(self._tensor(f"{name}.weight"), pairs_fit=True)
        peaks = self._node("ReduceMax", self._node("Abs", states), axes=[2])
        scaled = self._node("Div", states, peaks)
        product = self._node("DynamicQuantizeMatMul", scaled, weight.T, scales.ravel(), domain=FUSED)
        return self._node("Add", self._node("Mul", product, peaks), self._tensor(f"{name}.bias"))

    def _by_distance(self, states: str, projection: str, buckets: str) -> str:
        """For each pair of tokens, the first one's state times the projected embedding of their distance."""
        table = self._distance_table @ self._tensor(f"{projection}.weight").T + self._tensor(f"{projection}.bias")
        by_head = (table * self._scale).reshape(len(table), self._heads, -1).transpose(1, 2, 0).astype(np.float32)
        _, _, first, end = self._distances
        used = self._node("Slice", by_head, first, end, np.array([2], np.int32))
        split = self._node("Reshape", states, np.array([1, -1, self._heads, by_head.shape[1]]))
        scores = self._node("MatMul", self._node("Transpose", split, perm=[0, 2, 1, 3]), used)
        return self._node("GatherElements", scores, buckets, axis=3)

    @cached_property
    def _distances(self) -> tuple[str, str, str, str]:
        """Each pair's bucket, counted from the first in use; its transpose; and the range that is in use."""
        tokens = self._node("Shape", "ids", start=1)
        table = _buckets(self._architecture["max_position_embeddings"], self._architecture["position_buckets"])
        buckets = self._node("Slice", table, np.array([0, 0]), self._node("Concat", tokens, tokens, axis=0))
        first, last = (
            self._node("Reshape", self._node(op, buckets), np.array([1])) for op in ("ReduceMin", "ReduceMax")
        )
        by_head = self._node("Expand", self._node("Sub", buckets, first), np.array([1, self._heads, 1, 1]))
        transposed = self._node("Transpose", by_head, perm=[0, 1, 3, 2])
        return by_head, transposed, first, self._node("Add", last, np.array([1], np.int32))

    @cached_property
    def _distance_table(self) -> NDArray[np.float32]:
        table = self._tensor("encoder.rel_embeddings.weight")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self._architecture["layer_norm_eps"])
        normal: NDArray[np.float32] = (table - table.mean(axis=1, keepdims=True)) / spread
        return normal * self._tensor("encoder.LayerNorm.weight") + self._tensor("encoder.LayerNorm.bias")

    @property
    def _heads(self) -> int:
        return int(self._architecture["num_attention_heads"])

    @property
    def _scale(self) -> float:
        """A score is the sum of three terms."""
        return 1 / math.sqrt(3 * self._architecture["hidden_size"] / self._heads)


def _buckets(tokens: int, span: int) -> NDArray[np.int32]:
    """Near distances have a bucket each, and far ones share theirs on a logarithmic scale."""
    near = span // 2
    distance = np.arange(tokens)[:, None] - np.arange(tokens)
    size = np.maximum(np.abs(distance), 1)
    far = near + np.ceil(np.log(size / near) / np.log((tokens - 1) / near) * (near - 1))
    buckets = np.where(size <= near, distance, far * np.sign(distance)) + span
    return np.asarray(np.clip(buckets, 0, 2 * span - 1), dtype=np.int32)

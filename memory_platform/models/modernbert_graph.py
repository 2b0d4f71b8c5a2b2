"""Turns a ModernBERT checkpoint into an int8 ONNX graph that gives each token's state."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.models.bert_graph import FUSED, Graph, int8_rows

# The rotary tables and the window's mask are stored for this many tokens. A passage has far fewer.
MAX_TOKENS = 512
_MASKED = -10_000.0
_TINY = np.array(1e-12, np.float32)


class ModernBertGraph(Graph):
    def __init__(self, tensors: Any, architecture: Mapping[str, Any]) -> None:
        super().__init__(tensors, architecture)
        self._tokens = self._node("Shape", "ids", start=1)
        self._rotations = {
            is_global: self._rotation(architecture["global_rope_theta" if is_global else "local_rope_theta"])
            for is_global in (True, False)
        }
        self._window = self._window_mask()

    def output(self) -> str:
        states = self._normalise(self._words("embeddings.tok_embeddings.weight"), "embeddings.norm")
        for layer in range(self._architecture["num_hidden_layers"]):
            name = f"layers.{layer}"
            normal = self._normalise(states, f"{name}.attn_norm") if layer else states
            is_global = layer % self._architecture["global_attn_every_n_layers"] == 0
            states = self._node("Add", states, self._attention(normal, f"{name}.attn", is_global))
            states = self._node("Add", states, self._gated(self._normalise(states, f"{name}.mlp_norm"), f"{name}.mlp"))
        return self._normalise(states, "final_norm")

    def _attention(self, states: str, name: str, is_global: bool) -> str:
        query, key, value = (self._product(states, part) for part in np.split(self._tensor(f"{name}.Wqkv.weight"), 3))
        heads = self._architecture["num_attention_heads"]
        query, key = (
            self._node("RotaryEmbedding", each, np.array([0]), *self._rotations[is_global], domain=FUSED)
            for each in (query, key)
        )
        mask = () if is_global else ("", "", self._window)
        mixed = self._node("MultiHeadAttention", query, key, value, *mask, domain=FUSED, num_heads=heads)
        return self._product(mixed, self._tensor(f"{name}.Wo.weight"))

    def _gated(self, states: str, name: str) -> str:
        wide, gate = (self._product(states, part) for part in np.split(self._tensor(f"{name}.Wi.weight"), 2))
        if self._architecture["hidden_activation"] == "gelu":
            wide = self._node("Gelu", wide, domain=FUSED)
        else:
            wide = self._node("QuickGelu", wide, domain=FUSED, alpha=1.0)  # This is SiLU.
        return self._product(self._node("Mul", wide, gate), self._tensor(f"{name}.Wo.weight"))

    def _product(self, states: str, weight: NDArray[np.float32]) -> str:
        """Each token is scaled by itself. A few have huge activations, and one scale would round the rest away."""
        values, scales = int8_rows(weight, pairs_fit=True)
        peaks = self._node("Add", self._node("ReduceMax", self._node("Abs", states), axes=[-1]), _TINY)
        level = self._node("Div", states, peaks)
        product = self._node("DynamicQuantizeMatMul", level, values.T, scales.ravel(), domain=FUSED)
        return self._node("Mul", product, peaks)

    def _normalise(self, states: str, name: str) -> str:
        epsilon = self._architecture["norm_eps"]
        return self._node("LayerNormalization", states, self._tensor(f"{name}.weight"), epsilon=epsilon)

    def _rotation(self, theta: float) -> tuple[str, str]:
        size = self._architecture["hidden_size"] // self._architecture["num_attention_heads"]
        angles = np.outer(np.arange(MAX_TOKENS), theta ** (-np.arange(0, size, 2) / size))
        return self._constant(np.cos(angles).astype(np.float32)), self._constant(np.sin(angles).astype(np.float32))

    def _window_mask(self) -> str:
        """In a local layer, a token attends only to those near it."""
        places = np.arange(MAX_TOKENS)
        is_far = np.abs(places[:, None] - places) > self._architecture["local_attention"] // 2
        mask = (_MASKED * is_far).astype(np.float32)[None, None]
        ends = self._node("Concat", self._tokens, self._tokens, axis=0)
        return self._node("Slice", mask, np.array([0, 0]), ends, np.array([2, 3]))

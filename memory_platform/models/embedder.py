"""Text to unit vectors: by the built-in model, another BERT-family model, or a server."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models.embedding_server import EmbeddingServer
from memory_platform.models.encoder import Encoder

BUILT_IN_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The key under which this embedder's vectors are cached. Reading it loads nothing."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit row for each text. Raises ModelError if the model is out of reach."""

    def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The same for what is searched with, which some models want marked."""


def open_embedder(config: Config) -> Embedder:
    """Recall's embedder. Nothing is loaded or contacted before the first `embed`."""
    if config.embedder_url:
        server = EmbeddingServer(config.embedder_url, config.embedder_model, config.embedder_api_key)
        return _UnitEmbedder(server.name, server)
    return local_embedder(config.embedder_model or BUILT_IN_MODEL)


def local_embedder(model: str = BUILT_IN_MODEL) -> Embedder:
    """A model that runs in this process, which holds one copy of it."""
    return _one_copy_of(model)


@cache
def _one_copy_of(model: str) -> Embedder:
    # The first release cached other models' vectors under their bare names, and made them without their prefixes.
    return _UnitEmbedder(model if model == BUILT_IN_MODEL else f"local:{model}", Encoder(model))


class _UnitEmbedder:
    def __init__(self, name: str, source: Encoder | EmbeddingServer) -> None:
        self.name = name
        self._source = source

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._unit(self._source.encode(texts)) if texts else np.empty((0, 0), dtype=np.float32)

    def embed_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if texts and isinstance(self._source, Encoder):
            return self._unit(self._source.encode(texts, as_queries=True))
        return self.embed(texts)

    def _unit(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            raise ModelError(f"The embedder {self.name} gave NaN or infinite values. Run it at a higher precision.")
        # A zero vector has no direction, and pgvector's cosine of it is NaN. Any fixed direction will do.
        vectors[lengths[:, 0] == 0] = 1
        unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

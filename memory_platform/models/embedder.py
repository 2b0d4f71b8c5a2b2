"""Text to unit vectors: by the built-in model, another BERT-family model, or a server."""

import logging
import time
from collections.abc import Sequence
from functools import cache
from pathlib import PurePath
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memory_platform.config import Config, open_configs
from memory_platform.errors import ModelError
from memory_platform.models.embedding_server import EmbeddingServer
from memory_platform.models.encoder import Encoder
from memory_platform.models.recent_vectors import RecentVectors

_log = logging.getLogger(__name__)

BUILT_IN_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Which dimensions of this text's vector are positive, by the built-in model.
_PROBE = "My sister moved to Lisbon in May, and she loves the trams."
_PROBE_BITS = "ad20c170eb1ae4fc3b4581144f49039b31033eaf4395a76bbd087f643404e525d72ea789174c6cb848557c3abc884f7c"
_PROBE_SIGNS = np.unpackbits(np.frombuffer(bytes.fromhex(_PROBE_BITS), np.uint8))
# Another precision leaves about 0.97 of them as they are, and another model half.
_LEAST_AGREEMENT = 0.92
_CHECK_EVERY_S = 60
_REST_S = 30
_NOT_THE_BUILT_IN = (
    f"The embedding server's vectors are not those of {BUILT_IN_MODEL}. Serve that model with mean pooling, "
    "or serve this one under another name and set MEMORY_PLATFORM_EMBEDDER_MODEL to it."
)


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
    if served := _built_in_server_of(config):
        return served
    if config.embedder_url:
        server = EmbeddingServer(config.embedder_url, config.embedder_model, config.embedder_api_key)
        return _UnitEmbedder(server.name, server)
    return local_embedder(config.embedder_model or BUILT_IN_MODEL)


def built_in_embedder() -> Embedder:
    """For the faculties, whose weights and thresholds belong to the built-in model.

    It runs on the embedding server if that has the model. A process that has installations with different embedders
    runs it by itself, so that no text goes to another installation's server.
    """
    configs = filter(None, (reference() for reference in open_configs.valuerefs()))
    servers = {_built_in_server_of(config) for config in configs}
    served = servers.pop() if len(servers) == 1 else None
    return _with_fallback(served) if served else local_embedder()


def local_embedder(model: str = BUILT_IN_MODEL) -> Embedder:
    """A model that runs in this process, which holds one copy of it."""
    return _one_copy_of(model)


@cache
def _one_copy_of(model: str) -> Embedder:
    # The first release cached other models' vectors under their bare names, and made them without their prefixes.
    return _UnitEmbedder(model if model == BUILT_IN_MODEL else f"local:{model}", Encoder(model))


def _built_in_server_of(config: Config) -> "_ServedBuiltIn | None":
    """A server may name the model with or without its owner, or by a folder."""
    model = config.embedder_model or ""
    if config.embedder_url and PurePath(model).name.lower() == PurePath(BUILT_IN_MODEL).name.lower():
        return _one_client_of(config.embedder_url, model, config.embedder_api_key)
    return None


@cache
def _one_client_of(url: str, model: str, api_key: str | None) -> "_ServedBuiltIn":
    return _ServedBuiltIn(EmbeddingServer(url, model, api_key))


class _ServedBuiltIn:
    """Its vectors are interchangeable with those made in process, so they are cached under the same name."""

    name = BUILT_IN_MODEL

    def __init__(self, server: EmbeddingServer) -> None:
        self._server = _UnitEmbedder(server.name, server)
        self._recent = RecentVectors[str]()
        self._checked_until = 0.0

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._recent.get(texts, self._ask) if texts else np.empty((0, 0), dtype=np.float32)

    embed_queries = embed

    def _ask(self, texts: list[str]) -> NDArray[np.float32]:
        """The answers of the faculties are logged for good, so the server's word isn't taken for what it serves."""
        if time.monotonic() >= self._checked_until:
            signs = self._server.embed([_PROBE])[0] > 0
            if signs.shape != _PROBE_SIGNS.shape or np.mean(signs == _PROBE_SIGNS) < _LEAST_AGREEMENT:
                raise ModelError(_NOT_THE_BUILT_IN)
            self._checked_until = time.monotonic() + _CHECK_EVERY_S
        vectors = self._server.embed(texts)
        if vectors.shape[1] != len(_PROBE_SIGNS):
            raise ModelError(_NOT_THE_BUILT_IN)
        return vectors


class _WithFallback:
    """Turns and erasure need the built-in model, so while its server fails, it runs in process."""

    name = BUILT_IN_MODEL

    def __init__(self, served: _ServedBuiltIn) -> None:
        self._served = served
        self._rests_until = 0.0

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if time.monotonic() >= self._rests_until:
            try:
                return self._served.embed(texts)
            except ModelError:
                # The error isn't logged, since the server may have quoted a message in it.
                _log.warning(
                    "The embedding server failed, so the faculties embed in process. See: memory-platform doctor"
                )
                self._rests_until = time.monotonic() + _REST_S
        return local_embedder().embed(texts)

    embed_queries = embed


_with_fallback = cache(_WithFallback)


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

import numpy as np
import pytest

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models.embedder import local_embedder, open_embedder
from tests.support.embeddings_endpoint import embeddings_endpoint


@pytest.fixture
def endpoint():
    with embeddings_endpoint() as server:
        yield server


@pytest.fixture
def embedder(endpoint, tmp_path):
    return open_embedder(Config(home=tmp_path, embedder_url=endpoint.url, embedder_model="m", embedder_api_key="k"))


def test_vectors_come_back_in_order_and_of_unit_length(endpoint, embedder):
    texts = [f"note {number}" for number in range(40)]
    np.testing.assert_allclose(embedder.embed(texts), local_embedder().embed(texts), atol=1e-6)
    sent = {(each["path"], each["authorization"], each["model"]) for each in endpoint.requests}
    assert sent == {("/v1/embeddings", "Bearer k", "m")}


def test_a_busy_server_is_asked_again(endpoint, embedder):
    endpoint.canned = [(429, {})]
    assert embedder.embed(["hello"]).shape == (1, 384)


def test_a_zero_vector_does_not_become_nan(endpoint, embedder):
    endpoint.canned = [(200, {"data": [{"index": 0, "embedding": [0, 0, 0, 0]}]})]
    assert embedder.embed(["hello"]).tolist() == [[0.5] * 4]


@pytest.mark.parametrize(
    "answer",
    [
        (401, {"error": "bad key"}),
        (200, []),
        (200, {"data": []}),
        (200, {"data": [{"index": 0, "embedding": None}]}),
        (200, {"data": [{"index": 0, "embedding": [float("nan")]}]}),
    ],
)
def test_an_unusable_answer_is_a_model_error(endpoint, embedder, answer):
    endpoint.canned = [answer]
    with pytest.raises(ModelError):
        embedder.embed(["hello"])


def test_a_stopped_server_is_named_without_its_password(tmp_path):
    with embeddings_endpoint() as endpoint:
        embedder = open_embedder(Config(home=tmp_path, embedder_url=endpoint.url.replace("//", "//ana:secret@")))
    with pytest.raises(ModelError, match=r"127\.0\.0\.1.* did not answer") as raised:
        embedder.embed(["hello"])
    assert "secret" not in str(raised.value) + embedder.name

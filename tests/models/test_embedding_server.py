import base64
from collections import Counter
from weakref import WeakValueDictionary

import numpy as np
import pytest

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models.embedder import BUILT_IN_MODEL, built_in_embedder, local_embedder, open_embedder
from memory_platform.schemas.emotion import Appraised
from memory_platform.schemas.thoughts import ItemAttended
from memory_platform.wiring import open_installation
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


def answering(endpoint, answer):
    """A text's vector is its number and 1, which `answer` gets as a list of items."""

    def respond(request):
        items = [{"index": n, "embedding": [int(text.split()[0]), 1]} for n, text in enumerate(request["input"])]
        return answer(request, items)

    endpoint.answer = respond


def numbers_from(embedder, texts):
    return [round(number / one) for number, one in embedder.embed(texts).tolist()]


def packed(vector):
    return base64.b64encode(np.array(vector, dtype="<f4").tobytes()).decode()


@pytest.mark.parametrize(
    "odd",
    [
        lambda items: [{name: value for name, value in item.items() if value} for item in items[::-1]],
        lambda items: [{"embedding": item["embedding"]} for item in items],
        lambda items: [item | {"index": None} for item in items],
        lambda items: [item | {"embedding": packed(item["embedding"])} for item in items],
        lambda items: [item | {"embedding": [item["embedding"]]} for item in items],
        lambda items: items[:1],
    ],
    ids=["no index 0", "no indexes", "null indexes", "base64", "nested", "one for a whole batch"],
)
def test_an_odd_answer_gives_each_text_its_own_vector(endpoint, embedder, odd):
    answering(endpoint, lambda _, items: (200, {"data": odd(items)}))
    assert numbers_from(embedder, ["7", "8", "9"]) == [7, 8, 9]


def test_a_server_that_takes_small_batches_gets_them_from_then_on(endpoint, embedder):
    refusal = 400, {"error": {"message": "batch size is invalid, it should not be larger than 10.: input.contents"}}
    answering(endpoint, lambda _, items: refusal if len(items) > 10 else (200, {"data": items}))
    texts = [str(number) for number in range(40)]
    assert numbers_from(embedder, texts) == list(range(40))
    endpoint.requests.clear()
    embedder.embed(texts)
    assert [len(each["input"]) for each in endpoint.requests] == [8] * 5


@pytest.mark.parametrize("refusal", [(413, {}), (500, {"error": {"message": "input is too large to process"}})])
def test_a_text_that_is_too_long_is_shortened_and_batches_stay_large(endpoint, embedder, refusal):
    answering(endpoint, lambda sent, items: refusal if max(map(len, sent["input"])) > 600 else (200, {"data": items}))
    assert numbers_from(embedder, ["1", "2 " + "la " * 2000, "3"]) == [1, 2, 3]
    embedder.embed(["1"] * 32)
    assert len(endpoint.requests[-1]["input"]) == 32


def test_a_refused_encoding_format_is_left_out(endpoint, embedder):
    refusal = 400, {"detail": "Value 'float' supplied for argument 'encoding_format' is not valid"}
    answering(endpoint, lambda sent, items: refusal if "encoding_format" in sent else (200, {"data": items}))
    assert numbers_from(embedder, ["4"]) == [4]


def test_a_server_that_refuses_everything_is_soon_given_up(endpoint, embedder):
    endpoint.down = True
    with pytest.raises(ModelError, match="no model is loaded"):
        embedder.embed(["a long line " * 100] * 200)
    assert len(endpoint.requests) == 6


@pytest.fixture
def open_alone(monkeypatch):
    """As in a process that has no installation open but those of the test."""
    configs = WeakValueDictionary()
    for module in ("installation", "models.embedder"):
        monkeypatch.setattr(f"memory_platform.{module}.open_configs", configs)


@pytest.mark.usefixtures("open_alone")
def test_a_server_with_the_built_in_model_does_all_embedding_and_each_text_once(installations, endpoint, monkeypatch):
    platform = installations(embedder_url=endpoint.url, embedder_model=BUILT_IN_MODEL)
    monkeypatch.setattr("memory_platform.models.embedder.local_embedder", lambda *_: pytest.fail("It ran in process."))
    persona = platform.create_persona("mira")
    said = ["I'm allergic to shellfish.", "I was so happy at my sister's wedding!"]
    persona.perceive_many({"text": text, "speaker": "Ana", "at": "2024-05-01T10:00Z"} for text in said)
    assert persona.catch_up() == []
    persona.context("I feel awful today.", speaker="Ana")

    assert "shellfish" in persona.profile("Ana").text
    assert len(persona.log(types=[Appraised.TYPE, ItemAttended.TYPE])) == 4
    asked = Counter(text for request in endpoint.requests for text in request["input"])
    assert [asked[text] for text in (*said, "I feel awful today.")] == [1, 1, 1]


@pytest.mark.usefixtures("open_alone")
def test_no_text_goes_to_the_server_of_another_installation(endpoint, tmp_path):
    opened = [open_installation(Config(tmp_path, embedder_url=endpoint.url, embedder_model=BUILT_IN_MODEL))]
    built_in_embedder().embed(["one"])
    opened.append(open_installation(Config(tmp_path)))
    built_in_embedder().embed(["two"])
    assert endpoint.requests[-1]["input"] == ["one"]


@pytest.mark.usefixtures("open_alone")
@pytest.mark.parametrize("fault", ["down", "another size", "another model"])
def test_the_faculties_embed_in_process_if_the_server_fails_or_has_another_model(endpoint, tmp_path, fault):
    endpoint.down = fault == "down"
    endpoint.dimensions = 256 if fault == "another size" else 384
    if fault == "another model":
        endpoint.canned = [(200, {"data": [{"embedding": local_embedder().embed(["Trams."])[0].tolist()}]})] * 2
    config = Config(
        tmp_path, embedder_url=endpoint.url, embedder_model="/models/" + BUILT_IN_MODEL, embedder_api_key=fault
    )
    installation = open_installation(config)

    with pytest.raises(ModelError, match="no model is loaded" if endpoint.down else "with mean pooling"):
        installation.embeddings.embedder.embed(["ferries"])
    np.testing.assert_array_equal(built_in_embedder().embed(["ferries"]), local_embedder().embed(["ferries"]))

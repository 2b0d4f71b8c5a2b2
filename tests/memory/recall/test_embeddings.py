import threading

import pytest

import memory_platform
from memory_platform.memory.recall import embeddings, search
from memory_platform.projection import runtime
from tests.support.embeddings_endpoint import embeddings_endpoint

BY_MEANING = "dairy intolerance"


@pytest.fixture
def endpoint():
    with embeddings_endpoint() as server:
        yield server


@pytest.fixture
def remote(own_platform, endpoint):
    """A persona that the built-in model embedded, opened with a remote embedder."""
    persona = own_platform.create_persona("mira")
    persona.perceive("I'm allergic to milk.", conversation="a")
    persona.perceive("The ferry leaves at dawn.", conversation="b")
    persona.catch_up()
    config = own_platform._installation.config
    with memory_platform.connect(config.home, database_url=config.database_url, embedder_url=endpoint.url) as platform:
        yield platform.persona("mira")


def test_another_embedder_of_another_size_embeds_everything_again(remote, endpoint):
    endpoint.dimensions = 2_304
    found = remote.recall(BY_MEANING)
    assert ([memory.conversation for memory in found], found.notes) == (["a"], [])
    assert ["I'm allergic to milk.", "The ferry leaves at dawn."] in [request["input"] for request in endpoint.requests]


def test_while_the_embedder_is_down_recall_goes_by_words_and_says_so(remote, endpoint):
    endpoint.down = True
    found = remote.recall("When is the ferry?", deep=True)
    assert [memory.conversation for memory in found] == ["b"]
    assert "words alone" in found.notes[0]
    assert "no model is loaded" in found.notes[0]
    assert "meaning" not in found[0].why
    assert remote.recall(BY_MEANING) == []
    endpoint.down = False
    assert remote.recall(BY_MEANING)[0].conversation == "a"


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("is_down", [False, True])
def test_an_embedder_that_is_loaded_beside_a_long_log_gives_the_same_answer(remote, endpoint, monkeypatch, is_down):
    monkeypatch.setattr(search, "_SLOW_TO_LOAD_EVENTS", 0)
    endpoint.down = is_down
    found = remote.recall("When is the ferry?")
    assert (found[0].conversation, "meaning" in found[0].why, bool(found.notes)) == ("b", not is_down, is_down)


def test_a_server_that_starts_serving_another_model_under_the_same_name_is_noticed(remote, endpoint):
    remote.recall("ferry")
    endpoint.dimensions = 256
    remote.perceive("I keep bees.", conversation="c")
    assert remote.recall("ferry")[0].conversation == "b"
    found = remote.recall(BY_MEANING)
    assert (found[0].conversation, found.notes) == ("a", [])


def test_going_back_to_an_embedder_reuses_its_vectors(own_platform, remote, endpoint):
    remote.catch_up()
    own_platform.persona("mira").catch_up()
    endpoint.requests.clear()
    remote.catch_up()
    assert endpoint.requests == []
    assert remote.recall(BY_MEANING)[0].conversation == "a"


def _scores(persona):
    events = persona.log(types=["item.attended", "emotion.appraised"])
    return sorted(
        (event.type, event.body["seq"], event.body.get("valence"), event.body.get("type")) for event in events
    )


def test_an_import_is_appraised_while_it_is_embedded_and_to_the_same_answers(platform, monkeypatch):
    life = [{"text": f"I {verb} walk {n}.", "at": "2024-05-01T10:00Z"} for n in range(5) for verb in ("loved", "hated")]
    plain, overlapped = (platform.create_persona(f"embedded-{name}") for name in ("first", "meanwhile"))
    plain.perceive_many(life)
    plain.catch_up()

    monkeypatch.setattr(runtime, "_OVERLAPPED_BATCH", 4)
    monkeypatch.setattr(embeddings, "_BATCH_EVENTS", 6)
    embedder = platform._installation.embeddings.embedder
    embed, appraised = embedder.embed, threading.Event()

    def embed_the_last_after_an_appraisal(texts):
        assert life[-1]["text"] not in texts or appraised.wait(60)
        return embed(texts)

    monkeypatch.setattr(embedder, "embed", embed_the_last_after_an_appraisal)
    monkeypatch.setattr(runtime, "_FILL_SLICE_S", 0)
    overlapped.perceive_many(life)
    assert overlapped.catch_up(lambda *_: _scores(overlapped) and appraised.set()) == []
    assert _scores(overlapped) == _scores(plain)
    assert len(_scores(plain)) == 20

import pytest

from memory_platform.memory.recall import backlog
from memory_platform.projection import checkpoints

QUESTION = "Which animal did I adopt?"
LINES = [f"Parcel {number} came." for number in range(30)] + ["I adopted a puppy.", "I adopted a new filing system."]


@pytest.fixture
def imported(persona, monkeypatch):
    monkeypatch.setattr(backlog, "_LIKELIEST", 6)
    monkeypatch.setattr(backlog, "_SAMPLED", 4)
    persona.perceive_many({"text": text, "conversation": text, "at": "2024-05-01T10:00Z"} for text in LINES)
    return persona


def embedded(database, persona):
    with database.connection() as connection:
        return {
            seq
            for (seq,) in connection.execute("SELECT seq FROM projection.embedding WHERE persona = %s", [persona.id])
        }


def test_the_first_recall_after_an_import_goes_by_the_meaning_of_the_likeliest(imported, database):
    found = imported.recall(QUESTION)
    assert [memory.text for memory in found[:2]] == LINES[-2:]
    assert found[0].why["meaning"] > found[1].why["meaning"]
    assert found.notes[0].startswith("22 memories were searched by words alone")
    assert len(embedded(database, imported)) == 10


def test_recalls_alone_embed_everything_and_each_text_once(imported, platform, monkeypatch):
    embedder, seen = platform._installation.embeddings.embedder, []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: seen.extend(texts) or embed(texts))
    *_, found = (imported.recall(QUESTION, conversation=LINES[-2]) for _ in range(4))
    assert ([memory.text for memory in found], found.notes) == ([LINES[-2]], [])
    assert sorted(text for text in seen if text in LINES) == sorted(LINES)


def test_a_memory_that_is_erased_while_it_is_embedded_leaves_no_vector(imported, platform, database, monkeypatch):
    [puppy] = imported.log(grep="puppy")
    embeddings = platform._installation.embeddings
    embed = embeddings.embed

    def embed_and_erase(parts):
        monkeypatch.setattr(embeddings, "embed", embed)
        imported.forget(puppy.seq)
        return embed(parts)

    monkeypatch.setattr(embeddings, "embed", embed_and_erase)
    assert all("puppy" not in memory.text for memory in imported.recall(QUESTION))
    assert puppy.seq + 1 in embedded(database, imported)
    assert puppy.seq not in embedded(database, imported)


def test_a_recall_does_not_wait_for_the_worker_that_is_embedding(imported, platform, database):
    with database.transaction() as connection:
        checkpoints.lock(connection, imported.id, platform._installation.embeddings)
        found = imported.recall(QUESTION)
    assert (found[0].text, "meaning" in found[0].why) == (LINES[-2], True)
    assert embedded(database, imported) == set()

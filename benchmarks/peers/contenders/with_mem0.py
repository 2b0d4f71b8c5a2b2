"""With infer=False, on pgvector."""

import spacy
from mem0 import Memory
from timing import JOB, Row, time_memory, with_speaker

# Without it, mem0 would quietly do worse.
assert spacy.util.is_package("en_core_web_sm")
local = {"api_key": "none", "openai_base_url": f"{JOB['models_url']}/v1"}
memory = Memory.from_config(
    {
        "vector_store": {
            "provider": "pgvector",
            "config": {"connection_string": JOB["database_url"], "embedding_model_dims": 384},
        },
        "embedder": {"provider": "openai", "config": local},
        # It is never called.
        "llm": {"provider": "openai", "config": local},
        "history_db_path": f"{JOB['home']}/history.db",
    }
)


def ingest(name: str, turns: list[Row]) -> None:
    for turn in turns:
        memory.add(with_speaker(turn), user_id=name, metadata={"message": turn["id"]}, infer=False)


def recall(name: str, question: Row) -> list[str]:
    found = memory.search(question["query"], top_k=JOB["top"], filters={"user_id": name})
    return [each["metadata"]["message"] for each in found["results"]]


time_memory(ingest, recall)

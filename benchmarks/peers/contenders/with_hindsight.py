"""In process, with no language model, so it stores chunks. A history is one batch, and each message a document."""

import asyncio
import os
from datetime import datetime

from timing import JOB, Row, time_memory, with_speaker

SETTINGS = {
    "DATABASE_URL": JOB["database_url"],
    "LLM_PROVIDER": "none",
    "LOG_LEVEL": "error",
    "EMBEDDINGS_PROVIDER": "openai",
    "EMBEDDINGS_OPENAI_API_KEY": "none",
    "EMBEDDINGS_OPENAI_MODEL": "shared",
    "EMBEDDINGS_OPENAI_BASE_URL": f"{JOB['models_url']}/v1",
    "RERANKER_PROVIDER": "tei" if JOB["reranks"] else "rrf",
    "RERANKER_TEI_URL": JOB["models_url"],
}
# It reads them as it is imported.
os.environ.update({f"HINDSIGHT_API_{name}": value for name, value in SETTINGS.items()})

from hindsight_api import MemoryEngine, RequestContext  # noqa: E402

with asyncio.Runner() as runner:
    engine, context = MemoryEngine(), RequestContext()
    runner.run(engine.initialize())

    def ingest(name: str, turns: list[Row]) -> None:
        contents = [
            {"content": with_speaker(turn), "event_date": datetime.fromisoformat(turn["at"]), "document_id": turn["id"]}
            for turn in turns
        ]
        runner.run(engine.retain_batch_async(name, contents, request_context=context))

    def recall(name: str, question: Row) -> list[str]:
        asked_at = datetime.fromisoformat(question["at"])
        found = runner.run(
            engine.recall_async(name, question["query"], question_date=asked_at, request_context=context)
        )
        return list(dict.fromkeys(each.document_id for each in found.results))

    time_memory(ingest, recall)
    runner.run(engine.close())

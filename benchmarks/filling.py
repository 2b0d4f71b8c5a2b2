"""Large personas, made by repeating a file's conversations at later dates."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from itertools import count, islice
from typing import Any

import numpy as np

import memory_platform
from benchmarks.recall_cases import Case, persona_named
from memory_platform.config import Config, cache_folder
from memory_platform.models.embedder import local_embedder


class RememberingEmbedder:
    """Each distinct passage is embedded once, and kept in the user's cache for the next benchmark."""

    name = local_embedder().name

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        keys = {text: hashlib.sha256(f"{self.name} {text}".encode()).digest() for text in texts}
        with closing(sqlite3.connect(cache_folder() / "benchmark-vectors.sqlite", timeout=60)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS vector (key PRIMARY KEY, packed)")
            query = "SELECT packed FROM vector WHERE key = ?"
            known = {text: row[0] for text, key in keys.items() if (row := store.execute(query, [key]).fetchone())}
            new = [text for text in keys if text not in known]
            known.update(zip(new, (each.tobytes() for each in local_embedder().embed(new)), strict=True))
            store.executemany("REPLACE INTO vector VALUES (?, ?)", [(keys[text], known[text]) for text in new])
        return np.array([np.frombuffer(known[text], np.float32) for text in texts])

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return local_embedder().embed_queries(texts)


def endless_life(cases: list[Case]) -> Iterator[dict[str, Any]]:
    for lap in count():
        for number, case in enumerate(cases):
            for turn in case["turns"]:
                at = datetime.fromisoformat(turn["at"]) + timedelta(weeks=lap)
                yield turn | {"conversation": f"{lap}-{number}-{turn.get('conversation')}", "at": at.isoformat()}


def fill(config: Config, sizes: dict[str, int], cases: list[Case]) -> None:
    """Brings each named persona to so many messages, with every projection caught up."""
    with memory_platform.connect(config.home, database_url=config.database_url) as platform:
        platform._installation.embeddings.embedder = RememberingEmbedder()
        for name, size in sizes.items():
            persona = persona_named(platform, name)
            if persona.head < size:
                persona.perceive_many(islice(endless_life(cases), size))
            persona.catch_up()

"""With every faculty on, so ingest includes scenes, rings, appraisals and attention."""

from timing import JOB, Row, time_memory

import memory_platform

assert memory_platform.__file__.startswith(JOB.get("checkout", "")), memory_platform.__file__
with memory_platform.connect(JOB["home"], database_url=JOB["database_url"]) as platform:
    personas = {}

    def ingest(name: str, turns: list[Row]) -> None:
        personas[name] = platform.create_persona(name)
        personas[name].perceive_many(turns)
        personas[name].catch_up()

    def store(name: str, turns: list[Row]) -> None:
        from memory_platform.models import recent_vectors

        # The same texts are imported again and again, and must cost each time what they cost at first.
        recent_vectors._KEPT = 0
        personas[name] = platform.create_persona(name)
        personas[name].perceive_many(turns)

    def recall(name: str, question: Row) -> list[str]:
        found = personas[name].recall(question["query"], JOB["top"], question["at"], ["message"], JOB["deep"])
        return [memory.id for memory in found]

    time_memory(ingest, recall, store if JOB.get("asks_early") else None)

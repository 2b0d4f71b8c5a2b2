"""With every faculty on, so ingest includes scenes, rings, appraisals and attention."""

from timing import JOB, Row, time_memory

import memory_platform

with memory_platform.connect(JOB["home"], database_url=JOB["database_url"]) as platform:
    personas = {}

    def ingest(name: str, turns: list[Row]) -> None:
        personas[name] = platform.create_persona(name)
        personas[name].perceive_many(turns)
        personas[name].catch_up()

    def recall(name: str, question: Row) -> list[str]:
        found = personas[name].recall(question["query"], JOB["top"], question["at"], ["message"], JOB["deep"])
        return [memory.id for memory in found]

    time_memory(ingest, recall)

from urllib.parse import urlsplit

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from timing import JOB, time_log


class Persona(Aggregate):
    def __init__(self) -> None:
        self.messages = 0

    @event("Perceived")
    def perceive(self, text: str, speaker: str, conversation: str, live: bool) -> None:
        self.messages += 1


url = urlsplit(JOB["database_url"])
parts = {"DBNAME": url.path[1:], "HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password}
settings = {f"POSTGRES_{name}": str(value) for name, value in parts.items()}
application = Application(env=settings | {"PERSISTENCE_MODULE": "eventsourcing.postgres"})
# It stays in memory, so that no append pays for loading it.
persona = Persona()


def write(texts: list[str]) -> None:
    for text in texts:
        persona.perceive(text, "Ana", "c1", True)
    application.save(persona)


time_log(write, lambda: application.repository.get(persona.id).messages)
application.close()

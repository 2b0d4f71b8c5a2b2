"""The log's own append, with its hash chain and salted commitments."""

from datetime import UTC, datetime

from timing import JOB, time_log

import memory_platform
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import reusing_plans

with (
    # As `perceive` does.
    reusing_plans(),
    memory_platform.connect(JOB["home"], database_url=JOB["database_url"]) as platform,
    platform._database.connection() as connection,
):
    persona = platform.create_persona("mira").id

    def write(texts: list[str]) -> None:
        now = datetime.now(UTC)
        bodies = (MessagePerceived(text=text, speaker="Ana", conversation="c1", at=now, live=True) for text in texts)
        append(connection, persona, [NewEvent(body, at=now) for body in bodies])

    time_log(write, lambda: sum(bool(event.body(MessagePerceived)) for event in read.scan(connection, persona)))

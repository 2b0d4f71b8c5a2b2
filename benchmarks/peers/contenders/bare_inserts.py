import json

import psycopg
from timing import JOB, time_log

with psycopg.connect(JOB["database_url"], autocommit=True) as connection:
    connection.execute("CREATE TABLE bare (id bigserial PRIMARY KEY, body text)")

    def write(texts: list[str]) -> None:
        bodies = [json.dumps({"text": text, "speaker": "Ana", "conversation": "c1", "live": True}) for text in texts]
        connection.execute("INSERT INTO bare (body) SELECT unnest(%b::text[])", [bodies])

    def count() -> int:
        return sum(bool(json.loads(body)) for (body,) in connection.execute("SELECT body FROM bare ORDER BY id"))

    time_log(write, count)

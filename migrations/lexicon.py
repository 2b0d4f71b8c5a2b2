"""The word lists as SQL functions, for memory.search."""

import json

from psycopg import sql

from memory_platform.schemas.lexicon import IRREGULAR_FORMS, STOP_WORDS, simplifications
from memory_platform.services.database import Connection

_FUNCTIONS = """
    CREATE OR REPLACE FUNCTION projection.simplified(words text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN translate(words, {traditional}, {simplified});

    -- Null for a stop word.
    CREATE OR REPLACE FUNCTION projection.base_form(word text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN nullif(coalesce({forms}::jsonb ->> word, word), '');
"""


def create_lexicon(connection: Connection) -> None:
    table = simplifications()
    statements = sql.SQL(_FUNCTIONS).format(
        traditional="".join(map(chr, table)),
        simplified="".join(table.values()),
        forms=json.dumps(IRREGULAR_FORMS | dict.fromkeys(sorted(STOP_WORDS), "")),
    )
    connection.execute(statements)

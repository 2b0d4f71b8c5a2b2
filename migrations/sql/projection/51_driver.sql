-- The driver's own notes, which don't come from the log: a call that failed or gave way has cost something too.
CREATE TABLE projection.driver (
    persona uuid PRIMARY KEY,
    day date NOT NULL,
    calls integer NOT NULL,
    -- When the latest calls began, in Unix seconds.
    recent float8[] NOT NULL,
    -- Until then a call is under way, and nobody starts another.
    busy_until timestamptz NOT NULL
);

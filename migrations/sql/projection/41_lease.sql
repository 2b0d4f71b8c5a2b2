-- The engine workers, and which of them ticks each persona. None of it comes from the log.
CREATE TABLE projection.engine (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

CREATE TABLE projection.lease (
    persona uuid PRIMARY KEY,
    engine uuid NOT NULL REFERENCES projection.engine ON DELETE CASCADE
);

CREATE SCHEMA log;

-- One row for each persona. Appends lock it, which orders them and leaves no gaps.
CREATE TABLE log.stream (
    persona uuid PRIMARY KEY,
    -- Null for the system stream, and once the persona is deleted.
    name text UNIQUE,
    head bigint NOT NULL DEFAULT 0,
    hash bytea NOT NULL DEFAULT decode(repeat('00', 32), 'hex'),
    recorded_at timestamptz NOT NULL DEFAULT '-infinity',
    epoch integer NOT NULL DEFAULT 0,
    -- Keys the HMACs of idempotency keys. Null once the persona is deleted, which closes the stream.
    secret bytea DEFAULT gen_random_bytes(32)
) WITH (fillfactor = 50);

INSERT INTO log.stream (persona) VALUES ('00000000-0000-0000-0000-000000000000');

CREATE SCHEMA log;

-- One row for each persona or template. Appends lock it, which orders them and leaves no gaps.
CREATE TABLE log.stream (
    persona uuid PRIMARY KEY,
    -- Null for the system stream and templates, and once the persona is deleted.
    name text UNIQUE,
    head bigint NOT NULL DEFAULT 0,
    hash bytea NOT NULL DEFAULT decode(repeat('00', 32), 'hex'),
    recorded_at timestamptz NOT NULL DEFAULT '-infinity',
    epoch integer NOT NULL DEFAULT 0,
    -- Keys the HMACs of idempotency keys. Null once the persona is deleted, which closes the stream.
    secret bytea DEFAULT gen_random_bytes(32),
    -- A template's name is kept apart, so that nothing which goes by `name` can take it for a persona.
    template_name text UNIQUE,
    -- The template that a persona was made from, which may be gone, and the user that it was made for.
    template uuid,
    template_user text,
    UNIQUE (template, template_user)
) WITH (fillfactor = 50);

-- Personas and templates share their names. Statistics would keep samples of them, out of erasure's reach.
CREATE UNIQUE INDEX stream_by_any_name ON log.stream (coalesce(name, template_name));
ALTER INDEX log.stream_by_any_name ALTER 1 SET STATISTICS 0;

INSERT INTO log.stream (persona) VALUES ('00000000-0000-0000-0000-000000000000');

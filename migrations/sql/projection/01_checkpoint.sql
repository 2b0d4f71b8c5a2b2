CREATE SCHEMA projection;

-- The projectors and caches that the code has, so that SQL alone can tell what lags.
CREATE TABLE projection.registry (
    name text PRIMARY KEY,
    is_cache boolean NOT NULL,
    version integer NOT NULL,
    -- For a cache, the model that fills it.
    variant text NOT NULL
);

-- How far each has come. Whoever works on a projection holds the lock on its row.
CREATE TABLE projection.checkpoint (
    persona uuid NOT NULL,
    name text NOT NULL,
    version integer NOT NULL,
    variant text NOT NULL,
    seq bigint NOT NULL DEFAULT 0,
    -- Changes whenever rows may have been taken away, so that copies in memory are dropped.
    generation uuid NOT NULL DEFAULT gen_random_uuid(),
    -- Counts the commits, since a cache can gain rows without moving its position.
    revision bigint NOT NULL DEFAULT 0,
    failed_seq bigint,
    failures integer NOT NULL DEFAULT 0,
    halted boolean NOT NULL DEFAULT false,
    error text,
    PRIMARY KEY (persona, name)
) WITH (fillfactor = 50);

CREATE VIEW projection.progress AS
SELECT
    s.persona,
    r.name,
    r.is_cache,
    s.head,
    coalesce(c.seq, 0) AS seq,
    coalesce(c.halted, false) AS halted,
    c.failed_seq,
    c.error
FROM log.stream s
CROSS JOIN projection.registry r
LEFT JOIN projection.checkpoint c ON (c.persona, c.name, c.version, c.variant) = (s.persona, r.name, r.version, r.variant)
WHERE s.name IS NOT NULL;

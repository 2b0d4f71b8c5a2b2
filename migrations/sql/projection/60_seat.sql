-- The model calls that are under way, and the live ones that wait.
CREATE UNLOGGED TABLE projection.seat (
    id uuid PRIMARY KEY,
    server text NOT NULL,
    ticket bigint GENERATED ALWAYS AS IDENTITY,
    -- Null for a live call.
    stays_until integer,
    lapses_at timestamptz NOT NULL
);

-- Returns 0 if the call may go ahead, or else its place in the queue.
CREATE FUNCTION projection.take_seat(asking uuid, at_server text, seats integer, stays integer, lease_s integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    own bigint;
    live integer;
    others integer;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT ticket INTO own FROM projection.seat WHERE id = asking;
    IF NOT FOUND THEN
        -- Tickets must commit in their order.
        PERFORM FROM log.mutex WHERE job = 'seating' FOR UPDATE;
        DELETE FROM projection.seat
        WHERE id IN (SELECT id FROM projection.seat WHERE lapses_at < now() FOR UPDATE SKIP LOCKED);
        INSERT INTO projection.seat (id, server, stays_until, lapses_at)
        VALUES (asking, at_server, stays, now() + lease_s * interval '1 s') RETURNING ticket INTO own;
    END IF;
    SELECT count(*) FILTER (WHERE stays_until IS NULL), count(*) INTO live, others
    FROM projection.seat WHERE server = at_server AND ticket < own AND lapses_at >= now();
    -- A live call doesn't wait for background calls, since those break off.
    RETURN CASE
        WHEN stays IS NULL THEN greatest(0, live - seats + 1)
        ELSE (others >= ceil(seats / 2.0) OR (stays = 0 AND live > 0))::integer
    END;
END $$;

-- The background calls that must break off, the latest first.
CREATE VIEW projection.displaced AS
SELECT s.id FROM projection.seat s, LATERAL (
    SELECT count(*) FILTER (WHERE stays_until IS NULL) AS live, count(*) AS ahead FROM projection.seat o
    WHERE o.server = s.server AND o.lapses_at >= now() AND (o.stays_until IS NULL OR o.ticket < s.ticket)
) others
WHERE live > 0 AND ahead >= s.stays_until;

-- These look up the uid alone, and compare the persona afterwards: given both, a planner with stale statistics
-- may walk the persona's whole log by its primary key.

CREATE FUNCTION log.seq_of(target uuid, wanted uuid) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT seq FROM (SELECT persona, seq FROM log.event WHERE uid = wanted OFFSET 0) e WHERE persona = target);
END $$;

-- Whether an event is in this persona's log, and is neither erased nor retracted.
CREATE FUNCTION log.stands(target uuid, wanted uuid) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
DECLARE
    wanted_seq bigint := log.seq_of(target, wanted);
BEGIN
    RETURN EXISTS (SELECT FROM log.body WHERE persona = target AND seq = wanted_seq) AND NOT EXISTS (
        SELECT FROM (SELECT persona FROM log.event WHERE type = 'event.retracted' AND sources[1] = wanted OFFSET 0) e
        WHERE persona = target
    );
END $$;

-- Whether a broadcast stands in its sender's log. It is the one source that may lie in another persona's.
CREATE FUNCTION log.was_broadcast(wanted uuid) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM (SELECT persona, type FROM log.event WHERE uid = wanted OFFSET 0) e
        WHERE type = 'broadcast.sent' AND log.stands(persona, wanted)
    );
END $$;

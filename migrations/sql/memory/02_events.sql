CREATE VIEW memory.events WITH (security_barrier) AS
SELECT
    v.name AS persona,
    e.seq,
    e.type,
    e.at,
    e.recorded_at,
    e.actor,
    CASE WHEN v.is_auditor
        THEN (SELECT b.body::jsonb FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq))
        ELSE (SELECT b.body FROM access.app_body b WHERE (b.persona, b.seq) = (e.persona, e.seq))
    END AS body,
    e.uid,
    e.sources,
    e.saw
FROM access.visible v
JOIN log.event e USING (persona)
WHERE v.name IS NOT NULL;

COMMENT ON VIEW memory.events IS 'The log itself, always current.';
COMMENT ON COLUMN memory.events.seq IS 'The position in this persona''s log, from 1, with no gaps.';
COMMENT ON COLUMN memory.events.at IS 'When it happened.';
COMMENT ON COLUMN memory.events.recorded_at IS 'When it was written to the log.';
COMMENT ON COLUMN memory.events.body IS
    'Null once erased. For an app, also null for prompts, settings and whatever has been retracted.';
COMMENT ON COLUMN memory.events.sources IS 'The uids of the events that it was made from.';
COMMENT ON COLUMN memory.events.saw IS 'The uids of the events that were in view when it was made.';

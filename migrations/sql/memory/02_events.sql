CREATE VIEW memory.events WITH (security_barrier) AS
SELECT
    v.name AS persona,
    e.seq,
    e.type,
    e.at,
    e.recorded_at,
    e.actor,
    (
        SELECT CASE
            WHEN v.is_auditor THEN b.body::jsonb
            -- Apps get a list of types, so that a new one is hidden until someone decides otherwise.
            WHEN e.type NOT IN ('persona.created', 'message.perceived', 'reply.generated', 'reply.kept')
                AND split_part(e.type, '.', 1) NOT IN ('fact', 'scene', 'chapter', 'ring', 'axiom') THEN NULL
            WHEN EXISTS (
                SELECT FROM log.event r
                WHERE r.type = 'event.retracted' AND r.sources[1] = e.uid AND r.persona = e.persona
            ) THEN NULL
            ELSE b.body::jsonb - 'reasoning' - 'parameters'
        END
        FROM log.body b
        WHERE (b.persona, b.seq) = (e.persona, e.seq)
    ) AS body,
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

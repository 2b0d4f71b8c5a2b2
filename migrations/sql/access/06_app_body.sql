-- What an app may see of each body, whether by SQL or by HTTP.
CREATE VIEW access.app_body AS
SELECT e.persona, e.seq, b.body::jsonb - 'reasoning' - 'parameters' AS body
FROM log.event e
JOIN log.body b USING (persona, seq)
-- A list of types, so that a new one is hidden until someone decides otherwise.
WHERE (
        e.type IN ('persona.created', 'message.perceived', 'reply.generated', 'reply.kept')
        OR split_part(e.type, '.', 1) IN ('fact', 'scene', 'chapter', 'ring', 'axiom')
    )
    AND NOT EXISTS (
        SELECT FROM log.event r WHERE r.type = 'event.retracted' AND r.sources[1] = e.uid AND r.persona = e.persona
        OFFSET 0
    );

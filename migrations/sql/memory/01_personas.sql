CREATE SCHEMA memory;
COMMENT ON SCHEMA memory IS 'What apps and auditors read. Each login sees only the personas granted to it.';

CREATE VIEW memory.personas WITH (security_barrier) AS
SELECT
    v.name AS persona,
    v.persona AS id,
    (SELECT recorded_at FROM log.event e WHERE e.persona = v.persona AND e.seq = 1) AS created_at,
    s.head,
    (SELECT t.template_name FROM log.stream t WHERE t.persona = s.template) AS template,
    s.template_user
FROM access.visible v
JOIN log.stream s USING (persona)
WHERE v.name IS NOT NULL;

COMMENT ON VIEW memory.personas IS 'One row for each persona.';
COMMENT ON COLUMN memory.personas.head IS 'The seq of its latest event.';
COMMENT ON COLUMN memory.personas.template IS 'The name of the template that it follows, if any.';
COMMENT ON COLUMN memory.personas.template_user IS 'The user that the template made it for, exactly as given.';

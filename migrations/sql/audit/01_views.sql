CREATE SCHEMA audit;
COMMENT ON SCHEMA audit IS 'The log as it is hashed. These views are empty for a login that is not an auditor''s.';

CREATE VIEW audit.scope WITH (security_barrier) AS
SELECT personas FROM access.me WHERE is_auditor;

COMMENT ON VIEW audit.scope IS 'One row: the ids of the personas that this login may audit, or null for all of them.';

CREATE VIEW audit.streams WITH (security_barrier) AS
SELECT
    s.persona AS id, s.name, s.head, s.hash, s.epoch, s.secret IS NOT NULL AS is_open,
    s.template_name, s.template, s.template_user
FROM access.visible v
JOIN log.stream s USING (persona)
WHERE v.is_auditor;

COMMENT ON VIEW audit.streams IS 'The head of each log. The system stream, templates and deleted personas have no name.';

CREATE VIEW audit.chain WITH (security_barrier) AS
SELECT
    e.persona AS id, e.seq, e.uid, e.type, e.at, e.recorded_at, e.actor, e.sources, e.saw, e.key, e.commitment, e.hash,
    b.salt, b.body
FROM access.visible v
JOIN log.event e USING (persona)
LEFT JOIN LATERAL (SELECT * FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b ON true
WHERE v.is_auditor;

COMMENT ON VIEW audit.chain IS 'Every field of every event, with the body as the exact text that was hashed.';

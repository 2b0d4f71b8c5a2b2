-- The connected login's rights. They go by session_user, which a client cannot change.
CREATE VIEW access.me WITH (security_barrier) AS
SELECT true AS is_auditor, true AS can_write, NULL::uuid[] AS personas, NULL::uuid[] AS templates
FROM pg_namespace
WHERE nspname = 'log' AND pg_has_role(session_user, nspowner, 'USAGE')
UNION ALL
SELECT true, false, NULL, NULL FROM access.own_reader WHERE name = session_user
UNION ALL
SELECT is_auditor, can_write, personas, templates FROM access.login WHERE name = session_user
LIMIT 1;

CREATE VIEW access.visible WITH (security_barrier) AS
SELECT s.persona, s.name, me.is_auditor, me.can_write
FROM log.stream s
JOIN access.me ON me.personas IS NULL OR s.persona = ANY (me.personas)
    OR coalesce(s.template, s.persona) = ANY (me.templates);

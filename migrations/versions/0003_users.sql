-- A persona is the template of its users' personas: log.stream.template may now name a persona.

CREATE OR REPLACE VIEW access.visible WITH (security_barrier) AS
SELECT s.persona, s.name, me.is_auditor, me.can_write
FROM log.stream s
JOIN access.me ON me.personas IS NULL
    OR s.persona = ANY (me.personas) OR s.template = ANY (me.personas)
    OR coalesce(s.template, s.persona) = ANY (me.templates)
    OR (SELECT parent.template FROM log.stream parent WHERE parent.persona = s.template) = ANY (me.templates);

CREATE OR REPLACE VIEW memory.personas WITH (security_barrier) AS
SELECT
    v.name AS persona,
    v.persona AS id,
    (SELECT recorded_at FROM log.event e WHERE e.persona = v.persona AND e.seq = 1) AS created_at,
    s.head,
    (SELECT coalesce(t.template_name, t.name) FROM log.stream t WHERE t.persona = s.template) AS template,
    s.template_user
FROM access.visible v
JOIN log.stream s USING (persona)
WHERE v.name IS NOT NULL;

COMMENT ON COLUMN memory.personas.template IS 'The name of the template or persona that it follows, if any.';
COMMENT ON COLUMN memory.personas.template_user IS 'The user that it was made for, exactly as given.';

-- What was copied between a parent and a user's persona, by the original, so that erasing that finds the copies.
CREATE INDEX copy_by_original ON log.event ((saw[1])) WHERE actor = 'copy';

-- The projector has a new version, so its rows are made again.
ALTER TABLE projection.message
    ADD follows bigint,
    ADD missing bigint[],
    ADD chat boolean NOT NULL DEFAULT false,
    ADD user_id text;
ALTER TABLE projection.message ALTER chat DROP DEFAULT;

ALTER TABLE projection.fact ADD chat boolean NOT NULL DEFAULT false, ADD user_id text;
ALTER TABLE projection.fact ALTER chat DROP DEFAULT;

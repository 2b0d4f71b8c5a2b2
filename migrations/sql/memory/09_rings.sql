CREATE VIEW memory.scenes WITH (security_barrier) AS
SELECT
    v.name AS persona,
    s.number,
    s.ring,
    coalesce(m.started_at, s.started_at) AS started_at,
    coalesce(m.ended_at, s.ended_at) AS ended_at,
    m.text AS summary,
    m.conversation,
    CASE WHEN m.is_written THEN m.model END AS model,
    m.kept_thousandths / 1000::float8 AS kept
FROM access.visible v
JOIN projection.scene s USING (persona)
LEFT JOIN projection.scene_summary m ON (m.persona, m.seq) = (s.persona, s.summary_seq)
WHERE m.text IS DISTINCT FROM '';

COMMENT ON VIEW memory.scenes IS 'Stretches of conversation. Join memory.messages on scene = number to replay one.';
COMMENT ON COLUMN memory.scenes.summary IS 'Null while it waits to be summarised, as after an erasure.';
COMMENT ON COLUMN memory.scenes.model IS 'The model that wrote the summary; null for an extract.';
COMMENT ON COLUMN memory.scenes.kept IS 'The share of the scene''s key content that the summary holds.';

CREATE VIEW memory.chapters WITH (security_barrier) AS
SELECT
    v.name AS persona,
    l.ring,
    l.line,
    l.parent,
    CASE WHEN l.parent IS NOT NULL THEN l.scenes[1] END AS scene,
    l.text,
    l.scenes,
    l.message_seqs,
    c.edition
FROM access.visible v
JOIN projection.chapter c USING (persona)
JOIN projection.chapter_line l USING (persona, ring)
WHERE c.retracted_seq IS NULL;

COMMENT ON VIEW memory.chapters IS 'The latest edition of each ring''s timeline, as a tree of lines.';
COMMENT ON COLUMN memory.chapters.parent IS 'The line of its topic; null for a topic.';
COMMENT ON COLUMN memory.chapters.scenes IS 'For a topic, all of its scenes, even those that got no line.';
COMMENT ON COLUMN memory.chapters.message_seqs IS 'The messages that the line stands for.';

CREATE VIEW memory.rings WITH (security_barrier) AS
SELECT
    v.name AS persona,
    r.number,
    r.era,
    coalesce(l.started_at, r.started_at) AS started_at,
    coalesce(l.ended_at, r.ended_at) AS ended_at,
    l.stage,
    l.motto,
    l.text AS change,
    NOT r.closed AS provisional,
    r.reason,
    r.score_hundredths / 100::float8 AS score
FROM access.visible v
JOIN projection.ring r USING (persona)
LEFT JOIN LATERAL (
    SELECT * FROM projection.ring_line l
    WHERE (l.persona, l.ring) = (r.persona, r.number) AND l.retracted_seq IS NULL
    ORDER BY l.seq DESC
    LIMIT 1
) l ON true
WHERE l.stage IS DISTINCT FROM '';

COMMENT ON VIEW memory.rings IS 'The stages of a life. Numbers are permanent ids, so sort by started_at.';
COMMENT ON COLUMN memory.rings.era IS 'The era that the page folds it into, counted from the oldest; else null.';
COMMENT ON COLUMN memory.rings.stage IS 'Null while it waits to be described, as after an erasure.';
COMMENT ON COLUMN memory.rings.reason IS
    'What opened it: first, history, silence, topic, mood, full, axiom, anchor or admin.';

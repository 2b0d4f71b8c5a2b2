CREATE VIEW memory.emotions WITH (security_barrier) AS
SELECT
    v.name AS persona,
    a.seq,
    a.valence / 1000::float8 AS valence,
    a.arousal / 1000::float8 AS arousal,
    nullif(c.image, '') AS image
FROM access.visible v
JOIN projection.appraisal a USING (persona)
LEFT JOIN LATERAL (
    SELECT image FROM projection.card c WHERE (c.persona, c.message_seq) = (a.persona, a.seq) ORDER BY c.seq DESC LIMIT 1
) c ON true;

COMMENT ON VIEW memory.emotions IS 'The appraisal of each perception. Retracted ones are left out.';
COMMENT ON COLUMN memory.emotions.seq IS 'The perception''s own seq, as in memory.messages.';
COMMENT ON COLUMN memory.emotions.valence IS 'From -1, unpleasant, to 1, pleasant.';
COMMENT ON COLUMN memory.emotions.arousal IS 'From 0, calm, to 1, excited.';
COMMENT ON COLUMN memory.emotions.image IS 'The image on the intent card of its turn, if it had one.';

CREATE VIEW memory.associations WITH (security_barrier) AS
SELECT v.name AS persona, e.later AS from_seq, e.earlier AS to_seq, e.strength / 1000::float8 AS weight, e.recalls
FROM access.visible v
JOIN projection.edge e USING (persona);

COMMENT ON VIEW memory.associations IS 'Emotional edges. Each is listed once, and is followed both ways.';
COMMENT ON COLUMN memory.associations.weight IS 'From 0 to 1. It grows when both ends are recalled together.';

CREATE VIEW memory.moods WITH (security_barrier) AS
SELECT
    v.name AS persona,
    m.counts_from AS seq,
    m.at,
    m.valence / 1000::float8 AS valence,
    m.arousal / 1000::float8 AS arousal,
    m.cause
FROM access.visible v
JOIN projection.mood m USING (persona);

COMMENT ON VIEW memory.moods IS 'The state just after each thing that moved it.';

CREATE VIEW memory.narratives WITH (security_barrier) AS
SELECT v.name AS persona, n.seq, n.at, n.text
FROM access.visible v
JOIN projection.narrative n USING (persona);

COMMENT ON VIEW memory.narratives IS 'Who the persona has lately been, written every so many turns.';

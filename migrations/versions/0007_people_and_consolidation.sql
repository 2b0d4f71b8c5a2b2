-- People, and what consolidation records of a fact. The projector has a new version, so its rows are made again.

CREATE TABLE projection.fact_confirmation (
    persona uuid NOT NULL,
    fact bigint NOT NULL,
    seq bigint NOT NULL,
    said_at timestamptz NOT NULL,
    source_seqs bigint[] NOT NULL,
    PRIMARY KEY (persona, fact, seq)
);

CREATE TABLE projection.person_note (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    person bigint NOT NULL,
    at timestamptz NOT NULL,
    merged boolean NOT NULL,
    subject text NOT NULL,
    user_id text,
    name text NOT NULL,
    aliases text[] NOT NULL,
    relation text NOT NULL,
    PRIMARY KEY (persona, seq)
);

ALTER TABLE projection.fact
    ADD importance text,
    ADD lasts text,
    ADD sensitive boolean NOT NULL DEFAULT false,
    ADD said_at timestamptz,
    ADD happens_at timestamptz,
    ADD corrects bigint[],
    ADD people bigint[] NOT NULL DEFAULT '{}';
ALTER TABLE projection.fact ALTER sensitive DROP DEFAULT, ALTER people DROP DEFAULT;
CREATE INDEX fact_with_an_end ON projection.fact (persona) WHERE valid_to IS NOT NULL OR corrects IS NOT NULL;

TRUNCATE projection.unexamined;
ALTER TABLE projection.unexamined
    ADD at timestamptz NOT NULL,
    ADD bytes integer NOT NULL,
    ADD conversation text NOT NULL;

CREATE OR REPLACE VIEW memory.facts WITH (security_barrier) AS
SELECT
    v.name AS persona,
    f.seq AS id,
    f.subject,
    f.text,
    f.valid_from,
    least(f.valid_to, successor.begins) AS valid_to,
    coalesce((
        SELECT p.pinned FROM projection.fact_pin p WHERE p.persona = f.persona AND p.fact = f.seq
        ORDER BY p.seq DESC LIMIT 1
    ), false) AS pinned,
    f.source_seqs,
    f.learned_at,
    successor.seq AS superseded_by,
    f.model,
    f.topic,
    f.importance,
    f.lasts,
    f.sensitive,
    f.happens_at,
    f.people
FROM access.visible v
JOIN projection.fact f USING (persona)
LEFT JOIN LATERAL (
    SELECT later.seq, greatest(later.valid_from, CASE WHEN later.lasts <> 'once' THEN later.happens_at END) AS begins
    FROM projection.fact_succession s
    JOIN projection.fact later ON later.persona = s.persona AND later.seq = s.later
    WHERE s.persona = f.persona AND s.earlier = f.seq AND later.retracted_seq IS NULL
    ORDER BY begins, later.seq
    LIMIT 1
) successor ON true
WHERE f.retracted_seq IS NULL;

COMMENT ON COLUMN memory.facts.topic IS 'Such as health, home or job; null if an admin or app gave it.';
COMMENT ON COLUMN memory.facts.importance IS 'vital, major, ordinary or minor; null if nobody has rated it.';
COMMENT ON COLUMN memory.facts.lasts IS 'lasting, weeks or once.';
COMMENT ON COLUMN memory.facts.sensitive IS 'It is intimate, or was told in confidence.';
COMMENT ON COLUMN memory.facts.happens_at IS 'The start of the day on which it happens or takes effect.';
COMMENT ON COLUMN memory.facts.people IS 'The ids in memory.people of those whom it is about.';

CREATE VIEW memory.people WITH (security_barrier) AS
SELECT
    v.name AS persona,
    newest.person AS id,
    newest.name,
    ARRAY(
        SELECT DISTINCT alias COLLATE "C" FROM projection.person_note n, unnest(n.aliases || n.name) alias
        WHERE n.persona = v.persona AND n.person = newest.person AND alias <> newest.name
        ORDER BY 1
    ) AS aliases,
    coalesce((
        SELECT n.relation FROM projection.person_note n
        WHERE n.persona = v.persona AND n.person = newest.person AND n.relation <> ''
        ORDER BY n.merged, n.at DESC, n.seq DESC LIMIT 1
    ), '') AS relation,
    newest.subject
FROM access.visible v,
LATERAL (
    SELECT DISTINCT ON (n.person) n.person, n.name, n.subject FROM projection.person_note n WHERE n.persona = v.persona
    ORDER BY n.person, n.merged, n.at DESC, n.seq DESC
) newest;

COMMENT ON VIEW memory.people IS 'The people and pets that users talk about. Two with one name are two rows.';
COMMENT ON COLUMN memory.people.relation IS 'To the subject, such as sister or colleague.';
COMMENT ON COLUMN memory.people.subject IS 'The speaker in whose life they are.';

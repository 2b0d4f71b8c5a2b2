CREATE VIEW memory.facts WITH (security_barrier) AS
SELECT
    v.name AS persona,
    f.seq AS id,
    f.subject,
    f.text,
    f.valid_from,
    least(f.valid_to, successor.valid_from) AS valid_to,
    coalesce(
        (SELECT pinned FROM projection.fact_pin p WHERE (p.persona, p.fact) = (f.persona, f.seq) ORDER BY p.seq DESC LIMIT 1),
        false
    ) AS pinned,
    f.source_seqs,
    f.learned_at,
    successor.seq AS superseded_by,
    f.model
FROM access.visible v
JOIN projection.fact f USING (persona)
LEFT JOIN LATERAL (
    SELECT later.seq, later.valid_from
    FROM projection.fact_succession s
    JOIN projection.fact later ON (later.persona, later.seq) = (s.persona, s.later)
    WHERE (s.persona, s.earlier) = (f.persona, f.seq) AND later.retracted_seq IS NULL
    ORDER BY later.valid_from, later.seq
    LIMIT 1
) successor ON true
WHERE f.retracted_seq IS NULL;

COMMENT ON VIEW memory.facts IS 'What is true, and what was. Corrected and retracted facts are left out.';
COMMENT ON COLUMN memory.facts.id IS 'The seq of the event that added it.';
COMMENT ON COLUMN memory.facts.valid_to IS 'When it stopped being true; null while it holds.';
COMMENT ON COLUMN memory.facts.model IS 'The model that extracted it; null if an admin or app gave it.';

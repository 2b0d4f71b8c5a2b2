CREATE VIEW memory.forecasts WITH (security_barrier) AS
SELECT
    v.name AS persona,
    f.id,
    f.seq,
    f.type,
    f.status,
    CASE WHEN is_shown THEN f.text END AS conclusion,
    CASE WHEN is_shown THEN string_to_array(f.reasoning, E'\n') END AS steps,
    f.band AS confidence,
    f.probability_millionths / 1e6::float8 AS probability,
    f.corrected_millionths / 1e6::float8 AS corrected_probability,
    f.created_at,
    f.due_at,
    f.status = 'pending' AND f.due_at < now() AS overdue,
    CASE WHEN is_shown THEN f.subject END AS subject,
    CASE WHEN is_shown THEN f.tags END AS tags,
    f.source_seqs,
    f.model,
    verdict.at AS resolved_at,
    verdict.text AS happened,
    verdict.came_true,
    verdict.deviation,
    verdict.lesson,
    verdict.evidence_seqs,
    verdict.model AS judged_by,
    f.fact_seq AS fact_id
FROM access.visible v
JOIN projection.forecast f USING (persona)
CROSS JOIN LATERAL (SELECT v.is_auditor OR NOT f.retracted) rights (is_shown)
LEFT JOIN LATERAL (
    SELECT * FROM projection.forecast_finding WHERE (persona, seq) = (f.persona, f.verdict_seq) OFFSET 0
) verdict ON true;

COMMENT ON VIEW memory.forecasts IS 'What is expected, and how it turned out. None of it is a fact.';
COMMENT ON COLUMN memory.forecasts.status IS 'pending, verified, not_happened, partial or void.';
COMMENT ON COLUMN memory.forecasts.conclusion IS 'Null once erased. For an app, also null once a source is retracted.';
COMMENT ON COLUMN memory.forecasts.corrected_probability IS 'What the track record made of it when it was logged.';
COMMENT ON COLUMN memory.forecasts.judged_by IS 'The model whose verdict it is; null for an admin''s or app''s own.';
COMMENT ON COLUMN memory.forecasts.fact_id IS 'The fact that its outcome was written back as.';

-- The same figures as forecasts/calibration.py gives; a test holds the two together.
CREATE VIEW memory.calibration WITH (security_barrier) AS
SELECT
    persona,
    dimension,
    name,
    n AS resolved,
    brier,
    mean_probability,
    observed,
    (observed + shift / 2 - spread) / (1 + shift) AS low,
    (observed + shift / 2 + spread) / (1 + shift) AS high,
    greatest(0, 30 - n) AS needed,
    overdue,
    overdue::float8 / nullif(n + overdue, 0) AS overdue_share,
    brier_if_overdue_failed
FROM (
    SELECT
        v.name AS persona,
        grouped.dimension,
        grouped.name,
        count(outcome) AS n,
        avg((p - outcome) ^ 2) AS brier,
        avg(p) FILTER (WHERE outcome IS NOT NULL) AS mean_probability,
        avg(outcome) AS observed,
        count(*) FILTER (WHERE is_overdue) AS overdue,
        avg((p - coalesce(outcome, 0)) ^ 2) FILTER (WHERE outcome IS NOT NULL OR is_overdue) AS brier_if_overdue_failed
    FROM access.visible v
    JOIN projection.forecast f USING (persona),
    LATERAL (
        SELECT
            f.probability_millionths / 1e6::float8,
            CASE f.status WHEN 'verified' THEN 1 WHEN 'partial' THEN 0.5 WHEN 'not_happened' THEN 0 END::float8,
            f.status = 'pending' AND f.due_at < now()
    ) scored (p, outcome, is_overdue),
    LATERAL (
        VALUES ('all', 'all'), ('band', f.band), ('type', f.type) UNION ALL SELECT 'tag', unnest(f.tags)
    ) grouped (dimension, name)
    WHERE f.status <> 'void'
    GROUP BY 1, 2, 3
) totals,
LATERAL (SELECT 1.96 ^ 2 / nullif(n, 0)::float8) wilson (shift),
LATERAL (SELECT sqrt(shift * observed * (1 - observed) + shift ^ 2 / 4)) width (spread);

COMMENT ON VIEW memory.calibration IS 'How well the probabilities matched the outcomes. A partial one counts as 0.5.';
COMMENT ON COLUMN memory.calibration.dimension IS 'all, band, type or tag; name is the band, type or tag.';
COMMENT ON COLUMN memory.calibration.low IS 'With high, the 95% Wilson interval of observed.';
COMMENT ON COLUMN memory.calibration.needed IS 'How many more outcomes it takes before the row means something.';
COMMENT ON COLUMN memory.calibration.overdue_share IS 'Of the resolved and the overdue forecasts together.';

CREATE VIEW memory.identity_checks WITH (security_barrier) AS
SELECT
    v.name AS persona,
    c.seq,
    c.at,
    c.message_seq,
    c.subject_seq,
    c.draft,
    NOT c.is_reply AS rejected,
    c.level,
    c.faults = '{}' AS passed,
    c.score_thousandths / 1000::float8 AS score,
    c.faults,
    c.broken AS anchor_seqs,
    c.reinforced,
    c.complete
FROM access.visible v
JOIN projection.identity_check c USING (persona)
WHERE v.is_auditor OR (c.kept AND NOT c.retracted);

COMMENT ON VIEW memory.identity_checks IS
    'The verifier''s result for each reply. Only auditors see those of rejected drafts and retracted replies.';
COMMENT ON COLUMN memory.identity_checks.subject_seq IS 'The reply or rejected draft that was checked.';
COMMENT ON COLUMN memory.identity_checks.draft IS 'Which of the turn''s drafts it was, from 1.';
COMMENT ON COLUMN memory.identity_checks.anchor_seqs IS 'The anchors that it went against.';
COMMENT ON COLUMN memory.identity_checks.reinforced IS 'Whether its context repeated anchors because of drift.';
COMMENT ON COLUMN memory.identity_checks.complete IS 'False if part of the check could not be made.';

CREATE VIEW memory.axioms WITH (security_barrier) AS
SELECT v.name AS persona, a.seq AS id, a.text, a.status, a.replaces, a.source_seqs, a.proposed_at, a.proposed_by
FROM access.visible v
JOIN projection.axiom_status a USING (persona);

COMMENT ON VIEW memory.axioms IS 'Locked beliefs, and proposals for them. Only the approved ones reach a prompt.';
COMMENT ON COLUMN memory.axioms.text IS 'Null for a proposal to retire the axiom that it replaces.';
COMMENT ON COLUMN memory.axioms.status IS 'proposed, approved, rejected, replaced or retired.';

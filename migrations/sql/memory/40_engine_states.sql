CREATE VIEW memory.engine_states WITH (security_barrier) AS
SELECT
    v.name AS persona,
    s.seq,
    s.tick,
    s.at,
    s.phi_thousandths / 1000::float8 AS net_phi,
    s.phi_version,
    s.richness_thousandths / 1000::float8 AS richness,
    s.diversity_thousandths / 1000::float8 AS diversity,
    s.integration_thousandths / 1000::float8 AS integration,
    s.clustering_thousandths / 1000::float8 AS clustering,
    s.coherence_thousandths / 1000::float8 AS coherence,
    s.grounding_thousandths / 1000::float8 AS grounding,
    s.variance_thousandths / 1000::float8 AS variance,
    s.feeling,
    s.chain AS chain_seqs,
    s.dimensions,
    s.at_rest,
    s.reset
FROM access.visible v
JOIN projection.engine_state s USING (persona);

COMMENT ON VIEW memory.engine_states IS 'Each logged state of the field. The ticks in between are not stored.';
COMMENT ON COLUMN memory.engine_states.net_phi IS
    'The field''s structure, less a shuffled field''s. The six columns from richness on are its components, also net.';
COMMENT ON COLUMN memory.engine_states.phi_version IS 'Compare only values of one version.';
COMMENT ON COLUMN memory.engine_states.feeling IS 'The state in set words.';
COMMENT ON COLUMN memory.engine_states.chain_seqs IS 'The memories and anchors that the field last passed, in order.';
COMMENT ON COLUMN memory.engine_states.at_rest IS 'If so, no later state is logged until something new arrives.';
COMMENT ON COLUMN memory.engine_states.reset IS 'Why the field starts afresh here: start, erasure or settings.';

CREATE VIEW memory.anchors WITH (security_barrier) AS
SELECT
    v.name AS persona,
    a.seq,
    a.type,
    a.content,
    a.confidence_thousandths / 1000::float8 AS confidence,
    a.origin,
    a.verified_at,
    a.upheld AS times_verified,
    a.drift_thousandths / 1000::float8 AS drift
FROM access.visible v
JOIN projection.anchor a USING (persona);

COMMENT ON VIEW memory.anchors IS 'What holds of the persona in every conversation.';
COMMENT ON COLUMN memory.anchors.confidence IS 'How sure the reading was, moved by the replies that upheld or broke it.';
COMMENT ON COLUMN memory.anchors.origin IS 'Where it was read: a file, or a field of a character card.';
COMMENT ON COLUMN memory.anchors.verified_at IS 'When a kept reply last bore it out.';
COMMENT ON COLUMN memory.anchors.drift IS 'The share of the last ten replies that went against it.';

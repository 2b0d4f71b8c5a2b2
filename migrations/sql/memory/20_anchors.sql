CREATE VIEW memory.anchors WITH (security_barrier) AS
SELECT v.name AS persona, a.seq, a.type, a.content, a.confidence_thousandths / 1000::float8 AS confidence, a.origin
FROM access.visible v
JOIN projection.anchor a USING (persona);

COMMENT ON VIEW memory.anchors IS 'What holds of the persona in every conversation.';
COMMENT ON COLUMN memory.anchors.origin IS 'Where it was read, such as a field of a character card.';

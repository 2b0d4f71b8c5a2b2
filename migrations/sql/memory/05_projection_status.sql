CREATE VIEW memory.projection_status WITH (security_barrier) AS
SELECT v.name AS persona, p.name AS projection, p.seq, p.head, p.head - p.seq AS lag, p.halted, p.failed_seq, p.error
FROM access.visible v
JOIN projection.progress p USING (persona);

COMMENT ON VIEW memory.projection_status IS 'How far each projection of each persona has followed the log.';
COMMENT ON COLUMN memory.projection_status.lag IS 'The number of events that it has yet to take in.';
COMMENT ON COLUMN memory.projection_status.halted IS 'It has stopped at failed_seq, and waits for an admin.';

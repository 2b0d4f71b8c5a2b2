CREATE VIEW memory.messages WITH (security_barrier) AS
SELECT v.name AS persona, m.seq, m.id, m.conversation, s.scene, m.speaker, m.role, m.at, m.text, m.generated, m.hearsay
FROM access.visible v
JOIN projection.message m USING (persona)
LEFT JOIN projection.scene_message s USING (persona, seq)
WHERE m.kept_seq IS NOT NULL AND m.retracted_seq IS NULL;

COMMENT ON VIEW memory.messages IS 'What was perceived, and the replies that were kept. Retracted ones are left out.';
COMMENT ON COLUMN memory.messages.id IS 'The caller''s own id for the message, if it gave one.';
COMMENT ON COLUMN memory.messages.scene IS 'The number of its scene. Live talk gets one within 30 minutes.';
COMMENT ON COLUMN memory.messages.hearsay IS 'True for another persona''s broadcast; the speaker is that persona.';
COMMENT ON COLUMN memory.messages.role IS 'user or assistant.';
COMMENT ON COLUMN memory.messages.generated IS 'True for a reply made here, false for an imported assistant line.';

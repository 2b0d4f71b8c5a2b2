CREATE VIEW memory.replies WITH (security_barrier) AS
SELECT
    v.name AS persona,
    m.seq,
    m.conversation,
    m.at,
    m.text,
    (reply.body ->> 'message_seq')::bigint AS message_seq,
    reply.body ->> 'model' AS model,
    reply.body ->> 'finish_reason' AS finish_reason,
    (reply.body ->> 'prompt_tokens')::integer AS prompt_tokens,
    (reply.body ->> 'completion_tokens')::integer AS completion_tokens,
    m.kept_seq IS NOT NULL AS kept,
    m.retracted_seq IS NOT NULL AS retracted
FROM access.visible v
JOIN projection.message m USING (persona)
CROSS JOIN LATERAL (SELECT b.body::jsonb FROM log.body b WHERE (b.persona, b.seq) = (m.persona, m.seq) OFFSET 0) reply
WHERE m.generated AND (v.is_auditor OR (m.kept_seq IS NOT NULL AND m.retracted_seq IS NULL));

COMMENT ON VIEW memory.replies IS 'The replies generated here. Only auditors see those that are retracted or not kept.';
COMMENT ON COLUMN memory.replies.message_seq IS 'The message that it answers.';
COMMENT ON COLUMN memory.replies.finish_reason IS '"length" if the model was cut off at its token limit.';

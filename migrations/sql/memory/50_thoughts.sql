CREATE VIEW memory.thoughts WITH (security_barrier) AS
SELECT
    v.name AS persona,
    i.seq,
    i.type,
    i.attention / 100::float8 AS attention,
    coalesce(i.text, m.text) AS text,
    i.at,
    i.role,
    i.cause_seq,
    i.raised_by,
    i.pull > 0 AS settled
FROM access.visible v
JOIN projection.stream_item i USING (persona)
LEFT JOIN projection.message m ON (m.persona, m.seq) = (i.persona, i.seq);

COMMENT ON VIEW memory.thoughts IS 'The stream: perceptions, thoughts, emotions and motives. Retracted ones are left out.';
COMMENT ON COLUMN memory.thoughts.seq IS 'For a perception, its own seq, as in memory.messages.';
COMMENT ON COLUMN memory.thoughts.attention IS 'From 0 to 10.';
COMMENT ON COLUMN memory.thoughts.role IS 'The role that wrote it, if one did.';
COMMENT ON COLUMN memory.thoughts.cause_seq IS 'The item that set it off.';
COMMENT ON COLUMN memory.thoughts.raised_by IS 'The memory or knowledge that raised its attention.';
COMMENT ON COLUMN memory.thoughts.settled IS 'Whether it is in long-term memory, from where it raises related items.';

-- Let the model review what is left alone

CREATE TABLE projection.unreviewed (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

-- A review adds lines to a matter, and releases others.
CREATE OR REPLACE FUNCTION log.left_alone(target uuid, known_at bigint DEFAULT 9223372036854775807)
RETURNS TABLE (seq bigint, matter bigint, is_raised boolean)
LANGUAGE plpgsql STABLE ROWS 20 SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (
        SELECT FROM log.event e WHERE e.persona = target AND e.type = 'matter.left' AND e.type <> 'message.perceived'
    ) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE said AS (
        SELECT e.seq, e.type, coalesce((b.body ->> 'matter')::bigint, e.seq) AS matter, b.body -> 'seqs' AS seqs,
            b.body -> 'released' AS released
        FROM log.event e,
            LATERAL (SELECT body::jsonb FROM log.body b WHERE (b.persona, b.seq) = (target, e.seq) OFFSET 0) b
        WHERE e.persona = target AND e.type IN ('matter.left', 'matter.raised', 'matter.reviewed', 'matter.reopened')
            AND e.type <> 'message.perceived' AND e.seq + 0 <= known_at
    ), hidden AS (
        SELECT e.seq, e.uid, said.matter, said.type = 'matter.raised' AS is_raised
        FROM said, jsonb_array_elements_text(said.seqs) wanted,
            LATERAL (SELECT seq, uid FROM log.event e WHERE (e.persona, e.seq) = (target, wanted::bigint) OFFSET 0) e
        WHERE said.matter NOT IN (SELECT matter FROM said WHERE type = 'matter.reopened')
            AND NOT EXISTS (
                SELECT FROM said review
                WHERE review.type = 'matter.reviewed' AND review.matter = said.matter AND review.seq > said.seq
                    AND review.released @> to_jsonb(e.seq)
            )
        UNION
        SELECT made.seq, made.uid, hidden.matter, hidden.is_raised
        FROM hidden, LATERAL (
            SELECT persona, seq, uid, type, sources FROM log.event
            WHERE (sources || saw) <> '{}' AND (sources || saw) @> ARRAY[hidden.uid] OFFSET 0
        ) made
        -- These two hold no words, and outlast their sources.
        WHERE made.persona = target AND hidden.uid = ANY(made.sources)
            AND made.type NOT IN ('event.retracted', 'engine.fed')
    )
    SELECT hidden.seq, hidden.matter, hidden.is_raised FROM hidden;
END $$;

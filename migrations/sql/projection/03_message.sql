CREATE TABLE projection.message (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    kept_seq bigint,
    retracted_seq bigint,
    message_seq bigint,
    live boolean NOT NULL,
    generated boolean NOT NULL,
    hearsay boolean NOT NULL,
    digest bytea,
    id text,
    conversation text NOT NULL,
    speaker text,
    role text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE INDEX message_by_conversation ON projection.message (persona, conversation, at, seq);
CREATE INDEX message_by_digest ON projection.message (persona, digest, seq) WHERE digest IS NOT NULL;
-- By the position from which a message shows for good, so that a recall needn't pass every reply ever kept.
-- The condition is an equality, which the planner takes to be rare even without statistics.
CREATE INDEX message_ever_hidden
    ON projection.message (persona, coalesce(CASE WHEN retracted_seq IS NULL THEN kept_seq END, 9223372036854775807))
    WHERE (kept_seq IS DISTINCT FROM seq OR retracted_seq IS NOT NULL)::integer = 1;

-- The workers' own notes. None of it comes from the log, and losing it costs only repeated work.

-- What each queue was last told of a persona, so that it never holds a pile of the same message.
CREATE TABLE projection.notice (
    persona uuid NOT NULL,
    queue text NOT NULL,
    seq bigint NOT NULL,
    queued boolean NOT NULL,
    -- When to tell it again even without news: the message may be lost, or work may be left.
    repeat_at timestamptz,
    PRIMARY KEY (persona, queue)
) WITH (fillfactor = 50);

CREATE TABLE projection.worker (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

-- Subjects that a deriver has started on and not yet answered.
CREATE TABLE projection.attempt (
    persona uuid NOT NULL,
    deriver text NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    attempts integer NOT NULL,
    retry_at timestamptz NOT NULL,
    error text,
    PRIMARY KEY (persona, deriver, subject, generation)
);

-- Background calls to the language model on the latest day (UTC) that had any.
CREATE TABLE projection.spending (
    persona uuid PRIMARY KEY,
    day date NOT NULL,
    calls integer NOT NULL
);

-- The hash that each stream had when it was last signed, so that the signer needn't open every file.
CREATE TABLE projection.signed (
    persona uuid PRIMARY KEY,
    hash bytea NOT NULL
);

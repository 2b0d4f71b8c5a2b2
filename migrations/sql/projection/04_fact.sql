CREATE TABLE projection.fact (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz,
    learned_at timestamptz NOT NULL,
    retracted_seq bigint,
    source_seqs bigint[] NOT NULL,
    subject text NOT NULL,
    text text NOT NULL,
    topic text,
    model text,
    PRIMARY KEY (persona, seq)
);

-- The earlier fact ends where the later begins, for as long as the later is neither erased nor retracted.
CREATE TABLE projection.fact_succession (
    persona uuid NOT NULL,
    earlier bigint NOT NULL,
    later bigint NOT NULL,
    PRIMARY KEY (persona, earlier, later)
);

CREATE TABLE projection.fact_pin (
    persona uuid NOT NULL,
    fact bigint NOT NULL,
    seq bigint NOT NULL,
    pinned boolean NOT NULL,
    PRIMARY KEY (persona, fact, seq)
);

-- The messages that wait for fact extraction.
CREATE TABLE projection.unexamined (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE TABLE projection.ring (
    persona uuid NOT NULL,
    number integer NOT NULL,
    era integer,
    -- The time that it claims scenes from. The page shows the dates of its line.
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    closed boolean NOT NULL,
    score_hundredths integer NOT NULL,
    cause_seq bigint,
    changed_seq bigint NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (persona, number)
);

-- Every edition, since the page can be read as it was known earlier.
CREATE TABLE projection.ring_line (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    seq bigint NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    first_day date NOT NULL,
    last_day date NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL,
    is_final boolean NOT NULL,
    language text NOT NULL,
    stage text NOT NULL,
    motto text NOT NULL,
    text text NOT NULL,
    scenes integer[] NOT NULL,
    PRIMARY KEY (persona, ring, seq)
);

-- The latest edition only; the log has the others.
CREATE TABLE projection.chapter (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    seq bigint NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    edition integer NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL,
    PRIMARY KEY (persona, ring)
);

CREATE TABLE projection.chapter_line (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    line integer NOT NULL,
    parent integer,
    text text NOT NULL,
    scenes integer[] NOT NULL,
    message_seqs bigint[] NOT NULL,
    PRIMARY KEY (persona, ring, line)
);

-- At most one row: its subject is the event that placed scenes last.
CREATE TABLE projection.unplaced (LIKE projection.unexamined INCLUDING ALL);
-- Rings, by number, whose chapter or line is out of date.
CREATE TABLE projection.undescribed (LIKE projection.unexamined INCLUDING ALL);

-- Score replies later and keep self statements

CREATE TABLE projection.self_statement (
    persona UUID NOT NULL,
    subject_seq BIGINT NOT NULL,
    span_start INTEGER NOT NULL,
    span_end INTEGER NOT NULL,
    question_seq BIGINT,
    terms TEXT[] NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (persona, subject_seq, span_start)
);

CREATE TABLE projection.unjudged_reply (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE TABLE projection.unscored_reply (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

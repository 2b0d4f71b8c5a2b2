CREATE TABLE projection.forecast_number (
    persona uuid NOT NULL,
    forecast bigint NOT NULL,
    day date NOT NULL,
    number integer NOT NULL,
    PRIMARY KEY (persona, forecast)
);

CREATE TABLE projection.forecast (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    created_at timestamptz NOT NULL,
    due_at timestamptz,
    verdict_seq bigint,
    suggestion_seq bigint,
    fact_seq bigint,
    probability_millionths integer,
    corrected_millionths integer,
    retracted boolean NOT NULL,
    id text NOT NULL,
    status text NOT NULL,
    type text,
    band text,
    text text,
    reasoning text,
    subject text,
    model text,
    tags text[] NOT NULL,
    source_seqs bigint[] NOT NULL,
    keywords text[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE INDEX forecast_pending ON projection.forecast (persona, due_at) WHERE status = 'pending';

-- Verdicts, and a model's suggestions of them.
CREATE TABLE projection.forecast_finding (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    status text NOT NULL,
    text text,
    came_true text,
    deviation text,
    lesson text,
    model text,
    evidence_seqs bigint[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.forecast_evidence (
    persona uuid NOT NULL,
    forecast bigint NOT NULL,
    seq bigint NOT NULL,
    fit_hundredths integer NOT NULL,
    state text NOT NULL,
    PRIMARY KEY (persona, forecast, seq)
);

-- What waits: forecasts for a search by meaning, and for the model's verdict; verdicts for their fact; the schedule.
CREATE TABLE projection.unsearched (LIKE projection.unexamined INCLUDING ALL, due_at timestamptz NOT NULL);
CREATE TABLE projection.unjudged (LIKE projection.unexamined INCLUDING ALL);
CREATE TABLE projection.unrecorded (LIKE projection.unexamined INCLUDING ALL);
CREATE TABLE projection.unproposed (
    LIKE projection.unsearched INCLUDING ALL,
    every_days integer NOT NULL,
    type text NOT NULL
);

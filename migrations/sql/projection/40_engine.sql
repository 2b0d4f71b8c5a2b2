CREATE TABLE projection.engine_state (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    tick bigint NOT NULL,
    at timestamptz NOT NULL,
    dimensions integer NOT NULL,
    phi_version integer NOT NULL,
    phi_thousandths integer NOT NULL,
    richness_thousandths integer NOT NULL,
    diversity_thousandths integer NOT NULL,
    integration_thousandths integer NOT NULL,
    clustering_thousandths integer NOT NULL,
    coherence_thousandths integer NOT NULL,
    grounding_thousandths integer NOT NULL,
    variance_thousandths integer NOT NULL,
    at_rest boolean NOT NULL,
    reset text,
    feeling text NOT NULL,
    chain bigint[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.episode (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    place integer NOT NULL,
    tick bigint NOT NULL,
    at timestamptz NOT NULL,
    step bigint NOT NULL,
    PRIMARY KEY (persona, seq, place)
);

CREATE INDEX episode_by_step ON projection.episode (step, persona);

CREATE TABLE projection.self_patch (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    statement_seq bigint NOT NULL,
    anchor_seq bigint NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL,
    PRIMARY KEY (persona, seq)
);

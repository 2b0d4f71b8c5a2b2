-- Valence, arousal and strength are in thousandths.

CREATE TABLE projection.unappraised (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE INDEX unappraised_live ON projection.unappraised (persona, subject) WHERE live;

CREATE TABLE projection.appraisal (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    valence integer NOT NULL,
    arousal integer NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.edge (
    persona uuid NOT NULL,
    later bigint NOT NULL,
    earlier bigint NOT NULL,
    strength integer NOT NULL,
    recalls integer NOT NULL,
    PRIMARY KEY (persona, later, earlier)
);

-- The persona comes second, so that a planner with stale statistics can't take this for a way to scan one.
CREATE INDEX edge_by_earlier ON projection.edge (earlier, persona);

CREATE TABLE projection.open_ends (
    persona uuid NOT NULL,
    cell integer NOT NULL,
    ends bytea NOT NULL,
    PRIMARY KEY (persona, cell)
) WITH (fillfactor = 50);

CREATE TABLE projection.mood (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    counts_from bigint NOT NULL,
    at timestamptz NOT NULL,
    valence integer NOT NULL,
    arousal integer NOT NULL,
    state integer[] NOT NULL,
    cause text NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.recollection (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    seqs bigint[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.card (
    persona uuid NOT NULL,
    message_seq bigint NOT NULL,
    seq bigint NOT NULL,
    image text NOT NULL,
    PRIMARY KEY (persona, message_seq, seq)
);

CREATE TABLE projection.narrative (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (persona, seq)
);

-- Let the model write rings and eras. The projector has a new version, so its rows are made again.

CREATE TABLE projection.era_line (
    persona UUID NOT NULL,
    first_ring INTEGER NOT NULL,
    seq BIGINT NOT NULL,
    retracted_seq BIGINT,
    rings INTEGER[] NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (persona, first_ring, seq)
);

CREATE TABLE projection.message_mark (
    persona UUID NOT NULL,
    seq BIGINT NOT NULL,
    message_seq BIGINT NOT NULL,
    by_fact BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL,
    is_change BOOLEAN NOT NULL,
    waits BOOLEAN NOT NULL,
    PRIMARY KEY (persona, seq, message_seq)
);

CREATE TABLE projection.ring_writing (
    persona UUID NOT NULL,
    ring INTEGER NOT NULL,
    seq BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    retracted_seq BIGINT,
    recorded_at TIMESTAMP WITH TIME ZONE NOT NULL,
    PRIMARY KEY (persona, ring, seq)
);

CREATE TABLE projection.unwritten_era (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE TABLE projection.unwritten_narrative (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE TABLE projection.unwritten_ring (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

ALTER TABLE projection.ring
    ADD shaped_seq bigint NOT NULL DEFAULT 0,
    ADD checked_generation bigint,
    ADD checked_chapter bigint,
    ADD checked_line bigint;
ALTER TABLE projection.ring ALTER shaped_seq DROP DEFAULT;

ALTER TABLE projection.ring_line
    ADD is_settled boolean NOT NULL DEFAULT false,
    ADD model text,
    ADD message_seqs bigint[] NOT NULL DEFAULT '{}';
ALTER TABLE projection.ring_line ALTER is_settled DROP DEFAULT, ALTER message_seqs DROP DEFAULT;

ALTER TABLE projection.scene_summary ADD source_bytes integer NOT NULL DEFAULT 0;
ALTER TABLE projection.scene_summary ALTER source_bytes DROP DEFAULT;

COMMENT ON COLUMN memory.rings.reason IS
    'What opened it: first, history, life, silence, topic, mood, full, axiom, anchor or admin.';

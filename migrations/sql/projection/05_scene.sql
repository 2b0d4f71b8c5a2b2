-- How far messages have been cut into scenes, and scenes placed in rings.
CREATE TABLE projection.ring_cursor (
    persona uuid PRIMARY KEY,
    latest_message bigint NOT NULL,
    cut_seq bigint NOT NULL,
    cut_through bigint NOT NULL,
    cut_due_at timestamptz,
    placed_seq bigint NOT NULL,
    -- The axioms, anchors and requests that may yet open a ring.
    cause_seqs bigint[] NOT NULL,
    erasure_seq bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE projection.scene (
    persona uuid NOT NULL,
    number integer NOT NULL,
    ring integer,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    messages integer NOT NULL,
    -- What an admin last asked of its summary: so many times the usual length, and whether from the model.
    room integer NOT NULL,
    by_model boolean NOT NULL,
    live boolean NOT NULL,
    -- A summary of an earlier generation than this is out of date.
    changed_seq bigint NOT NULL,
    summary_seq bigint,
    PRIMARY KEY (persona, number)
);

CREATE INDEX scene_by_ring ON projection.scene (persona, ring, started_at);
CREATE INDEX scene_by_end ON projection.scene (persona, ended_at);

CREATE TABLE projection.scene_message (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scene integer NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE INDEX scene_message_by_scene ON projection.scene_message (scene, persona);

-- Every edition, since recall can ask what was known earlier.
CREATE TABLE projection.scene_summary (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scene integer NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    -- In the speaker's own calendar.
    day date NOT NULL,
    fresh_bytes integer NOT NULL,
    tone_thousandths integer NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL,
    has_news boolean NOT NULL,
    is_written boolean NOT NULL,
    model text,
    conversation text,
    text text NOT NULL,
    term_ids integer[] NOT NULL,
    -- Those that its lines stand for.
    message_seqs bigint[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE INDEX scene_summary_by_scene ON projection.scene_summary (scene, persona, seq);

-- At most one row: its subject is the event that cut scenes last, so that only one answer can follow it.
CREATE TABLE projection.uncut (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

-- Scenes, by number, that wait for an extract, and those that wait for the model.
CREATE TABLE projection.unsummarised (LIKE projection.unexamined INCLUDING ALL);
CREATE TABLE projection.unwritten (LIKE projection.uncut INCLUDING ALL);

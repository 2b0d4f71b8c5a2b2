-- Attention and pull are in hundredths.

CREATE TABLE projection.unattended (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

CREATE TABLE projection.stream_item (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scored_seq bigint NOT NULL,
    at timestamptz NOT NULL,
    cause_seq bigint,
    raised_by bigint,
    attention integer NOT NULL,
    pull integer NOT NULL,
    depth integer NOT NULL,
    live boolean NOT NULL,
    type text NOT NULL,
    role text,
    text text,
    PRIMARY KEY (persona, seq)
);

CREATE INDEX stream_item_live ON projection.stream_item (persona, at) WHERE live;
CREATE INDEX stream_item_settled ON projection.stream_item (persona, scored_seq) WHERE pull > 0;
CREATE INDEX stream_item_by_pull ON projection.stream_item (persona, pull, seq) WHERE pull > 0;

CREATE TABLE projection.watched (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.firing (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    item bigint NOT NULL,
    failed boolean NOT NULL,
    role text NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.thinker (
    persona uuid PRIMARY KEY,
    daily_calls integer NOT NULL
);

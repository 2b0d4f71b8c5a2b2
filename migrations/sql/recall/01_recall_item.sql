CREATE TABLE projection.recall_item (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    -- The speaker's own date. Days are counted from 0001-01-01, which is day 1.
    day integer NOT NULL,
    self_reference smallint NOT NULL,
    asks boolean NOT NULL,
    kind text NOT NULL,
    conversation text,
    speaker text,
    role text,
    -- The first four bytes of each term's MD5, in order.
    terms integer[] NOT NULL,
    -- The first and last day of each period that the text names.
    periods integer[] NOT NULL,
    PRIMARY KEY (persona, seq)
) WITH (toast_tuple_target = 8160);

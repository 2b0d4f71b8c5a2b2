CREATE TABLE projection.recall_item (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    kind text NOT NULL,
    conversation text,
    speaker text,
    role text,
    -- The first four bytes of each term's MD5, in order.
    terms integer[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE log.body (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    salt bytea NOT NULL,
    -- The exact JSON text that was hashed; jsonb would rewrite it.
    body text NOT NULL,
    PRIMARY KEY (persona, seq)
);

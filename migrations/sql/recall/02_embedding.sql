CREATE TABLE projection.embedding (
    persona uuid NOT NULL,
    model text NOT NULL,
    seq bigint NOT NULL,
    whole halfvec NOT NULL,
    passages bytea NOT NULL,
    PRIMARY KEY (persona, model, seq)
);

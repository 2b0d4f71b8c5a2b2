-- Store lasting statements

CREATE TABLE projection.statement (
    persona UUID NOT NULL,
    seq BIGINT NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    chance FLOAT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (persona, seq, start)
);

CREATE TABLE projection.anchor (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    verified_at timestamptz,
    read_thousandths integer NOT NULL,
    confidence_thousandths integer NOT NULL,
    drift_thousandths integer NOT NULL,
    upheld integer NOT NULL,
    broken integer NOT NULL,
    type text NOT NULL,
    origin text NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (persona, seq)
);

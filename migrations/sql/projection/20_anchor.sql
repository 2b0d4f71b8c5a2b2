CREATE TABLE projection.anchor (
    persona uuid NOT NULL,
    type text NOT NULL,
    origin text NOT NULL,
    seq bigint NOT NULL,
    confidence_thousandths integer NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (persona, type, origin)
);

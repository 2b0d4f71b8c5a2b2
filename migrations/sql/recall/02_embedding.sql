-- A row holds up to 16 passages, so that a very long message can be embedded a little at a time.
CREATE TABLE projection.embedding (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    part integer NOT NULL,
    dimensions integer NOT NULL,
    model text NOT NULL,
    -- The mean of the row's passages, for SQL.
    whole halfvec NOT NULL,
    -- For each passage, a little-endian float32 scale and then its vector as int8.
    passages bytea NOT NULL,
    PRIMARY KEY (persona, model, seq, part)
) WITH (toast_tuple_target = 8160);

ALTER TABLE projection.embedding ALTER passages SET STORAGE EXTERNAL;

-- A body in this form is bound now, so callers don't need pgvector's schema on their search path.
CREATE FUNCTION projection.cosine(stored halfvec, wanted vector) RETURNS double precision LANGUAGE sql IMMUTABLE
RETURN nullif(1 - (stored <=> wanted::halfvec), 'NaN');

CREATE FUNCTION projection.dimensions(wanted vector) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN vector_dims(wanted);

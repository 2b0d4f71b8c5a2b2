-- Mend edges and note what is to be scrubbed

CREATE TABLE projection.edge_end (
    persona UUID NOT NULL,
    seq BIGINT NOT NULL,
    appraised_seq BIGINT NOT NULL,
    at_s BIGINT NOT NULL,
    valence INTEGER NOT NULL,
    arousal INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    looked_around BOOLEAN NOT NULL,
    retracted BOOLEAN NOT NULL,
    offers BIGINT[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.joint_recall (
    persona UUID NOT NULL,
    seq BIGINT NOT NULL,
    ends BIGINT[] NOT NULL,
    PRIMARY KEY (persona, seq)
);

CREATE TABLE projection.unscrubbed (
    xid BIGINT NOT NULL,
    erased_at TIMESTAMP WITH TIME ZONE NOT NULL,
    rewritten TEXT[] DEFAULT '{}' NOT NULL,
    PRIMARY KEY (xid)
);

CREATE INDEX edge_end_by_slot ON projection.edge_end USING btree (slot, persona, appraised_seq);

CREATE INDEX edge_end_looking_around ON projection.edge_end USING btree (persona, appraised_seq) WHERE looked_around;

CREATE INDEX joint_recall_by_end ON projection.joint_recall USING gin (ends) WITH (fastupdate=off);

INSERT INTO log.mutex VALUES ('files');

-- Earlier erasures were scrubbed only on request.
INSERT INTO projection.unscrubbed (xid, erased_at)
SELECT pg_current_xact_id()::text::bigint, now()
WHERE EXISTS (SELECT FROM log.event WHERE type IN ('log.erased', 'persona.deleted'));

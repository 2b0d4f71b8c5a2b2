-- The envelope: it holds no user text, and never changes.
CREATE TABLE log.event (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    uid uuid NOT NULL,
    at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    type text NOT NULL,
    actor text NOT NULL,
    sources uuid[] NOT NULL,
    saw uuid[] NOT NULL,
    key bytea,
    commitment bytea NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (persona, seq)
);

-- Forks share uids.
CREATE UNIQUE INDEX event_by_uid ON log.event (uid, persona);
CREATE UNIQUE INDEX event_by_key ON log.event (key, persona) WHERE key IS NOT NULL;
-- Most events are messages, and an import shouldn't pay for an index that they don't need.
CREATE INDEX event_by_type ON log.event (persona, type, seq) WHERE type <> 'message.perceived';
CREATE INDEX hearing_by_broadcast ON log.event ((sources[1])) WHERE type = 'message.perceived' AND sources <> '{}';
CREATE INDEX forking_by_persona ON log.event (persona) WHERE type = 'persona.forked';
CREATE INDEX retraction_by_target ON log.event ((sources[1]), persona) WHERE type = 'event.retracted';

-- Share the servers' state and find active streams

CREATE UNLOGGED TABLE access.allowance (
    token TEXT NOT NULL,
    full_at TIMESTAMP WITH TIME ZONE NOT NULL,
    PRIMARY KEY (token)
);

CREATE UNLOGGED TABLE projection.reply (
    persona UUID NOT NULL,
    message_seq BIGINT NOT NULL,
    attempt UUID NOT NULL,
    lapses_at TIMESTAMP WITH TIME ZONE NOT NULL,
    is_over BOOLEAN DEFAULT false NOT NULL,
    is_stopped BOOLEAN DEFAULT false NOT NULL,
    text TEXT,
    failure TEXT,
    notes TEXT[],
    PRIMARY KEY (persona, message_seq)
);

ALTER TABLE log.stream ADD COLUMN active_at TIMESTAMP WITH TIME ZONE DEFAULT date_bin('10 s', clock_timestamp(), 'epoch') NOT NULL;

ALTER TABLE projection.engine ADD COLUMN leases INTEGER DEFAULT 0 NOT NULL;

ALTER TABLE projection.notice ADD COLUMN again_at TIMESTAMP WITH TIME ZONE;

CREATE INDEX stream_by_activity ON log.stream USING btree (active_at);

CREATE INDEX notice_by_time ON projection.notice USING btree (repeat_at) WHERE (repeat_at IS NOT NULL);

CREATE INDEX notice_under_way ON projection.notice USING btree (queue) WHERE queued;

CREATE FUNCTION log.note_activity() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.active_at := date_bin('10 s', clock_timestamp(), 'epoch');
    RETURN NEW;
END $$;

CREATE TRIGGER activity BEFORE UPDATE ON log.stream FOR EACH ROW
WHEN (OLD.active_at <> date_bin('10 s', clock_timestamp(), 'epoch')) EXECUTE FUNCTION log.note_activity();

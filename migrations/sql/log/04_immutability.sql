CREATE FUNCTION log.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'The log is immutable: % on log.% is refused', TG_OP, TG_TABLE_NAME
        USING HINT = 'To erase something, use: memory-platform forget';
END $$;

CREATE FUNCTION log.require_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        WITH touched AS (SELECT DISTINCT persona FROM deleted)
        SELECT persona, (SELECT uid FROM log.event e WHERE (e.persona, e.seq) = (d.persona, d.seq))
        FROM deleted d
        WHERE NOT EXISTS (
            SELECT FROM log.event e WHERE e.persona = d.persona AND e.type = 'persona.deleted' AND e.seq > d.seq
        )
        EXCEPT
        SELECT persona, unnest(saw) FROM log.event JOIN touched USING (persona) WHERE type = 'log.erased'
    ) THEN
        RAISE 'The log is immutable: a body can be deleted only after its erasure is logged'
            USING HINT = 'To erase something, use: memory-platform forget';
    END IF;
    RETURN NULL;
END $$;

-- Statement triggers, because row triggers don't see TRUNCATE.
CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON log.event
    FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();
CREATE TRIGGER immutable BEFORE UPDATE OR TRUNCATE ON log.body
    FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();
CREATE TRIGGER erased_first AFTER DELETE ON log.body REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION log.require_erasure();
CREATE TRIGGER immutable BEFORE DELETE OR TRUNCATE ON log.stream
    FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();

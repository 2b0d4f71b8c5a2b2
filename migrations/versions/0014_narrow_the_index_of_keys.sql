-- Narrow the index of keys

DROP INDEX log.event_by_key;

CREATE UNIQUE INDEX event_by_key ON log.event USING btree (substr(sha256((uuid_send(persona) || key)), 1, 15)) WHERE (key IS NOT NULL);

CREATE OR REPLACE FUNCTION log.append(
    target uuid,
    actor text,
    types text[],
    times timestamptz[],
    bodies text[],
    keys bytea[],
    source_lists text[],
    saw_lists text[],
    expected_head bigint DEFAULT NULL
) RETURNS TABLE (seq bigint, uid uuid, added boolean)
LANGUAGE plpgsql
-- Its plans are cached, and must stay good as the tables grow. Left to choose, Postgres plans each short array anew.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    stream log.stream;
    draft record;
    event log.event;
    body log.body;
    events log.event[] := '{}';
    new_bodies log.body[] := '{}';
BEGIN
    SELECT * INTO stream FROM log.stream s WHERE s.persona = target FOR NO KEY UPDATE;
    IF stream.secret IS NULL THEN
        RAISE 'This persona has been deleted' USING ERRCODE = 'MP001';
    END IF;

    event.persona := target;
    event.seq := stream.head;
    event.hash := stream.hash;
    event.actor := coalesce(actor, 'login:' || session_user);
    -- Never earlier than the event before, so that a time stands for a position.
    event.recorded_at := greatest(clock_timestamp(), stream.recorded_at);

    FOR draft IN
        SELECT d.*, earlier.seq AS earlier_seq, earlier.uid AS earlier_uid
        FROM unnest(types, times, bodies, keys, source_lists, saw_lists)
            WITH ORDINALITY AS d (type, at, body, key, sources, saw, place)
        LEFT JOIN LATERAL (
            SELECT e.seq, e.uid FROM log.event e
            WHERE e.key IS NOT NULL AND substr(sha256(uuid_send(e.persona) || e.key), 1, 15)
                = substr(sha256(uuid_send(target) || d.key), 1, 15)
            OFFSET 0
        ) earlier ON true
        ORDER BY d.place
    LOOP
        added := draft.earlier_seq IS NULL;
        IF NOT added THEN
            seq := draft.earlier_seq;
            uid := draft.earlier_uid;
            RETURN NEXT;
            CONTINUE;
        END IF;
        IF expected_head <> stream.head THEN
            RAISE 'The log was expected at position %, but is at %', expected_head, stream.head
                USING ERRCODE = 'MP002';
        END IF;

        event.sources := coalesce(draft.sources, '{}')::uuid[];
        IF cardinality(event.sources) > 0 THEN
            IF EXISTS (
                SELECT FROM unnest(event.sources) source
                WHERE NOT log.stands(target, source) AND NOT (draft.type = 'message.perceived' AND log.was_broadcast(source))
            ) THEN
                RAISE 'A source of this event has been erased or retracted' USING ERRCODE = 'MP003';
            END IF;
        END IF;

        event.seq := event.seq + 1;
        body := (target, event.seq, log.new_salt(), draft.body);
        event.uid := gen_random_uuid();
        event.type := draft.type;
        event.at := coalesce(draft.at, event.recorded_at);
        event.saw := coalesce(draft.saw, '{}')::uuid[];
        event.key := draft.key;
        event.commitment := sha256(body.salt || convert_to(body.body, 'UTF8'));
        event.hash := log.event_hash(event.hash, event);
        events := events || event;
        new_bodies := new_bodies || body;
        seq := event.seq;
        uid := event.uid;
        RETURN NEXT;
    END LOOP;

    IF event.seq > stream.head THEN
        INSERT INTO log.event SELECT * FROM unnest(events);
        INSERT INTO log.body SELECT * FROM unnest(new_bodies);
        UPDATE log.stream s SET head = event.seq, hash = event.hash, recorded_at = event.recorded_at
        WHERE s.persona = target;
    END IF;
END $$;

-- Generated from the revisions, for reading: python -m tests.migrations.current_schema

CREATE SCHEMA access;

CREATE SCHEMA audit;

COMMENT ON SCHEMA audit IS 'The log as it is hashed. These views are empty for a login that is not an auditor''s.';

CREATE SCHEMA log;

CREATE SCHEMA memory;

COMMENT ON SCHEMA memory IS 'What apps and auditors read. Each login sees only the personas granted to it.';

CREATE SCHEMA memory_platform;

CREATE SCHEMA memory_queue;

CREATE SCHEMA projection;

CREATE EXTENSION IF NOT EXISTS pgcrypto WITH SCHEMA public;

COMMENT ON EXTENSION pgcrypto IS 'cryptographic functions';

CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;

COMMENT ON EXTENSION vector IS 'vector data type and ivfflat and hnsw access methods';

CREATE TYPE memory_queue.state AS ENUM (
    'queued',
    'consumed',
    'rejected'
);

CREATE PROCEDURE access.limit_logins()
    LANGUAGE plpgsql
    AS $$
DECLARE
    login record;
BEGIN
    FOR login IN
        SELECT r.rolname, r.rolconnlimit = -1 AS is_unlimited, pg_has_role(r.oid, 'USAGE') AS is_ours
        FROM access.login l JOIN pg_roles r ON r.rolname = l.name
        WHERE r.rolconnlimit = -1 OR NOT pg_has_role(r.oid, 'USAGE')
    LOOP
        BEGIN
            IF login.is_unlimited THEN
                EXECUTE format(
                    'ALTER ROLE %I CONNECTION LIMIT %s', login.rolname, current_setting('max_connections')::integer / 5
                );
                EXECUTE format('ALTER ROLE %I SET idle_in_transaction_session_timeout = ''5min''', login.rolname);
            END IF;
            -- Only with a login's rights can an owner who is no superuser see and end its sessions.
            IF NOT login.is_ours THEN
                -- By name, since the keyword CURRENT_USER here crashes some of Supabase's builds.
                EXECUTE format('GRANT %I TO %I WITH INHERIT TRUE', login.rolname, current_user);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            -- Another owner made that role. The rest must still get their limits.
            CONTINUE;
        END;
    END LOOP;
END $$;

CREATE FUNCTION access.persona_named(wanted text, for_writing boolean DEFAULT false) RETURNS uuid
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    seen access.visible;
    idle_limit interval := current_setting('idle_in_transaction_session_timeout');
BEGIN
    SELECT * INTO seen FROM access.visible WHERE name = normalize(wanted);
    IF NOT FOUND THEN
        RAISE 'No persona named "%" is granted to this login', wanted
            USING ERRCODE = 'no_data_found', HINT = 'List them with: SELECT persona FROM memory.personas';
    END IF;
    IF for_writing AND NOT seen.can_write THEN
        RAISE 'This login may only read' USING ERRCODE = 'insufficient_privilege',
            HINT = 'An admin can allow writing with: memory-platform grant create --write';
    END IF;
    -- A write holds the persona until its transaction ends. This lasts as long, so it also works behind a pooler.
    IF for_writing AND idle_limit NOT BETWEEN '1 ms' AND '1 min' THEN
        PERFORM set_config('idle_in_transaction_session_timeout', '1min', true);
    END IF;
    RETURN seen.persona;
END $$;

CREATE FUNCTION access.role_name(purpose text) RETURNS text
    LANGUAGE sql STABLE
    RETURN ((('memory_'::text || purpose) || '_'::text) || "left"(encode(sha256(convert_to((current_database())::text, 'UTF8'::name)), 'hex'::text), 8));

CREATE PROCEDURE access.share()
    LANGUAGE plpgsql
    AS $$
DECLARE
    readers text := access.role_name('readers');
    writers text := access.role_name('writers');
BEGIN
    REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA log, projection, access, memory FROM PUBLIC;
    IF to_regrole(readers) IS NULL OR to_regrole(writers) IS NULL THEN
        RETURN;
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), readers);
    EXECUTE format('GRANT USAGE ON SCHEMA memory, audit, memory_platform TO %I', readers);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA memory, audit, memory_platform TO %I', readers);
    EXECUTE format('GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA memory TO %I', readers);
    EXECUTE format('REVOKE EXECUTE ON FUNCTION memory.perceive, memory.add_forecast FROM %I', readers);
    EXECUTE format('GRANT EXECUTE ON FUNCTION memory.perceive, memory.add_forecast TO %I', writers);
END $$;

CREATE FUNCTION log.append(target uuid, actor text, types text[], times timestamp with time zone[], bodies text[], keys bytea[], source_lists text[], saw_lists text[], expected_head bigint DEFAULT NULL::bigint) RETURNS TABLE(seq bigint, uid uuid, added boolean)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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

CREATE FUNCTION log.joined(uids uuid[]) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN decode(replace(array_to_string(uids, ''::text), '-'::text, ''::text), 'hex'::text);

CREATE FUNCTION log.microseconds(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN ((EXTRACT(epoch FROM moment) * (1000000)::numeric))::bigint;

CREATE FUNCTION log.sized(content bytea) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN (int4send(octet_length(content)) || content);

CREATE TABLE log.event (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    uid uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    type text NOT NULL,
    actor text NOT NULL,
    sources uuid[] NOT NULL,
    saw uuid[] NOT NULL,
    key bytea,
    commitment bytea NOT NULL,
    hash bytea NOT NULL
);

CREATE FUNCTION log.event_hash(previous bytea, event log.event) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN sha256((((((((((((previous || uuid_send((event).persona)) || int8send((event).seq)) || uuid_send((event).uid)) || int8send(log.microseconds((event).at))) || int8send(log.microseconds((event).recorded_at))) || (event).commitment) || log.sized(convert_to((event).type, 'UTF8'::name))) || log.sized(convert_to((event).actor, 'UTF8'::name))) || log.sized(log.joined((event).sources))) || log.sized(log.joined((event).saw))) || log.sized(COALESCE((event).key, '\x'::bytea))));

CREATE FUNCTION log.key_hmac(secret bytea, key text) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN public.hmac(convert_to(key, 'UTF8'::name), secret, 'sha256'::text);

CREATE FUNCTION log.left_alone(target uuid, known_at bigint DEFAULT '9223372036854775807'::bigint) RETURNS TABLE(seq bigint, matter bigint, is_raised boolean)
    LANGUAGE plpgsql STABLE ROWS 20
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (
        SELECT FROM log.event e WHERE e.persona = target AND e.type = 'matter.left' AND e.type <> 'message.perceived'
    ) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE said AS (
        SELECT e.seq, e.type, coalesce((b.body ->> 'matter')::bigint, e.seq) AS matter, b.body -> 'seqs' AS seqs,
            b.body -> 'released' AS released
        FROM log.event e,
            LATERAL (SELECT body::jsonb FROM log.body b WHERE (b.persona, b.seq) = (target, e.seq) OFFSET 0) b
        WHERE e.persona = target AND e.type IN ('matter.left', 'matter.raised', 'matter.reviewed', 'matter.reopened')
            AND e.type <> 'message.perceived' AND e.seq + 0 <= known_at
    ), hidden AS (
        SELECT e.seq, e.uid, said.matter, said.type = 'matter.raised' AS is_raised
        FROM said, jsonb_array_elements_text(said.seqs) wanted,
            LATERAL (SELECT seq, uid FROM log.event e WHERE (e.persona, e.seq) = (target, wanted::bigint) OFFSET 0) e
        WHERE said.matter NOT IN (SELECT matter FROM said WHERE type = 'matter.reopened')
            AND NOT EXISTS (
                SELECT FROM said review
                WHERE review.type = 'matter.reviewed' AND review.matter = said.matter AND review.seq > said.seq
                    AND review.released @> to_jsonb(e.seq)
            )
        UNION
        SELECT made.seq, made.uid, hidden.matter, hidden.is_raised
        FROM hidden, LATERAL (
            SELECT persona, seq, uid, type, sources FROM log.event
            WHERE (sources || saw) <> '{}' AND (sources || saw) @> ARRAY[hidden.uid] OFFSET 0
        ) made
        -- These two hold no words, and outlast their sources.
        WHERE made.persona = target AND hidden.uid = ANY(made.sources)
            AND made.type NOT IN ('event.retracted', 'engine.fed')
    )
    SELECT hidden.seq, hidden.matter, hidden.is_raised FROM hidden;
END $$;

CREATE FUNCTION log.new_salt() RETURNS bytea
    LANGUAGE sql
    RETURN public.gen_random_bytes(16);

CREATE FUNCTION log.note_activity() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    NEW.active_at := date_bin('10 s', clock_timestamp(), 'epoch');
    RETURN NEW;
END $$;

CREATE FUNCTION log.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE 'The log is immutable: % on log.% is refused', TG_OP, TG_TABLE_NAME
        USING HINT = 'To erase something, use: memory-platform forget';
END $$;

CREATE FUNCTION log.require_erasure() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION log.seq_of(target uuid, wanted uuid) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN (SELECT seq FROM (SELECT persona, seq FROM log.event WHERE uid = wanted OFFSET 0) e WHERE persona = target);
END $$;

CREATE FUNCTION log.stands(target uuid, wanted uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    wanted_seq bigint := log.seq_of(target, wanted);
BEGIN
    RETURN EXISTS (SELECT FROM log.body WHERE persona = target AND seq = wanted_seq) AND NOT EXISTS (
        SELECT FROM (SELECT persona FROM log.event WHERE type = 'event.retracted' AND sources[1] = wanted OFFSET 0) e
        WHERE persona = target
    );
END $$;

CREATE FUNCTION log.was_broadcast(wanted uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM (SELECT persona, type FROM log.event WHERE uid = wanted OFFSET 0) e
        WHERE type = 'broadcast.sent' AND log.stands(persona, wanted)
    );
END $$;

CREATE FUNCTION log.zone_at(target uuid, through bigint) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (
        SELECT coalesce(b.body::json ->> 'value', 'UTC')
        FROM log.event e
        CROSS JOIN LATERAL (SELECT * FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
        -- The addition keeps the planner from walking the whole log by its primary key.
        WHERE e.persona = target AND e.type = 'setting.changed' AND e.seq + 0 <= through
            AND b.body LIKE '%"timezone"%' AND b.body::json ->> 'key' = 'timezone'
        ORDER BY e.seq + 0 DESC
        LIMIT 1
    );
END $$;

CREATE FUNCTION log.zone_of(target uuid) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    zone text;
BEGIN
    SELECT b.body::json ->> 'value' INTO zone
    FROM log.event e
    CROSS JOIN LATERAL (SELECT * FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
    WHERE e.persona = target AND e.type = 'setting.changed' AND b.body::json ->> 'key' = 'timezone'
    ORDER BY e.seq DESC
    LIMIT 1;
    RETURN coalesce(zone, 'UTC');
END $$;

CREATE FUNCTION memory.add_forecast(persona text, conclusion text, probability double precision, due timestamp with time zone, type text DEFAULT 'stated'::text, steps text[] DEFAULT '{}'::text[], sources bigint[] DEFAULT '{}'::bigint[], tags text[] DEFAULT '{}'::text[], subject text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    AS $$
DECLARE
    target uuid := access.persona_named(add_forecast.persona, for_writing => true);
    created timestamptz := clock_timestamp();
    day text := to_char(timezone(log.zone_of(target), created), 'YYYY-MM-DD');
    reasoning text := array_to_string(ARRAY(
        SELECT btrim(regexp_replace(step, '\s+', ' ', 'g')) FROM unnest(steps) step WHERE step ~ '\S'
    ), E'\n');
    source_uids uuid[];
    fault text;
    number text;
BEGIN
    conclusion := btrim(regexp_replace(conclusion, '\s+', ' ', 'g'));
    subject := nullif(btrim(subject), '');
    tags := ARRAY(SELECT DISTINCT lower(btrim(tag)) FROM unnest(tags) tag WHERE tag ~ '\S' ORDER BY 1);
    sources := ARRAY(SELECT DISTINCT unnest(add_forecast.sources) ORDER BY 1);
    source_uids := ARRAY(
        SELECT e.uid FROM log.event e
        WHERE e.persona = target AND e.seq = ANY(add_forecast.sources) AND log.stands(target, e.uid) AND e.type IN (
            'message.perceived', 'fact.added', 'knowledge.noted', 'scene.summarised', 'chapter.written', 'ring.described'
        )
        ORDER BY e.seq
    );
    fault := CASE
        WHEN coalesce(conclusion, '') = '' THEN 'The conclusion is empty. Give it some words.'
        WHEN greatest(octet_length(conclusion), octet_length(reasoning)) > 2000
            THEN 'The conclusion or the steps are over 2,000 bytes. Shorten them.'
        WHEN (probability BETWEEN 0 AND 1) IS NOT TRUE THEN 'Give a probability from 0 to 1.'
        WHEN (due BETWEEN created AND '2999-12-31Z') IS NOT TRUE THEN 'Give a due time from now to the year 2999.'
        WHEN (type IN ('stated', 'causal', 'conditional')) IS NOT TRUE
            THEN 'Unknown type. Use stated, causal or conditional.'
        WHEN greatest(cardinality(tags), cardinality(sources)) > 20 THEN 'Give at most 20 tags and 20 sources.'
        WHEN 256 < ANY(SELECT length(label) FROM unnest(tags || subject) label)
            THEN 'A tag or the subject is over 256 characters. Shorten it.'
        WHEN cardinality(source_uids) < cardinality(sources)
            THEN 'A source is not a message, fact or summary that stands. Look it up in memory.events.'
        WHEN type = 'conditional' AND cardinality(sources) NOT IN (2, 3)
            THEN 'A conditional forecast combines two or three conditions. Give the source of each.'
        WHEN type = 'causal' AND cardinality(sources) = 0 THEN 'A causal forecast needs the sources of its chain.'
    END;
    IF fault IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = fault;
    END IF;

    PERFORM log.append(
        target,
        NULL,
        ARRAY['forecast.numbered', 'forecast.made'],
        ARRAY[created, created],
        ARRAY[json_build_object('day', day)::text, json_build_object(
            'type', type,
            'text', conclusion,
            'reasoning', reasoning,
            'probability', probability,
            'created_at', created,
            'due_at', due,
            'subject', subject,
            'tags', tags,
            'source_seqs', sources
        )::text],
        NULL,
        ARRAY[NULL, source_uids::text],
        NULL
    );
    -- The append keeps the stream locked, so this is the number that the projector will give it.
    SELECT count(*) INTO number
    FROM log.event e, LATERAL (SELECT * FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
    WHERE e.persona = target AND e.type = 'forecast.numbered' AND b.body::json ->> 'day' = day;
    RETURN format('CE-%s-%s', day, lpad(number, greatest(3, length(number)), '0'));
END $$;

COMMENT ON FUNCTION memory.add_forecast(persona text, conclusion text, probability double precision, due timestamp with time zone, type text, steps text[], sources bigint[], tags text[], subject text) IS 'Logs a pending forecast in the caller''s transaction and returns its id. Sources are seqs. Other writes to the persona wait until the transaction ends.';

CREATE FUNCTION memory.caught_up(persona text, seq bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    target uuid := access.persona_named(caught_up.persona);
BEGIN
    RETURN (
        SELECT coalesce(min(p.seq), 0) >= caught_up.seq
        FROM projection.progress p
        WHERE p.persona = target AND NOT p.is_cache
    );
END $$;

COMMENT ON FUNCTION memory.caught_up(persona text, seq bigint) IS 'Whether the views include that event yet.';

CREATE FUNCTION memory.perceive(persona text, text text, speaker text DEFAULT NULL::text, at timestamp with time zone DEFAULT NULL::timestamp with time zone, conversation text DEFAULT NULL::text, role text DEFAULT 'user'::text, id text DEFAULT NULL::text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    target uuid := access.persona_named(perceive.persona, for_writing => true);
    live boolean := perceive.at IS NULL;
    moment timestamptz := coalesce(perceive.at, clock_timestamp());
    zone text := log.zone_of(target);
    wall_clock timestamp;
    offset_s integer;
BEGIN
    speaker := nullif(btrim(speaker), '');
    id := nullif(btrim(id), '');
    conversation := coalesce(nullif(btrim(conversation), ''), 'default');
    role := lower(coalesce(nullif(btrim(role), ''), 'user'));
    IF coalesce(perceive.text, '') !~ '\S' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The text is empty. Give the words of the message.';
    ELSIF octet_length(perceive.text) > 1048576 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The text is over 1,048,576 bytes. Split it into several messages.';
    ELSIF greatest(length(speaker), length(conversation), length(id)) > 256 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'A speaker, conversation or id is over 256 characters. Shorten it.';
    ELSIF role NOT IN ('user', 'assistant') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'Unknown role. Use "user" or "assistant".';
    ELSIF moment NOT BETWEEN '1000-01-02Z' AND '2999-12-31Z' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The time is out of range. Give a year from 1000 to 2999.';
    ELSIF moment > clock_timestamp() + interval '48 hours' THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'The time %s is in the future. Check its year, and the order of its day and month.', moment::date
        );
    END IF;

    -- Whole minutes: old local mean times have seconds, which ISO 8601 cannot write.
    offset_s := extract(epoch FROM timezone(zone, moment) - timezone('UTC', moment))::integer / 60 * 60;
    wall_clock := timezone('UTC', moment) + make_interval(secs => offset_s);

    RETURN (
        SELECT appended.seq
        FROM log.append(
            target,
            NULL,
            ARRAY['message.perceived'],
            ARRAY[moment],
            ARRAY[json_build_object(
                'text', perceive.text,
                'speaker', speaker,
                'role', role,
                'conversation', conversation,
                'id', id,
                'at', to_char(wall_clock, 'YYYY-MM-DD"T"HH24:MI:SS.US')
                    || CASE WHEN offset_s < 0 THEN '-' ELSE '+' END
                    || to_char(make_interval(secs => abs(offset_s)), 'HH24:MI'),
                'live', live
            )::text],
            ARRAY[log.key_hmac(
                (SELECT secret FROM log.stream s WHERE s.persona = target),
                'id:' || length(conversation) || ':' || conversation || id
            )],
            ARRAY[NULL],
            ARRAY[NULL]
        ) appended
    );
END $$;

COMMENT ON FUNCTION memory.perceive(persona text, text text, speaker text, at timestamp with time zone, conversation text, role text, id text) IS 'Appends a message in the caller''s transaction and returns its seq. A repeated conversation and id adds nothing, and returns the first seq. Other writes to the persona wait up to 3 s for the transaction to end.';

CREATE FUNCTION memory.search(persona text, query text, k integer DEFAULT 10, embedding public.vector DEFAULT NULL::public.vector) RETURNS TABLE(seq bigint, id text, conversation text, speaker text, role text, at timestamp with time zone, text text, score double precision)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    target uuid := access.persona_named(search.persona);
    embedder text := (SELECT variant FROM projection.registry WHERE name = 'embeddings');
    stored_dimensions integer;
    wanted integer[];
    named text[];
    topic integer[];
BEGIN
    IF k IS NULL OR k NOT BETWEEN 1 AND 1000 THEN
        RAISE 'k must be from 1 to 1000' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    IF length(query) > 10000 THEN
        RAISE 'The query is over the limit of 10,000 characters' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    SELECT dimensions INTO stored_dimensions FROM projection.embedding WHERE persona = target AND model = embedder LIMIT 1;
    IF projection.dimensions(search.embedding) <> stored_dimensions THEN
        RAISE 'The vector has % dimensions, and the stored ones have %', projection.dimensions(search.embedding), stored_dimensions
            USING ERRCODE = 'invalid_parameter_value', HINT = format('Embed the query with %s.', embedder);
    END IF;
    wanted := ARRAY(SELECT projection.query_terms(query));
    -- People don't name themselves, so a speaker's name favours their messages instead of being matched as a word.
    named := ARRAY(
        SELECT speaker FROM (SELECT DISTINCT speaker FROM projection.recall_item WHERE persona = target OFFSET 0) s,
            LATERAL (SELECT ARRAY(SELECT projection.query_terms(speaker)) AS terms OFFSET 0) name
        WHERE terms <> '{}' AND terms <@ wanted
    );
    topic := ARRAY(SELECT unnest(wanted) EXCEPT SELECT projection.query_terms(array_to_string(named, ' ')));
    IF topic <> '{}' THEN
        wanted := topic;
    END IF;

    -- The steps are set operations and look-ups by key, whose cost doesn't hang on statistics that an import left stale.
    RETURN QUERY
    WITH hidden AS (
        SELECT seq FROM projection.message
        WHERE persona = target AND (kept_seq IS DISTINCT FROM seq OR retracted_seq IS NOT NULL)::integer = 1
            AND (kept_seq IS NULL OR retracted_seq IS NOT NULL)
        UNION ALL
        SELECT seq FROM log.left_alone(target)
    ), item AS NOT MATERIALIZED (
        SELECT seq, terms, CASE WHEN speaker = ANY (named) THEN 1.4::float8 ELSE 1 END AS favour
        FROM projection.recall_item
        WHERE persona = target AND kind = 'message' AND seq NOT IN (SELECT seq FROM hidden)
    ), corpus AS MATERIALIZED (
        SELECT count(*)::float8 AS size, greatest(avg(cardinality(terms))::float8, 1) AS mean_length FROM item
    ), occurrence AS (
        SELECT seq, favour, cardinality(terms) AS length, cardinality(array_positions(terms, term)) AS times,
            count(*) OVER (PARTITION BY term) AS holders
        FROM item, unnest(wanted) term
        WHERE terms && wanted AND term = ANY (terms)
    ), by_words AS (
        SELECT seq, sum(
            favour * ln((size + 1) / (holders + 0.5::float8)) * times * 2.2::float8
            / (times + 0.3::float8 + 0.9::float8 * length / mean_length)
        ) AS score
        FROM occurrence, corpus
        GROUP BY seq
    ), by_meaning AS (
        SELECT seq, max(projection.cosine(whole, search.embedding)) AS score
        FROM projection.embedding
        WHERE search.embedding IS NOT NULL AND persona = target AND model = embedder
            AND dimensions = projection.dimensions(search.embedding) AND seq NOT IN (SELECT seq FROM hidden)
        GROUP BY seq
    ), ranked AS (
        -- With a vector, the best match by words gets 1, the best cosine a half, and an average cosine 0.
        SELECT seq, sum(score) AS score
        FROM (
            SELECT seq, CASE WHEN search.embedding IS NULL THEN score ELSE score / max(score) OVER () END FROM by_words
            UNION ALL
            SELECT seq, coalesce((score - avg(score) OVER ()) / nullif(max(score) OVER () - avg(score) OVER (), 0), 0) / 2
            FROM by_meaning WHERE score IS NOT NULL
        ) parts (seq, score)
        GROUP BY seq
        ORDER BY score DESC, seq DESC
    )
    SELECT m.seq, m.id, m.conversation, m.speaker, m.role, m.at, m.text, r.score
    FROM ranked r, LATERAL (SELECT * FROM projection.message m WHERE (m.persona, m.seq) = (target, r.seq) OFFSET 0) m
    ORDER BY r.score DESC, r.seq DESC
    LIMIT k;
END $$;

COMMENT ON FUNCTION memory.search(persona text, query text, k integer, embedding public.vector) IS 'The k messages that best match plain English or Chinese text, by BM25. The query''s embedding, if given, adds meaning.';

CREATE FUNCTION projection.base_form(word text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN NULLIF(COALESCE(('{"a": "", "i": "", "am": "", "an": "", "as": "", "at": "", "be": "", "by": "", "do": "", "he": "", "if": "", "in": "", "is": "", "it": "", "me": "", "my": "", "no": "", "of": "", "on": "", "or": "", "so": "", "to": "", "up": "", "us": "", "we": "", "all": "", "and": "", "any": "", "are": "", "ate": "eat", "but": "", "can": "", "dad": "father", "did": "", "dug": "dig", "fav": "favorite", "fed": "feed", "for": "", "got": "get", "had": "", "has": "", "her": "", "hid": "hide", "him": "", "his": "", "how": "", "its": "", "kid": "child", "led": "lead", "men": "man", "met": "meet", "mom": "mother", "mum": "mother", "nor": "", "not": "", "now": "", "off": "", "our": "", "out": "", "own": "", "ran": "run", "sat": "sit", "saw": "see", "she": "", "the": "", "too": "", "was": "", "who": "", "why": "", "won": "win", "yet": "", "you": "", "also": "", "been": "", "both": "", "came": "come", "dads": "father", "does": "", "done": "", "down": "", "drew": "draw", "each": "", "ever": "", "fave": "favorite", "feet": "foot", "fell": "fall", "felt": "feel", "flew": "fly", "from": "", "gave": "give", "goes": "go", "gone": "go", "grew": "grow", "have": "", "held": "hold", "here": "", "hers": "", "hung": "hang", "into": "", "just": "", "kept": "keep", "kids": "child", "knew": "know", "lent": "lend", "lost": "lose", "made": "make", "many": "", "mice": "mouse", "mine": "", "moms": "mother", "more": "", "most": "", "much": "", "mums": "mother", "must": "", "only": "", "onto": "", "ours": "", "over": "", "paid": "pay", "rode": "ride", "said": "say", "same": "", "sang": "sing", "seen": "see", "sent": "send", "sold": "sell", "some": "", "such": "", "sung": "sing", "swam": "swim", "swum": "swim", "than": "", "that": "", "them": "", "then": "", "they": "", "this": "", "told": "tell", "took": "take", "upon": "", "very": "", "went": "go", "were": "", "what": "", "when": "", "whom": "", "will": "", "with": "", "woke": "wake", "wore": "wear", "worn": "wear", "your": "", "about": "", "above": "", "after": "", "again": "", "among": "", "began": "begin", "begun": "begin", "being": "", "below": "", "broke": "break", "built": "build", "chose": "choose", "could": "", "doing": "", "drank": "drink", "drawn": "draw", "drove": "drive", "drunk": "drink", "eaten": "eat", "every": "", "flown": "fly", "found": "find", "froze": "freeze", "given": "give", "grown": "grow", "heard": "hear", "known": "know", "meant": "mean", "might": "", "other": "", "shall": "", "since": "", "slept": "sleep", "spent": "spend", "spoke": "speak", "stole": "steal", "stood": "stand", "taken": "take", "teeth": "tooth", "their": "", "there": "", "these": "", "those": "", "threw": "throw", "under": "", "until": "", "where": "", "which": "", "while": "", "whose": "", "wives": "wife", "woken": "wake", "women": "woman", "would": "", "wrote": "write", "yours": "", "became": "become", "before": "", "bought": "buy", "broken": "break", "cannot": "", "caught": "catch", "chosen": "choose", "colour": "color", "driven": "drive", "during": "", "either": "", "fallen": "fall", "forgot": "forget", "fought": "fight", "frozen": "freeze", "gotten": "get", "having": "", "hidden": "hide", "itself": "", "learnt": "learn", "myself": "", "really": "", "ridden": "ride", "should": "", "spoken": "speak", "stolen": "steal", "taught": "teach", "theirs": "", "though": "", "thrown": "throw", "within": "", "against": "", "another": "", "because": "", "between": "", "brought": "bring", "colours": "color", "herself": "", "himself": "", "neither": "", "thought": "think", "through": "", "whether": "", "written": "write", "children": "child", "yourself": "", "favourite": "favorite", "forgotten": "forget", "ourselves": "", "favourites": "favorite", "themselves": "", "understood": "understand", "yourselves": ""}'::jsonb ->> word), word), ''::text);

CREATE FUNCTION projection.cosine(stored public.halfvec, wanted public.vector) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    RETURN NULLIF(((1)::double precision - (stored OPERATOR(public.<=>) (wanted)::public.halfvec)), 'NaN'::double precision);

CREATE FUNCTION projection.dimensions(wanted public.vector) RETURNS integer
    LANGUAGE sql IMMUTABLE
    RETURN public.vector_dims(wanted);

CREATE FUNCTION projection.query_terms(query text) RETURNS SETOF integer
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    unspaced constant text := '\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f';
    -- Spelled out, because what [[:alnum:]] holds depends on the database's locale.
    gaps constant text := '\u0001-/:-@\[-`{-\u00bf\u00d7\u00f7\u2000-\u2bff\u3000-\u303f\ufe00-\ufe6f\ufffd\U0001f000-\U0001faff';
    folded text := normalize(regexp_replace(normalize(query, NFKD), '[\u0300-\u036f]', '', 'g'), NFC);
BEGIN
    -- Both cases, because what lower() changes depends on the database's locale.
    folded := translate(lower(folded), 'łøđðħıŧŁØĐÐĦŦ', 'loddhitloddht');
    folded := regexp_replace(regexp_replace(folded, '[ßẞ]', 'ss', 'g'), '[þÞ]', 'th', 'g');
    folded := regexp_replace(regexp_replace(folded, '[æÆ]', 'ae', 'g'), '[œŒ]', 'oe', 'g');
    folded := projection.simplified(folded);
    folded := regexp_replace(folded, '\m[a-z]+n[''’]t\M|(?<=\w)[''’](?:s|d|m|ll|re|ve)\M', '', 'g');
    RETURN QUERY
    SELECT DISTINCT ('x' || left(md5(term), 8))::bit(32)::integer
    FROM (
        SELECT (ts_lexize('projection.english', projection.base_form(left(word[1], 64))))[1]
        FROM regexp_matches(folded, '[^' || gaps || unspaced || ']+', 'g') word
        UNION ALL
        SELECT substr(run[1], start, size)
        FROM regexp_matches(folded, '[' || unspaced || ']+', 'g') run,
            generate_series(1, length(run[1])) start,
            generate_series(1, 2) size
    ) found (term)
    WHERE term IS NOT NULL;
END $$;

CREATE FUNCTION projection.simplified(words text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN translate(words, '㑯㑳㑶㓨㗲㘚㜄㜏㜢㠏㠣㥮㩜㩳㩵㺏䁪䁻䃮䊷䋙䋚䋹䋻䍦䎱䓣䙡䜀䝼䡵䥇䥑䥕䥱䦛䦟䧢䮄䯀䰾䱷䱽䲁䲘䴉丟並乾亂亙亞佇佈佔併來侖侶侷俁係俔俠俥俬倀倆倈倉個們倖倫倲偉偑側偵偽傌傑傖傘備傢傭傯傳傴債傷傾僂僅僉僑僕僞僤僥僨僱價儀儁儂億儈儉儎儐儔儕儘償優儲儷儸儺儻儼兇兌兒兗內兩冊冑冪凈凍凜凱別刪剄則剋剎剗剛剝剮剴創剷劃劄劇劉劊劌劍劏劑劚勁動務勛勝勞勢勣勩勱勳勵勸勻匭匯匱區協卹卻卽厙厠厤厭厲厴參叄叢吒吳吶呂咼員唄唸問啓啞啟啢喎喚喪喫喬單喲嗆嗇嗊嗎嗚嗩嗰嗶嘆嘍嘓嘔嘖嘗嘜嘩嘮嘯嘰嘵嘸嘽噁噓噚噝噠噥噦噯噲噴噸噹嚀嚇嚌嚐嚕嚙嚥嚦嚧嚨嚮嚲嚳嚴嚶囀囁囂囅囈囉囌囑囪圇國圍園圓圖團垻埡埨埰執堅堊堖堝堯報場塊塋塏塒塗塚塢塤塵塸塹塿墊墜墠墮墰墳墶墻墾壇壋壎壓壗壘壙壚壜壞壟壠壢壩壪壯壺壼壽夠夢夥夾奐奧奩奪奬奮奼妝姍姦娙娛婁婦婭媧媯媰媼媽嫋嫗嫵嫺嫻嫿嬀嬃嬈嬋嬌嬙嬡嬤嬪嬰嬸孃孋孌孫學孻孿宮寀寢實寧審寫寬寵寶將專尋對導尷屆屍屓屜屢層屨屬岡峯峴島峽崍崑崗崙崢崬嵐嵗嵽嵾嶁嶄嶇嶔嶗嶠嶢嶧嶨嶮嶸嶺嶼嶽巋巒巔巖巘巰巹帥師帳帶幀幃幓幗幘幟幣幫幬幷幹幾庫廁廂廄廈廎廕廚廝廞廟廠廡廢廣廩廬廳弒弔弳張強彄彆彈彌彎彔彙彠彥彫彲彿後徑從徠復徵徹恆恥悅悞悵悶悽惡惱惲惻愛愜愨愴愷愾慄態慍慘慚慟慣慤慪慫慮慳慶慺慼慾憂憊憐憑憒憖憚憤憫憮憲憶懇應懌懍懞懟懣懤懨懲懶懷懸懺懼懾戀戇戔戧戩戰戱戲戶扞拋拚挩挱挾捨捫捱捲掃掄掆掗掙掛採揀揚換揮揯損搖搗搧搵搶摑摜摟摯摳摶摺摻撈撏撐撓撝撟撣撥撫撲撳撻撾撿擁擄擇擊擋擓擔據擠擡擣擬擯擰擱擲擴擷擺擻擼擽擾攄攆攏攔攖攙攛攜攝攢攣攤攪攬敎敓敗敘敵數斂斃斆斕斬斷於旂旣昇時晉晛晝暈暉暐暘暢暫曄曆曇曉曏曖曠曥曨曬書會朥朧朮東枴柵柺査桱桿梔梘梜條梟梲棄棊棖棗棟棡棧棲棶椏椲楊楓楨業極榘榦榪榮榲榿構槍槓槤槧槨槮槳槶槼樁樂樅樑樓標樞樢樣樧樫樳樸樹樺樿橈橋機橢橫橯檁檉檔檜檟檢檣檮檯檳檸檻櫃櫍櫓櫚櫛櫝櫞櫟櫥櫧櫨櫪櫫櫬櫱櫳櫸櫻欄欅權欏欒欓欖欞欽歎歐歟歡歲歷歸歿殘殞殤殨殫殭殮殯殰殲殺殻殼毀毆毿氂氈氌氣氫氬氳氾汎汙決沒沖況泝洩洶浹浿涇涗涼淒淚淥淨淩淪淵淶淺渙減渢渦測渾湊湋湞湧湯溈準溝溫溮溳溼滄滅滌滎滙滬滯滲滷滸滻滾滿漁漊漍漚漢漣漬漲漵漸漿潁潑潔潕潙潚潛潤潯潰潷潿澀澆澇澐澗澠澤澦澩澫澮澱澾濁濃濄濆濕濘濚濛濜濟濤濧濫濰濱濺濼濾瀂瀅瀆瀇瀉瀋瀏瀕瀘瀝瀟瀠瀦瀧瀨瀰瀲瀾灃灄灑灒灕灘灙灝灡灣灤灧灩災為烏烴無煉煒煙煢煥煩煬煱熅熒熗熰熱熲熾燀燁燈燉燒燖燙燜營燦燬燭燴燶燻燼燾爍爐爛爭爲爺爾牀牆牘牴牽犖犛犢犧狀狹狽猙猶猻獁獃獄獅獎獨獪獫獮獰獱獲獵獷獸獺獻獼玀現琱琺琿瑋瑒瑣瑤瑩瑪瑲璉璊璕璗璡璣璦璫璯環璵璸璽璿瓅瓊瓏瓔瓚瓛甌甕產産畝畢畫異畵當疇疊痙痠痾瘂瘋瘍瘓瘞瘡瘧瘮瘲瘺瘻療癆癇癉癒癘癟癡癢癤癥癧癩癬癭癮癰癱癲發皁皚皰皸皺盃盜盞盡監盤盧盪眞眥眾睍睏睜睞瞘瞜瞞瞶瞼矇矓矚矯硃硜硤硨硯碕碩碭碸確碼碽磑磚磠磣磧磯磽磾礄礎礐礙礦礪礫礬礱祕祿禍禎禕禡禦禪禮禰禱禿秈稅稈稏稜稟種稱穀穇穌積穎穠穡穢穩穫穭窩窪窮窯窵窶窺竄竅竇竈竊竪競筆筍筧筴箇箋箏箚節範築篋篔篠篢篤篩篳篸簀簍簑簞簡簣簫簹簽簾籃籅籌籔籙籛籜籟籠籤籩籪籬籮籲粵糉糝糞糧糰糲糴糶糹糾紀紂紃約紅紆紇紈紉紋納紐紓純紕紖紗紘紙級紛紜紝紞紡紬紮細紱紲紳紵紹紺紼紿絀終絃組絅絆絎結絕絛絝絞絡絢給絨絪絰統絲絳絶絹絺綁綃綄綆綈綉綌綎綏綐綑經綖綜綝綞綠綡綢綣綧綪綫綬維綯綰綱網綳綴綵綸綹綺綻綽綾綿緄緇緊緋緑緒緓緔緗緘緙線緝緞締緡緣緦編緩緬緯緱緲練緶緹緻緼縈縉縊縋縐縑縕縗縛縝縞縟縣縧縫縭縮縯縱縲縳縴縵縶縷縹總績繃繅繆繒織繕繚繞繡繢繩繪繫繭繮繯繰繳繶繸繹繻繼繽繾繿纁纆纇纈纊續纍纏纓纔纕纖纘纜缽罃罈罌罎罰罵罷羅羆羈羋羣羥羨義羶習翫翬翹翽耬耮聖聞聯聰聲聳聵聶職聹聽聾肅脅脈脛脣脩脫脹腎腖腡腦腫腳腸膃膕膚膞膠膢膩膽膾膿臉臍臏臘臚臟臠臢臥臨臺與興舉舊舖舘艙艤艦艫艱艷芻苧茲荊莊莖莢莧華菴菸萇萊萬萴萵葉葒葤葦葯葷蒍蒐蒓蒔蒕蒞蒼蓀蓆蓋蓮蓯蓴蓽蔄蔔蔘蔞蔣蔥蔦蔭蔯蔿蕁蕆蕎蕒蕓蕕蕘蕢蕩蕪蕭蕷薀薈薊薌薑薔薘薟薦薩薳薴薵薹薺藍藎藝藥藪藭藴藶藹藺蘀蘄蘆蘇蘊蘋蘚蘞蘟蘢蘭蘺蘿虆虉處虛虜號虧虯蛺蛻蜆蝀蝕蝟蝦蝨蝸螄螞螢螮螻螿蟄蟈蟎蟣蟬蟯蟲蟳蟶蟻蠁蠅蠆蠍蠐蠑蠔蠟蠣蠨蠱蠶蠻衆衊術衕衚衛衝袞袷裊裏補裝裡製複褌褘褲褳褸褻襀襇襉襏襖襝襠襤襪襬襯襲襴覈見覎規覓視覘覡覥覦親覬覯覲覷覺覽覿觀觴觶觸訁訂訃計訊訌討訏訐訒訓訕訖託記訛訝訟訢訣訥訩訪設許訴訶診註証詀詁詆詎詐詒詔評詖詗詘詛詝詞詠詡詢詣試詩詪詫詬詭詮詰話該詳詵詷詼詿誄誅誆誇誌認誑誒誕誘誚語誠誡誣誤誥誦誨說説誰課誶誹誼誾調諂諄談諉請諍諏諑諒諓論諗諛諜諝諞諟諡諢諤諦諧諫諭諮諱諲諳諴諶諷諸諺諼諾謀謁謂謄謅謊謎謏謐謔謖謗謙謚講謝謠謡謨謫謬謭謳謹謾譁證譎譏譓譖識譙譚譜譞譟譫譭譯議譴護譸譽譾讀讅變讋讌讎讒讓讕讖讚讜讞谿豈豎豐豔豬豶貍貓貙貝貞貟負財貢貧貨販貪貫責貯貰貲貳貴貶買貸貺費貼貽貿賀賁賂賃賄賅資賈賊賑賒賓賕賙賚賜賞賠賡賢賣賤賦賧質賫賬賭賰賴賵賺賻購賽賾贄贅贇贈贊贋贍贏贐贓贔贖贗贛贜赬趕趙趨趲跡踐踰踴蹌蹕蹟蹠蹣蹤蹺躂躉躊躋躍躎躑躒躓躕躚躡躥躦躪軀車軋軌軍軏軑軒軔軛軝軟軤軫軲軸軹軺軻軼軾較輄輅輇輈載輊輋輒輓輔輕輗輛輜輝輞輟輥輦輩輪輬輮輯輳輶輸輻輼輾輿轀轂轄轅轆轉轍轎轔轟轡轢轤辦辭辮辯農迴逕這連週進遊運過達違遙遜遞遠遡適遲遶遷選遺遼邁還邇邊邏邐郟郵鄆鄉鄒鄔鄖鄧鄩鄭鄰鄲鄳鄴鄶鄺酇酈醃醖醜醞醟醣醫醬醱醲釀釁釃釅釋釐釒釓釔釕釗釘釙針釣釤釦釧釩釴釵釷釹釺釾釿鈀鈁鈃鈄鈅鈇鈈鈉鈍鈎鈐鈑鈒鈔鈕鈞鈡鈣鈥鈦鈧鈮鈰鈳鈴鈷鈸鈹鈺鈽鈾鈿鉀鉅鉆鉈鉉鉊鉋鉍鉑鉕鉗鉚鉛鉝鉞鉢鉤鉥鉦鉧鉬鉭鉮鉳鉶鉷鉸鉺鉻鉿銀銃銅銈銍銑銓銖銘銚銛銜銠銣銥銦銨銩銪銫銬銱銳銶銷銹銻銼鋁鋃鋅鋇鋌鋏鋐鋒鋗鋙鋝鋟鋣鋤鋥鋦鋨鋩鋪鋭鋮鋯鋰鋱鋶鋸鋹鋼錀錁錄錆錇錈錏錐錒錕錘錙錚錛錞錟錠錡錢錤錦錨錩錫錮錯録錳錶錸錼鍀鍁鍃鍅鍆鍇鍈鍊鍋鍍鍔鍘鍚鍛鍠鍤鍥鍩鍬鍭鍰鍵鍶鍺鍼鍾鎂鎄鎇鎊鎌鎓鎔鎖鎘鎚鎛鎝鎡鎢鎣鎦鎧鎩鎪鎬鎭鎮鎰鎲鎳鎵鎶鎸鎿鏃鏇鏈鏌鏍鏏鏐鏑鏗鏘鏜鏝鏞鏟鏡鏢鏤鏨鏰鏵鏷鏹鏺鏻鏽鐃鐄鐇鐋鐍鐏鐐鐒鐓鐔鐘鐙鐝鐠鐥鐦鐧鐨鐩鐫鐮鐯鐲鐳鐵鐶鐸鐺鐽鐿鑄鑊鑌鑑鑒鑔鑕鑞鑠鑣鑥鑪鑭鑰鑱鑲鑷鑹鑼鑽鑾鑿钁钂長門閂閃閆閈閉開閌閎閏閑閒間閔閘閡閣閤閥閨閩閫閬閭閱閲閶閹閻閼閽閾閿闃闆闇闈闉闊闋闌闍闐闑闒闓闔闕闖關闞闠闡闢闤闥陘陝陞陣陰陳陸陽隉隊階隑隕際隤隨險隮隯隱隴隸隻雋雖雙雛雜雞離難雲電霑霢霧霽靂靄靆靈靉靚靜靝靦靨鞏鞝鞦鞽韁韃韆韉韋韌韍韓韙韜韝韞韻響頁頂頃項順頇須頊頌頍頎頏預頑頒頓頔頗領頜頠頡頤頦頫頭頮頰頲頴頵頷頸頹頻頽顆題額顎顏顒顓顔顗願顙顛類顢顥顧顫顬顯顰顱顳顴風颭颮颯颱颳颶颸颺颻颼飀飄飆飈飛飠飢飣飥飩飪飫飭飯飱飲飴飼飽飾飿餃餄餅餈餉養餌餎餏餑餒餓餕餖餗餘餚餛餜餞餡館餬餱餳餵餶餷餸餺餼餾餿饁饃饅饈饉饊饋饌饑饒饗饘饜饞饢馬馭馮馱馳馴馹馼駁駃駉駐駑駒駓駔駕駘駙駛駝駟駡駢駪駭駰駱駸駼駿騁騂騄騅騊騌騍騎騏騑騖騙騞騠騤騧騫騭騮騰騱騵騶騷騸騾驀驁驂驃驄驅驊驌驍驎驏驕驗驚驛驟驢驤驥驦驪驫骯髏髒體髕髖髮鬆鬍鬚鬢鬥鬧鬨鬩鬮鬱鬹魎魘魚魛魟魢魨魯魴魷魺鮀鮁鮃鮆鮈鮊鮋鮍鮎鮐鮑鮒鮓鮚鮜鮝鮞鮟鮠鮡鮣鮦鮪鮫鮭鮮鮳鮶鮸鮺鯀鯁鯇鯉鯊鯒鯔鯕鯖鯗鯛鯝鯡鯢鯤鯧鯨鯪鯫鯰鯴鯷鯻鯽鯿鰁鰂鰃鰆鰈鰉鰊鰌鰍鰏鰐鰒鰓鰛鰜鰟鰠鰣鰤鰥鰧鰨鰩鰭鰮鰱鰲鰳鰵鰶鰷鰹鰺鰻鰼鰾鱀鱂鱅鱇鱈鱉鱒鱔鱖鱗鱘鱚鱝鱟鱠鱣鱤鱧鱨鱭鱯鱲鱷鱸鱺鳥鳧鳩鳬鳲鳳鳴鳶鳾鴆鴇鴉鴒鴕鴛鴝鴞鴟鴣鴦鴨鴯鴰鴴鴷鴻鴿鵁鵂鵃鵏鵐鵑鵒鵓鵜鵝鵟鵠鵡鵪鵬鵮鵯鵰鵲鵷鵾鶄鶇鶉鶊鶓鶖鶘鶚鶠鶡鶥鶩鶪鶬鶯鶱鶲鶴鶹鶺鶻鶼鶿鷀鷁鷂鷄鷉鷊鷓鷖鷗鷙鷚鷟鷥鷦鷫鷭鷯鷲鷳鷴鷸鷹鷺鷽鸂鸇鸊鸌鸏鸑鸕鸘鸚鸛鸝鸞鹵鹹鹺鹼鹽麗麥麩麪麫麬麯麳麴麵麼麽黃黌點黨黲黴黶黷黽黿鼂鼉鼕鼴齊齋齎齏齒齔齕齗齘齙齜齟齠齡齣齦齧齪齬齮齯齲齶齷齼龍龎龐龑龔龕龜鿁鿓𠁞𠗣𡃕𡅏𡑍𡑭𡓾𡔖𡞵𡠹𡢃𡮉𡮣𡳳𡻕𡾱𢣚𢶫𢹿𣈶𣙎𣞻𣠩𣠲𣯶𣾷𤁣𤅶𤓩𤪺𤫩𤳸𥊝𥌃𥕥𥖅𥗽𥢢𥸠𥼽𦘧𦣎𦪙𧜗𧜵𧝞𧟀𧩙𧵳𧶧𨊰𨊸𨋢𨤻𨦫𨧀𨧜𨨏𨭆𨭎𨯅𩞯𩠴𩣑𩶘𰻞'::text, '㑔㑇㐹刾𠵾㘎㚯㛣𡞱㟆𫵷㤘㨫㧐擜𤠋𥇢䀥鿎䌶䌺䌻䌿䌾䍠䎬𬜯䙌䜧䞍𫟦䦂鿏𬭯䥾䦶䦷𨸟𫠊䯅鲃䲣䲝鳚鳤鹮丢并干乱亘亚伫布占并来仑侣局俣系伣侠伡私伥俩俫仓个们幸伦㑈伟㐽侧侦伪㐷杰伧伞备家佣偬传伛债伤倾偻仅佥侨仆伪𫢸侥偾雇价仪俊侬亿侩俭傤傧俦侪尽偿优储俪㑩傩傥俨凶兑儿兖内两册胄幂净冻凛凯别删刭则克刹刬刚剥剐剀创铲划札剧刘刽刿剑㓥剂㔉劲动务勋胜劳势𪟝勚劢勋励劝匀匦汇匮区协恤却即厍厕历厌厉厣参叁丛咤吴呐吕呙员呗念问启哑启唡㖞唤丧吃乔单哟呛啬唝吗呜唢𠮶哔叹喽啯呕啧尝唛哗唠啸叽哓呒啴恶嘘㖊咝哒哝哕嗳哙喷吨当咛吓哜尝噜啮咽呖𠰷咙向亸喾严嘤啭嗫嚣冁呓啰苏嘱囱囵国围园圆图团坝垭𫭢采执坚垩垴埚尧报场块茔垲埘涂冢坞埙尘𫭟堑𪣻垫坠𫮃堕坛坟垯墙垦坛垱埙压𡋤垒圹垆坛坏垄垅坜坝塆壮壶壸寿够梦伙夹奂奥奁夺奖奋姹妆姗奸𫰛娱娄妇娅娲妫㛀媪妈袅妪妩娴娴婳妫媭娆婵娇嫱嫒嬷嫔婴婶娘㛤娈孙学𡥧孪宫采寝实宁审写宽宠宝将专寻对导尴届尸屃屉屡层屦属冈峰岘岛峡崃昆岗仑峥岽岚岁𫶇㟥嵝崭岖嵚崂峤峣峄峃崄嵘岭屿岳岿峦巅岩𪩘巯卺帅师帐带帧帏㡎帼帻帜币帮帱并干几库厕厢厩厦庼荫厨厮𫷷庙厂庑废广廪庐厅弑吊弪张强𫸩别弹弥弯录汇彟彦雕彨佛后径从徕复征彻恒耻悦悮怅闷凄恶恼恽恻爱惬悫怆恺忾栗态愠惨惭恸惯悫怄怂虑悭庆㥪戚欲忧惫怜凭愦慭惮愤悯怃宪忆恳应怿懔蒙怼懑㤽恹惩懒怀悬忏惧慑恋戆戋戗戬战戯戏户捍抛拼捝挲挟舍扪挨卷扫抡㧏挜挣挂采拣扬换挥搄损摇捣扇揾抢掴掼搂挚抠抟折掺捞挦撑挠㧑挢掸拨抚扑揿挞挝捡拥掳择击挡㧟担据挤抬捣拟摈拧搁掷扩撷摆擞撸㧰扰摅撵拢拦撄搀撺携摄攒挛摊搅揽教敚败叙敌数敛毙敩斓斩断于旗既升时晋𬀪昼晕晖𬀩旸畅暂晔历昙晓向暧旷𣆐昽晒书会𦛨胧术东拐栅拐查𣐕杆栀枧𬂩条枭棁弃棋枨枣栋㭎栈栖梾桠㭏杨枫桢业极矩干杩荣榅桤构枪杠梿椠椁椮桨椢椝桩乐枞梁楼标枢㭤样榝㭴桪朴树桦椫桡桥机椭横𣓿檩柽档桧槚检樯梼台槟柠槛柜𬃊橹榈栉椟橼栎橱槠栌枥橥榇蘖栊榉樱栏榉权椤栾𣗋榄棂钦叹欧欤欢岁历归殁残殒殇㱮殚僵殓殡㱩歼杀壳壳毁殴毵牦毡氇气氢氩氲泛泛污决没冲况溯泄汹浃𬇙泾涚凉凄泪渌净凌沦渊涞浅涣减沨涡测浑凑𣲗浈涌汤沩准沟温浉涢湿沧灭涤荥汇沪滞渗卤浒浐滚满渔溇𬇹沤汉涟渍涨溆渐浆颍泼洁𣲘沩㴋潜润浔溃滗涠涩浇涝沄涧渑泽滪泶𬇕浍淀㳠浊浓㳡𣸣湿泞溁蒙浕济涛㳔滥潍滨溅泺滤澛滢渎㲿泻沈浏濒泸沥潇潆潴泷濑弥潋澜沣滠洒𪷽漓滩𣺼灏㳕湾滦滟滟灾为乌烃无炼炜烟茕焕烦炀㶽煴荧炝𬉼热颎炽𬊤烨灯炖烧𬊈烫焖营灿毁烛烩㶶熏烬焘烁炉烂争为爷尔床墙牍抵牵荦牦犊牺状狭狈狰犹狲犸呆狱狮奖独狯猃狝狞㺍获猎犷兽獭献猕猡现雕珐珲玮玚琐瑶莹玛玱琏𫞩𬍤𬍡琎玑瑷珰㻅环玙瑸玺璇𬍛琼珑璎瓒𤩽瓯瓮产产亩毕画异画当畴叠痉酸疴痖疯疡痪瘗疮疟瘆疭瘘瘘疗痨痫瘅愈疠瘪痴痒疖症疬癞癣瘿瘾痈瘫癫发皂皑疱皲皱杯盗盏尽监盘卢荡真眦众𪾢困睁睐眍䁖瞒瞆睑蒙眬瞩矫朱硁硖砗砚埼硕砀砜确码䂵硙砖硵碜碛矶硗䃅硚础𬒈碍矿砺砾矾砻秘禄祸祯祎祃御禅礼祢祷秃籼税秆䅉棱禀种称谷䅟稣积颖秾穑秽稳获穞窝洼穷窑窎窭窥窜窍窦灶窃竖竞笔笋笕䇲个笺筝札节范筑箧筼筿𬕂笃筛筚𥮾箦篓蓑箪简篑箫筜签帘篮𥫣筹䉤箓篯箨籁笼签笾簖篱箩吁粤粽糁粪粮团粝籴粜纟纠纪纣𬘓约红纡纥纨纫纹纳纽纾纯纰纼纱纮纸级纷纭纴𬘘纺䌷扎细绂绁绅纻绍绀绋绐绌终弦组䌹绊绗结绝绦绔绞络绚给绒𬘡绖统丝绛绝绢𫄨绑绡𬘫绠绨绣绤𬘩绥䌼捆经𫄧综𬘭缍绿𫟅绸绻𬘯𬘬线绶维绹绾纲网绷缀彩纶绺绮绽绰绫绵绲缁紧绯绿绪绬绱缃缄缂线缉缎缔缗缘缌编缓缅纬缑缈练缏缇致缊萦缙缢缒绉缣缊缞缚缜缟缛县绦缝缡缩𬙂纵缧䌸纤缦絷缕缥总绩绷缫缪缯织缮缭绕绣缋绳绘系茧缰缳缲缴𫄷䍁绎𦈡继缤缱䍀𫄸𬙊颣缬纩续累缠缨才𬙋纤缵缆钵䓨坛罂坛罚骂罢罗罴羁芈群羟羡义膻习玩翚翘翙耧耢圣闻联聪声耸聩聂职聍听聋肃胁脉胫唇修脱胀肾胨脶脑肿脚肠腽腘肤䏝胶𦝼腻胆脍脓脸脐膑腊胪脏脔臜卧临台与兴举旧铺馆舱舣舰舻艰艳刍苎兹荆庄茎荚苋华庵烟苌莱万荝莴叶荭荮苇药荤𫇭搜莼莳蒀莅苍荪席盖莲苁莼荜𬜬卜参蒌蒋葱茑荫𫈟𫇭荨蒇荞荬芸莸荛蒉荡芜萧蓣蕰荟蓟芗姜蔷荙莶荐萨䓕苧䓓苔荠蓝荩艺药薮䓖蕴苈蔼蔺萚蕲芦苏蕴苹藓蔹𦻕茏兰蓠萝蔂𬟁处虚虏号亏虬蛱蜕蚬𬟽蚀猬虾虱蜗蛳蚂萤䗖蝼螀蛰蝈螨虮蝉蛲虫𫊻蛏蚁蚃蝇虿蝎蛴蝾蚝蜡蛎蟏蛊蚕蛮众蔑术同胡卫冲衮夹袅里补装里制复裈袆裤裢褛亵𫌀裥裥袯袄裣裆褴袜摆衬袭襕核见觃规觅视觇觋觍觎亲觊觏觐觑觉览觌观觞觯触讠订讣计讯讧讨𬣙讦讱训讪讫托记讹讶讼䜣诀讷讻访设许诉诃诊注证𧮪诂诋讵诈诒诏评诐诇诎诅𬣞词咏诩询诣试诗𬣳诧诟诡诠诘话该详诜𫍣诙诖诔诛诓夸志认诳诶诞诱诮语诚诫诬误诰诵诲说说谁课谇诽谊訚调谄谆谈诿请诤诹诼谅𬣡论谂谀谍谞谝𬤊谥诨谔谛谐谏谕咨讳𬤇谙𫍯谌讽诸谚谖诺谋谒谓誊诌谎谜𫍲谧谑谡谤谦谥讲谢谣谣谟谪谬谫讴谨谩哗证谲讥𬤝谮识谯谭谱𫍽噪谵毁译议谴护诪誉谫读谉变詟䜩雠谗让谰谶赞谠谳溪岂竖丰艳猪豮狸猫䝙贝贞贠负财贡贫货贩贪贯责贮贳赀贰贵贬买贷贶费贴贻贸贺贲赂赁贿赅资贾贼赈赊宾赇赒赉赐赏赔赓贤卖贱赋赕质赍账赌䞐赖赗赚赙购赛赜贽赘赟赠赞赝赡赢赆赃赑赎赝赣赃赪赶赵趋趱迹践逾踊跄跸迹跖蹒踪跷跶趸踌跻跃䟢踯跞踬蹰跹蹑蹿躜躏躯车轧轨军𫐄轪轩轫轭𬨂软轷轸轱轴轵轺轲轶轼较𨐈辂辁辀载轾𪨶辄挽辅轻𫐐辆辎辉辋辍辊辇辈轮辌𫐓辑辏𬨎输辐辒辗舆辒毂辖辕辘转辙轿辚轰辔轹轳办辞辫辩农回径这连周进游运过达违遥逊递远溯适迟绕迁选遗辽迈还迩边逻逦郏邮郓乡邹邬郧邓𬩽郑邻郸𫑡邺郐邝酂郦腌酝丑酝蒏糖医酱酦𬪩酿衅酾酽释厘钅钆钇钌钊钉钋针钓钐扣钏钒𬬩钗钍钕钎䥺𬬱钯钫钘钭钥𫓧钚钠钝钩钤钣钑钞钮钧钟钙钬钛钪铌铈钶铃钴钹铍钰钸铀钿钾巨钻铊铉𬬿铇铋铂钷钳铆铅𫟷钺钵钩𬬸钲𬭁钼钽𬬹锫铏𫟹铰铒铬铪银铳铜𫓯铚铣铨铢铭铫铦衔铑铷铱铟铵铥铕铯铐铞锐𨱇销锈锑锉铝锒锌钡铤铗𬭎锋𫓶铻锊锓铘锄锃锔锇铓铺锐铖锆锂铽锍锯𬬮钢𬬭锞录锖锫锩铔锥锕锟锤锱铮锛𬭚锬锭锜钱𫓹锦锚锠锡锢错录锰表铼镎锝锨锪钫钔锴锳炼锅镀锷铡钖锻锽锸锲锘锹𬭤锾键锶锗针钟镁锿镅镑镰𬭩镕锁镉锤镈𨱏镃钨蓥镏铠铩锼镐镇镇镒镋镍镓鿔镌镎镞旋链镆镙𬭬镠镝铿锵镗镘镛铲镜镖镂錾镚铧镤镪䥽𬭸锈铙𨱑𫔍铴𫔎𨱔镣铹镦镡钟镫镢镨䦅锎锏镄𬭼镌镰䦃镯镭铁镮铎铛𫟼镱铸镬镔鉴鉴镲锧镴铄镳镥𬬻镧钥镵镶镊镩锣钻銮凿镢镋长门闩闪闫闬闭开闶闳闰闲闲间闵闸阂阁合阀闺闽阃阆闾阅阅阊阉阎阏阍阈阌阒板暗闱𬮱阔阕阑阇阗𫔶阘闿阖阙闯关阚阓阐辟阛闼陉陕升阵阴陈陆阳陧队阶𬮿陨际𬯎随险𬯀陦隐陇隶只隽虽双雏杂鸡离难云电沾霡雾霁雳霭叇灵叆靓静靔腼靥巩绱秋鞒缰鞑千鞯韦韧韨韩韪韬鞲韫韵响页顶顷项顺顸须顼颂𫠆颀颃预顽颁顿𬱖颇领颌𬱟颉颐颏𫖯头颒颊颋颕𫖳颔颈颓频颓颗题额颚颜颙颛颜𫖮愿颡颠类颟颢顾颤颥显颦颅颞颧风飐飑飒台刮飓飔飏飖飕飗飘飙飚飞饣饥饤饦饨饪饫饬饭飧饮饴饲饱饰饳饺饸饼糍饷养饵饹饻饽馁饿馂饾𫗧余肴馄馃饯馅馆糊糇饧喂馉馇𩠌馎饩馏馊馌馍馒馐馑馓馈馔饥饶飨𫗴餍馋馕马驭冯驮驰驯驲𫘜驳𫘝𬳶驻驽驹𬳵驵驾骀驸驶驼驷骂骈𬳽骇骃骆骎𬳿骏骋骍𫘧骓𫘦骔骒骑骐𬴂骛骗𬴃𫘨骙䯄骞骘骝腾𫘬𫘪驺骚骟骡蓦骜骖骠骢驱骅骕骁𬴊骣骄验惊驿骤驴骧骥骦骊骉肮髅脏体髌髋发松胡须鬓斗闹哄阋阄郁鬶魉魇鱼鱽𫚉鱾鲀鲁鲂鱿鲄𬶍鲅鲆𫚖𬶋鲌鲉鲏鲇鲐鲍鲋鲊鲒鲘鲞鲕𩽾𬶏𬶐䲟鲖鲔鲛鲑鲜鲓鲪𩾃鲝鲧鲠鲩鲤鲨鲬鲻鲯鲭鲞鲷鲴鲱鲵鲲鲳鲸鲮鲰鲶鲺鳀𬶟鲫鳊鳈鲗鳂䲠鲽鳇𬶠䲡鳅鲾鳄鳆鳃鳁鳒鳑鳋鲥𫚕鳏䲢鳎鳐鳍鳁鲢鳌鳓鳘𬶭鲦鲣鲹鳗鳛鳔𬶨鳉鳙𩾌鳕鳖鳟鳝鳜鳞鲟𬶮鲼鲎鲙鳣鳡鳢鲿鲚鳠𫚭鳄鲈鲡鸟凫鸠凫鸤凤鸣鸢䴓鸩鸨鸦鸰鸵鸳鸲鸮鸱鸪鸯鸭鸸鸹鸻䴕鸿鸽䴔鸺鸼𬷕鹀鹃鹆鹁鹈鹅𫛭鹄鹉鹌鹏鹐鹎雕鹊鹓鹍䴖鸫鹑鹒鹋鹙鹕鹗𬸘鹖鹛鹜䴗鸧莺𬸣鹟鹤鹠鹡鹘鹣鹚鹚鹢鹞鸡䴘鹝鹧鹥鸥鸷鹨𬸦鸶鹪鹔𬸪鹩鹫鹇鹇鹬鹰鹭鸴㶉鹯䴙鹱鹲𬸚鸬鹴鹦鹳鹂鸾卤咸鹾碱盐丽麦麸面面𤿲曲𪎌曲面么么黄黉点党黪霉黡黩黾鼋鼌鼍冬鼹齐斋赍齑齿龀龁龂𬹼龅龇龃龆龄出龈啮龊龉𬺈𫠜龋腭龌𬺓龙厐庞䶮龚龛龟䜤鿒𠀾㓆𠴛𠲥𫭼𡋗𡋀𡍣㛟㛿㛠𡭜𡭬𡳃岁㟜𢘝𢫞𢬦暅㭣𣘓𣞎𣑶毶㳢𣺽𣷷𤊰㻘㻏𤳄𥅿𥅘𥐰𥐯𬒗䅪𥮋𥹥𡳒𦟗䑽䘞䙊䘛𧝧䜥䞌䞎䢀䢁䢂𨤰䦀𬭊䦁𬭛𬭶𬭳䥿䭪𩠠䯃䲞𰻝'::text);

CREATE FUNCTION projection.take_seat(asking uuid, at_server text, seats integer, stays integer, lease_s integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    own bigint;
    live integer;
    others integer;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT ticket INTO own FROM projection.seat WHERE id = asking;
    IF NOT FOUND THEN
        -- Tickets must commit in their order.
        PERFORM FROM log.mutex WHERE job = 'seating' FOR UPDATE;
        DELETE FROM projection.seat
        WHERE id IN (SELECT id FROM projection.seat WHERE lapses_at < now() FOR UPDATE SKIP LOCKED);
        INSERT INTO projection.seat (id, server, stays_until, lapses_at)
        VALUES (asking, at_server, stays, now() + lease_s * interval '1 s') RETURNING ticket INTO own;
    END IF;
    SELECT count(*) FILTER (WHERE stays_until IS NULL), count(*) INTO live, others
    FROM projection.seat WHERE server = at_server AND ticket < own AND lapses_at >= now();
    -- A live call doesn't wait for background calls, since those break off.
    RETURN CASE
        WHEN stays IS NULL THEN greatest(0, live - seats + 1)
        ELSE (others >= ceil(seats / 2.0) OR (stays = 0 AND live > 0))::integer
    END;
END $$;

CREATE TEXT SEARCH DICTIONARY projection.english (
    TEMPLATE = pg_catalog.snowball,
    language = 'english' );

CREATE UNLOGGED TABLE access.allowance (
    token text NOT NULL,
    full_at timestamp with time zone NOT NULL
);

CREATE TABLE log.body (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    salt bytea NOT NULL,
    body text NOT NULL
);
ALTER TABLE ONLY log.body ALTER COLUMN salt SET STATISTICS 0;
ALTER TABLE ONLY log.body ALTER COLUMN body SET STATISTICS 0;

CREATE VIEW access.app_body AS
 SELECT e.persona,
    e.seq,
    (((b.body)::jsonb - 'reasoning'::text) - 'parameters'::text) AS body
   FROM (log.event e
     JOIN log.body b USING (persona, seq))
  WHERE (((e.type = ANY (ARRAY['persona.created'::text, 'message.perceived'::text, 'reply.generated'::text, 'reply.kept'::text])) OR (split_part(e.type, '.'::text, 1) = ANY (ARRAY['fact'::text, 'scene'::text, 'chapter'::text, 'ring'::text, 'axiom'::text]))) AND (NOT (EXISTS ( SELECT
           FROM log.event r
          WHERE ((r.type = 'event.retracted'::text) AND (r.sources[1] = e.uid) AND (r.persona = e.persona))
         OFFSET 0))));

CREATE TABLE access.login (
    name text NOT NULL,
    label text NOT NULL,
    is_auditor boolean NOT NULL,
    can_write boolean NOT NULL,
    personas uuid[],
    templates uuid[] NOT NULL,
    verifier text NOT NULL
);

CREATE TABLE access.own_reader (
    name text NOT NULL,
    password text NOT NULL
);

CREATE VIEW access.me WITH (security_barrier='true') AS
 SELECT true AS is_auditor,
    true AS can_write,
    NULL::uuid[] AS personas,
    NULL::uuid[] AS templates
   FROM pg_namespace
  WHERE ((pg_namespace.nspname = 'log'::name) AND pg_has_role(SESSION_USER, pg_namespace.nspowner, 'USAGE'::text))
UNION ALL
 SELECT true AS is_auditor,
    false AS can_write,
    NULL::uuid[] AS personas,
    NULL::uuid[] AS templates
   FROM access.own_reader
  WHERE (own_reader.name = SESSION_USER)
UNION ALL
 SELECT login.is_auditor,
    login.can_write,
    login.personas,
    login.templates
   FROM access.login
  WHERE (login.name = SESSION_USER)
 LIMIT 1;

CREATE TABLE access.token (
    id text NOT NULL,
    name text,
    digest text NOT NULL,
    scope text NOT NULL,
    is_auditor boolean NOT NULL,
    personas uuid[],
    templates uuid[] NOT NULL,
    requests_per_minute integer NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    CONSTRAINT token_scope_check CHECK ((scope = ANY (ARRAY['read'::text, 'write'::text, 'admin'::text])))
);

CREATE TABLE log.stream (
    persona uuid NOT NULL,
    name text,
    head bigint DEFAULT 0 NOT NULL,
    hash bytea DEFAULT decode(repeat('00'::text, 32), 'hex'::text) NOT NULL,
    recorded_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    epoch integer DEFAULT 0 NOT NULL,
    secret bytea DEFAULT public.gen_random_bytes(32),
    template_name text,
    template uuid,
    template_user text,
    active_at timestamp with time zone DEFAULT date_bin('00:00:10'::interval, clock_timestamp(), '1970-01-01 00:00:00+00'::timestamp with time zone) NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY log.stream ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY log.stream ALTER COLUMN hash SET STATISTICS 0;
ALTER TABLE ONLY log.stream ALTER COLUMN secret SET STATISTICS 0;
ALTER TABLE ONLY log.stream ALTER COLUMN template_name SET STATISTICS 0;
ALTER TABLE ONLY log.stream ALTER COLUMN template_user SET STATISTICS 0;

CREATE VIEW access.visible WITH (security_barrier='true') AS
 SELECT s.persona,
    s.name,
    me.is_auditor,
    me.can_write
   FROM (log.stream s
     JOIN access.me ON (((me.personas IS NULL) OR (s.persona = ANY (me.personas)) OR (s.template = ANY (me.personas)) OR (COALESCE(s.template, s.persona) = ANY (me.templates)) OR (( SELECT parent.template
           FROM log.stream parent
          WHERE (parent.persona = s.template)) = ANY (me.templates)))));

CREATE VIEW audit.chain WITH (security_barrier='true') AS
 SELECT e.persona AS id,
    e.seq,
    e.uid,
    e.type,
    e.at,
    e.recorded_at,
    e.actor,
    e.sources,
    e.saw,
    e.key,
    e.commitment,
    e.hash,
    b.salt,
    b.body
   FROM ((access.visible v
     JOIN log.event e USING (persona))
     LEFT JOIN LATERAL ( SELECT b_1.persona,
            b_1.seq,
            b_1.salt,
            b_1.body
           FROM log.body b_1
          WHERE ((b_1.persona = e.persona) AND (b_1.seq = e.seq))
         OFFSET 0) b ON (true))
  WHERE v.is_auditor;

COMMENT ON VIEW audit.chain IS 'Every field of every event, with the body as the exact text that was hashed.';

CREATE VIEW audit.scope WITH (security_barrier='true') AS
 SELECT personas
   FROM access.me
  WHERE is_auditor;

COMMENT ON VIEW audit.scope IS 'One row: the ids of the personas that this login may audit, or null for all of them.';

CREATE VIEW audit.streams WITH (security_barrier='true') AS
 SELECT s.persona AS id,
    s.name,
    s.head,
    s.hash,
    s.epoch,
    (s.secret IS NOT NULL) AS is_open,
    s.template_name,
    s.template,
    s.template_user
   FROM (access.visible v
     JOIN log.stream s USING (persona))
  WHERE v.is_auditor;

COMMENT ON VIEW audit.streams IS 'The head of each log. The system stream, templates and deleted personas have no name.';

CREATE TABLE log.mutex (
    job text NOT NULL
);

CREATE TABLE projection.anchor (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    verified_at timestamp with time zone,
    read_thousandths integer NOT NULL,
    confidence_thousandths integer NOT NULL,
    drift_thousandths integer NOT NULL,
    upheld integer NOT NULL,
    broken integer NOT NULL,
    type text NOT NULL,
    origin text NOT NULL,
    content text NOT NULL
);
ALTER TABLE ONLY projection.anchor ALTER COLUMN type SET STATISTICS 0;
ALTER TABLE ONLY projection.anchor ALTER COLUMN origin SET STATISTICS 0;
ALTER TABLE ONLY projection.anchor ALTER COLUMN content SET STATISTICS 0;

CREATE VIEW memory.anchors WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    a.seq,
    a.type,
    a.content,
    ((a.confidence_thousandths)::double precision / (1000)::double precision) AS confidence,
    a.origin,
    a.verified_at,
    a.upheld AS times_verified,
    ((a.drift_thousandths)::double precision / (1000)::double precision) AS drift
   FROM (access.visible v
     JOIN projection.anchor a USING (persona));

COMMENT ON VIEW memory.anchors IS 'What holds of the persona in every conversation.';

COMMENT ON COLUMN memory.anchors.confidence IS 'How sure the reading was, moved by the replies that upheld or broke it.';

COMMENT ON COLUMN memory.anchors.origin IS 'Where it was read: a file, or a field of a character card.';

COMMENT ON COLUMN memory.anchors.verified_at IS 'When a kept reply last bore it out.';

COMMENT ON COLUMN memory.anchors.drift IS 'The share of the last ten replies that went against it.';

CREATE TABLE projection.edge (
    persona uuid NOT NULL,
    later bigint NOT NULL,
    earlier bigint NOT NULL,
    strength integer NOT NULL,
    recalls integer NOT NULL
);

CREATE VIEW memory.associations WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    e.later AS from_seq,
    e.earlier AS to_seq,
    ((e.strength)::double precision / (1000)::double precision) AS weight,
    e.recalls
   FROM (access.visible v
     JOIN projection.edge e USING (persona));

COMMENT ON VIEW memory.associations IS 'Emotional edges. Each is listed once, and is followed both ways.';

COMMENT ON COLUMN memory.associations.weight IS 'From 0 to 1. It grows when both ends are recalled together.';

CREATE TABLE projection.axiom (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    proposed_at timestamp with time zone NOT NULL,
    replaces bigint,
    approved_seq bigint,
    rejected_seq bigint,
    ended_seq bigint,
    retracted_seq bigint,
    source_seqs bigint[] NOT NULL,
    proposed_by text NOT NULL,
    text text
);
ALTER TABLE ONLY projection.axiom ALTER COLUMN source_seqs SET STATISTICS 0;
ALTER TABLE ONLY projection.axiom ALTER COLUMN proposed_by SET STATISTICS 0;
ALTER TABLE ONLY projection.axiom ALTER COLUMN text SET STATISTICS 0;

CREATE VIEW projection.axiom_status AS
 SELECT persona,
    seq,
    proposed_at,
    replaces,
    approved_seq,
    rejected_seq,
    ended_seq,
    retracted_seq,
    source_seqs,
    proposed_by,
    text,
        CASE
            WHEN (rejected_seq IS NOT NULL) THEN 'rejected'::text
            WHEN (approved_seq IS NULL) THEN 'proposed'::text
            WHEN ((text IS NOT NULL) AND (ended_seq IS NULL)) THEN 'approved'::text
            WHEN (EXISTS ( SELECT
               FROM projection.axiom later
              WHERE (((later.persona = a.persona) AND (later.approved_seq = a.ended_seq)) AND (later.text IS NOT NULL)))) THEN 'replaced'::text
            ELSE 'retired'::text
        END AS status
   FROM projection.axiom a
  WHERE (retracted_seq IS NULL);

CREATE VIEW memory.axioms WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    a.seq AS id,
    a.text,
    a.status,
    a.replaces,
    a.source_seqs,
    a.proposed_at,
    a.proposed_by
   FROM (access.visible v
     JOIN projection.axiom_status a USING (persona));

COMMENT ON VIEW memory.axioms IS 'Locked beliefs, and proposals for them. Only the approved ones reach a prompt.';

COMMENT ON COLUMN memory.axioms.text IS 'Null for a proposal to retire the axiom that it replaces.';

COMMENT ON COLUMN memory.axioms.status IS 'proposed, approved, rejected, replaced or retired.';

CREATE TABLE projection.forecast (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone,
    verdict_seq bigint,
    suggestion_seq bigint,
    fact_seq bigint,
    probability_millionths integer,
    corrected_millionths integer,
    retracted boolean NOT NULL,
    id text NOT NULL,
    status text NOT NULL,
    type text,
    band text,
    text text,
    reasoning text,
    subject text,
    model text,
    tags text[] NOT NULL,
    source_seqs bigint[] NOT NULL,
    keywords text[] NOT NULL
);
ALTER TABLE ONLY projection.forecast ALTER COLUMN id SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN status SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN type SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN band SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN reasoning SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN subject SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN source_seqs SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast ALTER COLUMN keywords SET STATISTICS 0;

CREATE VIEW memory.calibration WITH (security_barrier='true') AS
 SELECT totals.persona,
    totals.dimension,
    totals.name,
    totals.n AS resolved,
    totals.brier,
    totals.mean_probability,
    totals.observed,
    (((totals.observed + (wilson.shift / (2)::double precision)) - width.spread) / ((1)::double precision + wilson.shift)) AS low,
    (((totals.observed + (wilson.shift / (2)::double precision)) + width.spread) / ((1)::double precision + wilson.shift)) AS high,
    GREATEST((0)::bigint, (30 - totals.n)) AS needed,
    totals.overdue,
    ((totals.overdue)::double precision / (NULLIF((totals.n + totals.overdue), 0))::double precision) AS overdue_share,
    totals.brier_if_overdue_failed
   FROM ( SELECT v.name AS persona,
            grouped.dimension,
            grouped.name,
            count(scored.outcome) AS n,
            avg(((scored.p - scored.outcome) ^ (2)::double precision)) AS brier,
            avg(scored.p) FILTER (WHERE (scored.outcome IS NOT NULL)) AS mean_probability,
            avg(scored.outcome) AS observed,
            count(*) FILTER (WHERE scored.is_overdue) AS overdue,
            avg(((scored.p - COALESCE(scored.outcome, (0)::double precision)) ^ (2)::double precision)) FILTER (WHERE ((scored.outcome IS NOT NULL) OR scored.is_overdue)) AS brier_if_overdue_failed
           FROM (access.visible v
             JOIN projection.forecast f USING (persona)),
            LATERAL ( SELECT ((f.probability_millionths)::double precision / ('1000000'::numeric)::double precision) AS "?column?",
                    (
                        CASE f.status
                            WHEN 'verified'::text THEN (1)::numeric
                            WHEN 'partial'::text THEN 0.5
                            WHEN 'not_happened'::text THEN (0)::numeric
                            ELSE NULL::numeric
                        END)::double precision AS float8,
                    ((f.status = 'pending'::text) AND (f.due_at < now())) AS "?column?") scored(p, outcome, is_overdue),
            LATERAL ( VALUES ('all'::text,'all'::text), ('band'::text,f.band), ('type'::text,f.type)
                UNION ALL
                 SELECT 'tag'::text,
                    unnest(f.tags) AS unnest) grouped(dimension, name)
          WHERE (f.status <> 'void'::text)
          GROUP BY v.name, grouped.dimension, grouped.name) totals,
    LATERAL ( SELECT (((1.96 ^ (2)::numeric))::double precision / (NULLIF(totals.n, 0))::double precision) AS "?column?") wilson(shift),
    LATERAL ( SELECT sqrt((((wilson.shift * totals.observed) * ((1)::double precision - totals.observed)) + ((wilson.shift ^ (2)::double precision) / (4)::double precision))) AS sqrt) width(spread);

COMMENT ON VIEW memory.calibration IS 'How well the probabilities matched the outcomes. A partial one counts as 0.5.';

COMMENT ON COLUMN memory.calibration.dimension IS 'all, band, type or tag; name is the band, type or tag.';

COMMENT ON COLUMN memory.calibration.low IS 'With high, the 95% Wilson interval of observed.';

COMMENT ON COLUMN memory.calibration.needed IS 'How many more outcomes it takes before the row means something.';

COMMENT ON COLUMN memory.calibration.overdue_share IS 'Of the resolved and the overdue forecasts together.';

CREATE TABLE projection.chapter (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    seq bigint NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    edition integer NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL
);

CREATE TABLE projection.chapter_line (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    line integer NOT NULL,
    parent integer,
    text text NOT NULL,
    scenes integer[] NOT NULL,
    message_seqs bigint[] NOT NULL
);
ALTER TABLE ONLY projection.chapter_line ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.chapter_line ALTER COLUMN scenes SET STATISTICS 0;
ALTER TABLE ONLY projection.chapter_line ALTER COLUMN message_seqs SET STATISTICS 0;

CREATE VIEW memory.chapters WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    l.ring,
    l.line,
    l.parent,
        CASE
            WHEN (l.parent IS NOT NULL) THEN l.scenes[1]
            ELSE NULL::integer
        END AS scene,
    l.text,
    l.scenes,
    l.message_seqs,
    c.edition
   FROM ((access.visible v
     JOIN projection.chapter c USING (persona))
     JOIN projection.chapter_line l USING (persona, ring))
  WHERE (c.retracted_seq IS NULL);

COMMENT ON VIEW memory.chapters IS 'The latest edition of each ring''s timeline, as a tree of lines.';

COMMENT ON COLUMN memory.chapters.parent IS 'The line of its topic; null for a topic.';

COMMENT ON COLUMN memory.chapters.scenes IS 'For a topic, all of its scenes, even those that got no line.';

COMMENT ON COLUMN memory.chapters.message_seqs IS 'The messages that the line stands for.';

CREATE TABLE projection.appraisal (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    valence integer NOT NULL,
    arousal integer NOT NULL
);

CREATE TABLE projection.card (
    persona uuid NOT NULL,
    message_seq bigint NOT NULL,
    seq bigint NOT NULL,
    image text NOT NULL
);
ALTER TABLE ONLY projection.card ALTER COLUMN image SET STATISTICS 0;

CREATE VIEW memory.emotions WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    a.seq,
    ((a.valence)::double precision / (1000)::double precision) AS valence,
    ((a.arousal)::double precision / (1000)::double precision) AS arousal,
    NULLIF(c.image, ''::text) AS image
   FROM ((access.visible v
     JOIN projection.appraisal a USING (persona))
     LEFT JOIN LATERAL ( SELECT c_1.image
           FROM projection.card c_1
          WHERE ((c_1.persona = a.persona) AND (c_1.message_seq = a.seq))
          ORDER BY c_1.seq DESC
         LIMIT 1) c ON (true));

COMMENT ON VIEW memory.emotions IS 'The appraisal of each perception. Retracted ones are left out.';

COMMENT ON COLUMN memory.emotions.seq IS 'The perception''s own seq, as in memory.messages.';

COMMENT ON COLUMN memory.emotions.valence IS 'From -1, unpleasant, to 1, pleasant.';

COMMENT ON COLUMN memory.emotions.arousal IS 'From 0, calm, to 1, excited.';

COMMENT ON COLUMN memory.emotions.image IS 'The image on the intent card of its turn, if it had one.';

CREATE TABLE projection.engine_state (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    tick bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    dimensions integer NOT NULL,
    phi_version integer NOT NULL,
    phi_thousandths integer NOT NULL,
    richness_thousandths integer NOT NULL,
    diversity_thousandths integer NOT NULL,
    integration_thousandths integer NOT NULL,
    clustering_thousandths integer NOT NULL,
    coherence_thousandths integer NOT NULL,
    grounding_thousandths integer NOT NULL,
    variance_thousandths integer NOT NULL,
    at_rest boolean NOT NULL,
    reset text,
    feeling text NOT NULL,
    chain bigint[] NOT NULL
);
ALTER TABLE ONLY projection.engine_state ALTER COLUMN reset SET STATISTICS 0;
ALTER TABLE ONLY projection.engine_state ALTER COLUMN feeling SET STATISTICS 0;
ALTER TABLE ONLY projection.engine_state ALTER COLUMN chain SET STATISTICS 0;

CREATE VIEW memory.engine_states WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    s.seq,
    s.tick,
    s.at,
    ((s.phi_thousandths)::double precision / (1000)::double precision) AS net_phi,
    s.phi_version,
    ((s.richness_thousandths)::double precision / (1000)::double precision) AS richness,
    ((s.diversity_thousandths)::double precision / (1000)::double precision) AS diversity,
    ((s.integration_thousandths)::double precision / (1000)::double precision) AS integration,
    ((s.clustering_thousandths)::double precision / (1000)::double precision) AS clustering,
    ((s.coherence_thousandths)::double precision / (1000)::double precision) AS coherence,
    ((s.grounding_thousandths)::double precision / (1000)::double precision) AS grounding,
    ((s.variance_thousandths)::double precision / (1000)::double precision) AS variance,
    s.feeling,
    s.chain AS chain_seqs,
    s.dimensions,
    s.at_rest,
    s.reset
   FROM (access.visible v
     JOIN projection.engine_state s USING (persona));

COMMENT ON VIEW memory.engine_states IS 'Each logged state of the field. The ticks in between are not stored.';

COMMENT ON COLUMN memory.engine_states.net_phi IS 'The field''s structure, less a shuffled field''s. The six columns from richness on are its components, also net.';

COMMENT ON COLUMN memory.engine_states.phi_version IS 'Compare only values of one version.';

COMMENT ON COLUMN memory.engine_states.feeling IS 'The state in set words.';

COMMENT ON COLUMN memory.engine_states.chain_seqs IS 'The memories and anchors that the field last passed, in order.';

COMMENT ON COLUMN memory.engine_states.at_rest IS 'If so, no later state is logged until something new arrives.';

COMMENT ON COLUMN memory.engine_states.reset IS 'Why the field starts afresh here: start, erasure or settings.';

CREATE VIEW memory.events WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    e.seq,
    e.type,
    e.at,
    e.recorded_at,
    e.actor,
        CASE
            WHEN v.is_auditor THEN ( SELECT (b.body)::jsonb AS body
               FROM log.body b
              WHERE ((b.persona = e.persona) AND (b.seq = e.seq)))
            ELSE ( SELECT b.body
               FROM access.app_body b
              WHERE ((b.persona = e.persona) AND (b.seq = e.seq)))
        END AS body,
    e.uid,
    e.sources,
    e.saw
   FROM (access.visible v
     JOIN log.event e USING (persona))
  WHERE (v.name IS NOT NULL);

COMMENT ON VIEW memory.events IS 'The log itself, always current.';

COMMENT ON COLUMN memory.events.seq IS 'The position in this persona''s log, from 1, with no gaps.';

COMMENT ON COLUMN memory.events.at IS 'When it happened.';

COMMENT ON COLUMN memory.events.recorded_at IS 'When it was written to the log.';

COMMENT ON COLUMN memory.events.body IS 'Null once erased. For an app, also null for prompts, settings and whatever has been retracted.';

COMMENT ON COLUMN memory.events.sources IS 'The uids of the events that it was made from.';

COMMENT ON COLUMN memory.events.saw IS 'The uids of the events that were in view when it was made.';

CREATE TABLE projection.fact (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    valid_from timestamp with time zone NOT NULL,
    valid_to timestamp with time zone,
    learned_at timestamp with time zone NOT NULL,
    retracted_seq bigint,
    source_seqs bigint[] NOT NULL,
    subject text NOT NULL,
    text text NOT NULL,
    topic text,
    model text,
    chat boolean NOT NULL,
    user_id text,
    importance text,
    lasts text,
    sensitive boolean NOT NULL,
    said_at timestamp with time zone,
    happens_at timestamp with time zone,
    corrects bigint[],
    people bigint[] NOT NULL
);
ALTER TABLE ONLY projection.fact ALTER COLUMN source_seqs SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN subject SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN topic SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN user_id SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN importance SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN lasts SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN corrects SET STATISTICS 0;
ALTER TABLE ONLY projection.fact ALTER COLUMN people SET STATISTICS 0;

CREATE TABLE projection.fact_pin (
    persona uuid NOT NULL,
    fact bigint NOT NULL,
    seq bigint NOT NULL,
    pinned boolean NOT NULL
);

CREATE TABLE projection.fact_succession (
    persona uuid NOT NULL,
    earlier bigint NOT NULL,
    later bigint NOT NULL
);

CREATE VIEW memory.facts WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    f.seq AS id,
    f.subject,
    f.text,
    f.valid_from,
    LEAST(f.valid_to, successor.begins) AS valid_to,
    COALESCE(( SELECT p.pinned
           FROM projection.fact_pin p
          WHERE ((p.persona = f.persona) AND (p.fact = f.seq))
          ORDER BY p.seq DESC
         LIMIT 1), false) AS pinned,
    f.source_seqs,
    f.learned_at,
    successor.seq AS superseded_by,
    f.model,
    f.topic,
    f.importance,
    f.lasts,
    f.sensitive,
    f.happens_at,
    f.people
   FROM ((access.visible v
     JOIN projection.fact f USING (persona))
     LEFT JOIN LATERAL ( SELECT later.seq,
            GREATEST(later.valid_from,
                CASE
                    WHEN (later.lasts <> 'once'::text) THEN later.happens_at
                    ELSE NULL::timestamp with time zone
                END) AS begins
           FROM (projection.fact_succession s
             JOIN projection.fact later ON (((later.persona = s.persona) AND (later.seq = s.later))))
          WHERE ((s.persona = f.persona) AND (s.earlier = f.seq) AND (later.retracted_seq IS NULL))
          ORDER BY GREATEST(later.valid_from,
                CASE
                    WHEN (later.lasts <> 'once'::text) THEN later.happens_at
                    ELSE NULL::timestamp with time zone
                END), later.seq
         LIMIT 1) successor ON (true))
  WHERE (f.retracted_seq IS NULL);

COMMENT ON VIEW memory.facts IS 'What is true, and what was. Corrected and retracted facts are left out.';

COMMENT ON COLUMN memory.facts.id IS 'The seq of the event that added it.';

COMMENT ON COLUMN memory.facts.valid_to IS 'When it stopped being true; null while it holds.';

COMMENT ON COLUMN memory.facts.model IS 'The model that extracted it; null if an admin or app gave it.';

COMMENT ON COLUMN memory.facts.topic IS 'Such as health, home or job; null if an admin or app gave it.';

COMMENT ON COLUMN memory.facts.importance IS 'vital, major, ordinary or minor; null if nobody has rated it.';

COMMENT ON COLUMN memory.facts.lasts IS 'lasting, weeks or once.';

COMMENT ON COLUMN memory.facts.sensitive IS 'It is intimate, or was told in confidence.';

COMMENT ON COLUMN memory.facts.happens_at IS 'The start of the day on which it happens or takes effect.';

COMMENT ON COLUMN memory.facts.people IS 'The ids in memory.people of those whom it is about.';

CREATE TABLE projection.forecast_finding (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    status text NOT NULL,
    text text,
    came_true text,
    deviation text,
    lesson text,
    model text,
    evidence_seqs bigint[] NOT NULL
);
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN status SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN came_true SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN deviation SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN lesson SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.forecast_finding ALTER COLUMN evidence_seqs SET STATISTICS 0;

CREATE VIEW memory.forecasts WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    f.id,
    f.seq,
    f.type,
    f.status,
        CASE
            WHEN rights.is_shown THEN f.text
            ELSE NULL::text
        END AS conclusion,
        CASE
            WHEN rights.is_shown THEN string_to_array(f.reasoning, '
'::text)
            ELSE NULL::text[]
        END AS steps,
    f.band AS confidence,
    ((f.probability_millionths)::double precision / ('1000000'::numeric)::double precision) AS probability,
    ((f.corrected_millionths)::double precision / ('1000000'::numeric)::double precision) AS corrected_probability,
    f.created_at,
    f.due_at,
    ((f.status = 'pending'::text) AND (f.due_at < now())) AS overdue,
        CASE
            WHEN rights.is_shown THEN f.subject
            ELSE NULL::text
        END AS subject,
        CASE
            WHEN rights.is_shown THEN f.tags
            ELSE NULL::text[]
        END AS tags,
    f.source_seqs,
    f.model,
    verdict.at AS resolved_at,
    verdict.text AS happened,
    verdict.came_true,
    verdict.deviation,
    verdict.lesson,
    verdict.evidence_seqs,
    verdict.model AS judged_by,
    f.fact_seq AS fact_id
   FROM (((access.visible v
     JOIN projection.forecast f USING (persona))
     CROSS JOIN LATERAL ( SELECT (v.is_auditor OR (NOT f.retracted)) AS "?column?") rights(is_shown))
     LEFT JOIN LATERAL ( SELECT forecast_finding.persona,
            forecast_finding.seq,
            forecast_finding.at,
            forecast_finding.status,
            forecast_finding.text,
            forecast_finding.came_true,
            forecast_finding.deviation,
            forecast_finding.lesson,
            forecast_finding.model,
            forecast_finding.evidence_seqs
           FROM projection.forecast_finding
          WHERE ((forecast_finding.persona = f.persona) AND (forecast_finding.seq = f.verdict_seq))
         OFFSET 0) verdict ON (true));

COMMENT ON VIEW memory.forecasts IS 'What is expected, and how it turned out. None of it is a fact.';

COMMENT ON COLUMN memory.forecasts.status IS 'pending, verified, not_happened, partial or void.';

COMMENT ON COLUMN memory.forecasts.conclusion IS 'Null once erased. For an app, also null once a source is retracted.';

COMMENT ON COLUMN memory.forecasts.corrected_probability IS 'What the track record made of it when it was logged.';

COMMENT ON COLUMN memory.forecasts.judged_by IS 'The model whose verdict it is; null for an admin''s or app''s own.';

COMMENT ON COLUMN memory.forecasts.fact_id IS 'The fact that its outcome was written back as.';

CREATE TABLE projection.identity_check (
    persona uuid NOT NULL,
    subject_seq bigint NOT NULL,
    seq bigint NOT NULL,
    message_seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    draft integer NOT NULL,
    score_thousandths integer NOT NULL,
    is_reply boolean NOT NULL,
    kept boolean NOT NULL,
    retracted boolean NOT NULL,
    reinforced boolean NOT NULL,
    complete boolean NOT NULL,
    level text NOT NULL,
    faults text[] NOT NULL,
    upheld bigint[] NOT NULL,
    broken bigint[] NOT NULL
);
ALTER TABLE ONLY projection.identity_check ALTER COLUMN level SET STATISTICS 0;
ALTER TABLE ONLY projection.identity_check ALTER COLUMN faults SET STATISTICS 0;
ALTER TABLE ONLY projection.identity_check ALTER COLUMN upheld SET STATISTICS 0;
ALTER TABLE ONLY projection.identity_check ALTER COLUMN broken SET STATISTICS 0;

CREATE VIEW memory.identity_checks WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    c.seq,
    c.at,
    c.message_seq,
    c.subject_seq,
    c.draft,
    (NOT c.is_reply) AS rejected,
    c.level,
    (c.faults = '{}'::text[]) AS passed,
    ((c.score_thousandths)::double precision / (1000)::double precision) AS score,
    c.faults,
    c.broken AS anchor_seqs,
    c.reinforced,
    c.complete
   FROM (access.visible v
     JOIN projection.identity_check c USING (persona))
  WHERE (v.is_auditor OR (c.kept AND (NOT c.retracted)));

COMMENT ON VIEW memory.identity_checks IS 'The verifier''s result for each reply. Only auditors see those of rejected drafts and retracted replies.';

COMMENT ON COLUMN memory.identity_checks.subject_seq IS 'The reply or rejected draft that was checked.';

COMMENT ON COLUMN memory.identity_checks.draft IS 'Which of the turn''s drafts it was, from 1.';

COMMENT ON COLUMN memory.identity_checks.anchor_seqs IS 'The anchors that it went against.';

COMMENT ON COLUMN memory.identity_checks.reinforced IS 'Whether its context repeated anchors because of drift.';

COMMENT ON COLUMN memory.identity_checks.complete IS 'False if part of the check could not be made.';

CREATE TABLE projection.message (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    kept_seq bigint,
    retracted_seq bigint,
    message_seq bigint,
    live boolean NOT NULL,
    generated boolean NOT NULL,
    hearsay boolean NOT NULL,
    digest bytea,
    id text,
    conversation text NOT NULL,
    speaker text,
    role text NOT NULL,
    text text NOT NULL,
    follows bigint,
    missing bigint[],
    chat boolean NOT NULL,
    user_id text,
    caller_metadata jsonb
);
ALTER TABLE ONLY projection.message ALTER COLUMN digest SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN id SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN conversation SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN speaker SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN role SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN missing SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN user_id SET STATISTICS 0;
ALTER TABLE ONLY projection.message ALTER COLUMN caller_metadata SET STATISTICS 0;

CREATE TABLE projection.scene_message (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scene integer NOT NULL
);

CREATE VIEW memory.messages WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    m.seq,
    m.id,
    m.conversation,
    s.scene,
    m.speaker,
    m.role,
    m.at,
    m.text,
    m.generated,
    m.hearsay,
    m.caller_metadata AS metadata
   FROM ((access.visible v
     JOIN projection.message m USING (persona))
     LEFT JOIN projection.scene_message s USING (persona, seq))
  WHERE ((m.kept_seq IS NOT NULL) AND (m.retracted_seq IS NULL));

COMMENT ON VIEW memory.messages IS 'What was perceived, and the replies that were kept. Retracted ones are left out.';

COMMENT ON COLUMN memory.messages.id IS 'The caller''s own id for the message, if it gave one.';

COMMENT ON COLUMN memory.messages.scene IS 'The number of its scene. Live talk gets one within 30 minutes.';

COMMENT ON COLUMN memory.messages.role IS 'user or assistant.';

COMMENT ON COLUMN memory.messages.generated IS 'True for a reply made here, false for an imported assistant line.';

COMMENT ON COLUMN memory.messages.hearsay IS 'True for another persona''s broadcast; the speaker is that persona.';

COMMENT ON COLUMN memory.messages.metadata IS 'The JSON object that the caller gave with the message, if any.';

CREATE TABLE projection.mood (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    counts_from bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    valence integer NOT NULL,
    arousal integer NOT NULL,
    state integer[] NOT NULL,
    cause text NOT NULL
);
ALTER TABLE ONLY projection.mood ALTER COLUMN state SET STATISTICS 0;
ALTER TABLE ONLY projection.mood ALTER COLUMN cause SET STATISTICS 0;

CREATE VIEW memory.moods WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    m.counts_from AS seq,
    m.at,
    ((m.valence)::double precision / (1000)::double precision) AS valence,
    ((m.arousal)::double precision / (1000)::double precision) AS arousal,
    m.cause
   FROM (access.visible v
     JOIN projection.mood m USING (persona));

COMMENT ON VIEW memory.moods IS 'The state just after each thing that moved it.';

CREATE TABLE projection.narrative (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY projection.narrative ALTER COLUMN text SET STATISTICS 0;

CREATE VIEW memory.narratives WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    n.seq,
    n.at,
    n.text
   FROM (access.visible v
     JOIN projection.narrative n USING (persona));

COMMENT ON VIEW memory.narratives IS 'Who the persona has lately been, written every so many turns.';

CREATE TABLE projection.person_note (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    person bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    merged boolean NOT NULL,
    subject text NOT NULL,
    user_id text,
    name text NOT NULL,
    aliases text[] NOT NULL,
    relation text NOT NULL
);
ALTER TABLE ONLY projection.person_note ALTER COLUMN subject SET STATISTICS 0;
ALTER TABLE ONLY projection.person_note ALTER COLUMN user_id SET STATISTICS 0;
ALTER TABLE ONLY projection.person_note ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY projection.person_note ALTER COLUMN aliases SET STATISTICS 0;
ALTER TABLE ONLY projection.person_note ALTER COLUMN relation SET STATISTICS 0;

CREATE VIEW memory.people WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    newest.person AS id,
    newest.name,
    ARRAY( SELECT DISTINCT (alias.alias COLLATE "C") AS alias
           FROM projection.person_note n,
            LATERAL unnest((n.aliases || n.name)) alias(alias)
          WHERE ((n.persona = v.persona) AND (n.person = newest.person) AND (alias.alias <> newest.name))
          ORDER BY (alias.alias COLLATE "C")) AS aliases,
    COALESCE(( SELECT n.relation
           FROM projection.person_note n
          WHERE ((n.persona = v.persona) AND (n.person = newest.person) AND (n.relation <> ''::text))
          ORDER BY n.merged, n.at DESC, n.seq DESC
         LIMIT 1), ''::text) AS relation,
    newest.subject
   FROM access.visible v,
    LATERAL ( SELECT DISTINCT ON (n.person) n.person,
            n.name,
            n.subject
           FROM projection.person_note n
          WHERE (n.persona = v.persona)
          ORDER BY n.person, n.merged, n.at DESC, n.seq DESC) newest;

COMMENT ON VIEW memory.people IS 'The people and pets that users talk about. Two with one name are two rows.';

COMMENT ON COLUMN memory.people.relation IS 'To the subject, such as sister or colleague.';

COMMENT ON COLUMN memory.people.subject IS 'The speaker in whose life they are.';

CREATE VIEW memory.personas WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    v.persona AS id,
    ( SELECT e.recorded_at
           FROM log.event e
          WHERE ((e.persona = v.persona) AND (e.seq = 1))) AS created_at,
    s.head,
    ( SELECT COALESCE(t.template_name, t.name) AS "coalesce"
           FROM log.stream t
          WHERE (t.persona = s.template)) AS template,
    s.template_user
   FROM (access.visible v
     JOIN log.stream s USING (persona))
  WHERE (v.name IS NOT NULL);

COMMENT ON VIEW memory.personas IS 'One row for each persona.';

COMMENT ON COLUMN memory.personas.head IS 'The seq of its latest event.';

COMMENT ON COLUMN memory.personas.template IS 'The name of the template or persona that it follows, if any.';

COMMENT ON COLUMN memory.personas.template_user IS 'The user that it was made for, exactly as given.';

CREATE TABLE projection.checkpoint (
    persona uuid NOT NULL,
    name text NOT NULL,
    version integer NOT NULL,
    variant text NOT NULL,
    seq bigint DEFAULT 0 NOT NULL,
    generation uuid DEFAULT gen_random_uuid() NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    failed_seq bigint,
    failures integer DEFAULT 0 NOT NULL,
    halted boolean DEFAULT false NOT NULL,
    error text
)
WITH (fillfactor='50');
ALTER TABLE ONLY projection.checkpoint ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY projection.checkpoint ALTER COLUMN variant SET STATISTICS 0;
ALTER TABLE ONLY projection.checkpoint ALTER COLUMN error SET STATISTICS 0;

CREATE TABLE projection.registry (
    name text NOT NULL,
    is_cache boolean NOT NULL,
    version integer NOT NULL,
    variant text NOT NULL
);
ALTER TABLE ONLY projection.registry ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY projection.registry ALTER COLUMN variant SET STATISTICS 0;

CREATE VIEW projection.progress AS
 SELECT s.persona,
    r.name,
    r.is_cache,
    s.head,
    COALESCE(c.seq, (0)::bigint) AS seq,
    COALESCE(c.halted, false) AS halted,
    c.failed_seq,
    c.error
   FROM ((log.stream s
     CROSS JOIN projection.registry r)
     LEFT JOIN projection.checkpoint c ON (((c.persona = s.persona) AND (c.name = r.name) AND (c.version = r.version) AND (c.variant = r.variant))))
  WHERE (s.name IS NOT NULL);

CREATE VIEW memory.projection_status WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    p.name AS projection,
    p.seq,
    p.head,
    (p.head - p.seq) AS lag,
    p.halted,
    p.failed_seq,
    p.error
   FROM (access.visible v
     JOIN projection.progress p USING (persona));

COMMENT ON VIEW memory.projection_status IS 'How far each projection of each persona has followed the log.';

COMMENT ON COLUMN memory.projection_status.lag IS 'The number of events that it has yet to take in.';

COMMENT ON COLUMN memory.projection_status.halted IS 'It has stopped at failed_seq, and waits for an admin.';

CREATE VIEW memory.replies WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    m.seq,
    m.conversation,
    m.at,
    m.text,
    ((reply.body ->> 'message_seq'::text))::bigint AS message_seq,
    (reply.body ->> 'model'::text) AS model,
    (reply.body ->> 'finish_reason'::text) AS finish_reason,
    ((reply.body ->> 'prompt_tokens'::text))::integer AS prompt_tokens,
    ((reply.body ->> 'completion_tokens'::text))::integer AS completion_tokens,
    (m.kept_seq IS NOT NULL) AS kept,
    (m.retracted_seq IS NOT NULL) AS retracted
   FROM ((access.visible v
     JOIN projection.message m USING (persona))
     CROSS JOIN LATERAL ( SELECT (b.body)::jsonb AS body
           FROM log.body b
          WHERE ((b.persona = m.persona) AND (b.seq = m.seq))
         OFFSET 0) reply)
  WHERE (m.generated AND (v.is_auditor OR ((m.kept_seq IS NOT NULL) AND (m.retracted_seq IS NULL))));

COMMENT ON VIEW memory.replies IS 'The replies generated here. Only auditors see those that are retracted or not kept.';

COMMENT ON COLUMN memory.replies.message_seq IS 'The message that it answers.';

COMMENT ON COLUMN memory.replies.finish_reason IS '"length" if the model was cut off at its token limit.';

CREATE TABLE projection.ring (
    persona uuid NOT NULL,
    number integer NOT NULL,
    era integer,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    closed boolean NOT NULL,
    score_hundredths integer NOT NULL,
    cause_seq bigint,
    changed_seq bigint NOT NULL,
    reason text NOT NULL,
    shaped_seq bigint NOT NULL,
    checked_generation bigint,
    checked_chapter bigint,
    checked_line bigint
);
ALTER TABLE ONLY projection.ring ALTER COLUMN reason SET STATISTICS 0;

CREATE TABLE projection.ring_line (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    seq bigint NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    first_day date NOT NULL,
    last_day date NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL,
    is_final boolean NOT NULL,
    language text NOT NULL,
    stage text NOT NULL,
    motto text NOT NULL,
    text text NOT NULL,
    scenes integer[] NOT NULL,
    is_settled boolean NOT NULL,
    model text,
    message_seqs bigint[] NOT NULL
);
ALTER TABLE ONLY projection.ring_line ALTER COLUMN language SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN stage SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN motto SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN scenes SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.ring_line ALTER COLUMN message_seqs SET STATISTICS 0;

CREATE VIEW memory.rings WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    r.number,
    r.era,
    COALESCE(l.started_at, r.started_at) AS started_at,
    COALESCE(l.ended_at, r.ended_at) AS ended_at,
    l.stage,
    l.motto,
    l.text AS change,
    (NOT r.closed) AS provisional,
    r.reason,
    ((r.score_hundredths)::double precision / (100)::double precision) AS score
   FROM ((access.visible v
     JOIN projection.ring r USING (persona))
     LEFT JOIN LATERAL ( SELECT l_1.persona,
            l_1.ring,
            l_1.seq,
            l_1.generation,
            l_1.retracted_seq,
            l_1.started_at,
            l_1.ended_at,
            l_1.first_day,
            l_1.last_day,
            l_1.kept_thousandths,
            l_1.unsupported,
            l_1.is_final,
            l_1.language,
            l_1.stage,
            l_1.motto,
            l_1.text,
            l_1.scenes
           FROM projection.ring_line l_1
          WHERE (((l_1.persona = r.persona) AND (l_1.ring = r.number)) AND (l_1.retracted_seq IS NULL))
          ORDER BY l_1.seq DESC
         LIMIT 1) l ON (true))
  WHERE (l.stage IS DISTINCT FROM ''::text);

COMMENT ON VIEW memory.rings IS 'The stages of a life. Numbers are permanent ids, so sort by started_at.';

COMMENT ON COLUMN memory.rings.era IS 'The era that the page folds it into, counted from the oldest; else null.';

COMMENT ON COLUMN memory.rings.stage IS 'Null while it waits to be described, as after an erasure.';

COMMENT ON COLUMN memory.rings.reason IS 'What opened it: first, history, life, silence, topic, mood, full, axiom, anchor or admin.';

CREATE TABLE projection.scene (
    persona uuid NOT NULL,
    number integer NOT NULL,
    ring integer,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    messages integer NOT NULL,
    room integer NOT NULL,
    by_model boolean NOT NULL,
    live boolean NOT NULL,
    changed_seq bigint NOT NULL,
    summary_seq bigint
);

CREATE TABLE projection.scene_summary (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scene integer NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    day date NOT NULL,
    fresh_bytes integer NOT NULL,
    tone_thousandths integer NOT NULL,
    kept_thousandths integer NOT NULL,
    unsupported integer NOT NULL,
    has_news boolean NOT NULL,
    is_written boolean NOT NULL,
    model text,
    conversation text,
    text text NOT NULL,
    term_ids integer[] NOT NULL,
    message_seqs bigint[] NOT NULL,
    source_bytes integer NOT NULL
);
ALTER TABLE ONLY projection.scene_summary ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.scene_summary ALTER COLUMN conversation SET STATISTICS 0;
ALTER TABLE ONLY projection.scene_summary ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.scene_summary ALTER COLUMN term_ids SET STATISTICS 0;
ALTER TABLE ONLY projection.scene_summary ALTER COLUMN message_seqs SET STATISTICS 0;

CREATE VIEW memory.scenes WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    s.number,
    s.ring,
    COALESCE(m.started_at, s.started_at) AS started_at,
    COALESCE(m.ended_at, s.ended_at) AS ended_at,
    m.text AS summary,
    m.conversation,
        CASE
            WHEN m.is_written THEN m.model
            ELSE NULL::text
        END AS model,
    ((m.kept_thousandths)::double precision / (1000)::double precision) AS kept
   FROM ((access.visible v
     JOIN projection.scene s USING (persona))
     LEFT JOIN projection.scene_summary m ON (((m.persona = s.persona) AND (m.seq = s.summary_seq))))
  WHERE (m.text IS DISTINCT FROM ''::text);

COMMENT ON VIEW memory.scenes IS 'Stretches of conversation. Join memory.messages on scene = number to replay one.';

COMMENT ON COLUMN memory.scenes.summary IS 'Null while it waits to be summarised, as after an erasure.';

COMMENT ON COLUMN memory.scenes.model IS 'The model that wrote the summary; null for an extract.';

COMMENT ON COLUMN memory.scenes.kept IS 'The share of the scene''s key content that the summary holds.';

CREATE TABLE projection.stream_item (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    scored_seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    cause_seq bigint,
    raised_by bigint,
    attention integer NOT NULL,
    pull integer NOT NULL,
    depth integer NOT NULL,
    live boolean NOT NULL,
    type text NOT NULL,
    role text,
    text text
);
ALTER TABLE ONLY projection.stream_item ALTER COLUMN type SET STATISTICS 0;
ALTER TABLE ONLY projection.stream_item ALTER COLUMN role SET STATISTICS 0;
ALTER TABLE ONLY projection.stream_item ALTER COLUMN text SET STATISTICS 0;

CREATE VIEW memory.thoughts WITH (security_barrier='true') AS
 SELECT v.name AS persona,
    i.seq,
    i.type,
    ((i.attention)::double precision / (100)::double precision) AS attention,
    COALESCE(i.text, m.text) AS text,
    i.at,
    i.role,
    i.cause_seq,
    i.raised_by,
    (i.pull > 0) AS settled
   FROM ((access.visible v
     JOIN projection.stream_item i USING (persona))
     LEFT JOIN projection.message m ON (((m.persona = i.persona) AND (m.seq = i.seq))));

COMMENT ON VIEW memory.thoughts IS 'The stream: perceptions, thoughts, emotions and motives. Retracted ones are left out.';

COMMENT ON COLUMN memory.thoughts.seq IS 'For a perception, its own seq, as in memory.messages.';

COMMENT ON COLUMN memory.thoughts.attention IS 'From 0 to 10.';

COMMENT ON COLUMN memory.thoughts.role IS 'The role that wrote it, if one did.';

COMMENT ON COLUMN memory.thoughts.cause_seq IS 'The item that set it off.';

COMMENT ON COLUMN memory.thoughts.raised_by IS 'The memory or knowledge that raised its attention.';

COMMENT ON COLUMN memory.thoughts.settled IS 'Whether it is in long-term memory, from where it raises related items.';

CREATE TABLE memory_platform.alembic_version (
    version_num character varying(32) NOT NULL
);

CREATE TABLE memory_queue.queue (
    message_id uuid NOT NULL,
    queue_name text DEFAULT 'default'::text NOT NULL,
    state memory_queue.state,
    mtime timestamp with time zone DEFAULT now(),
    message jsonb,
    "position" bigint NOT NULL,
    available_at timestamp with time zone DEFAULT now() NOT NULL,
    worker_id uuid,
    consumed_at timestamp with time zone
);

ALTER TABLE memory_queue.queue ALTER COLUMN "position" ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME memory_queue.queue_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE memory_queue.result (
    message_id uuid NOT NULL,
    result jsonb,
    expires_at timestamp with time zone
);

CREATE TABLE memory_queue.worker (
    worker_id uuid NOT NULL,
    heartbeat_at timestamp with time zone NOT NULL
);

CREATE TABLE projection.attempt (
    persona uuid NOT NULL,
    deriver text NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    attempts integer NOT NULL,
    retry_at timestamp with time zone NOT NULL,
    error text
);
ALTER TABLE ONLY projection.attempt ALTER COLUMN deriver SET STATISTICS 0;
ALTER TABLE ONLY projection.attempt ALTER COLUMN error SET STATISTICS 0;

CREATE UNLOGGED TABLE projection.seat (
    id uuid NOT NULL,
    server text NOT NULL,
    ticket bigint NOT NULL,
    stays_until integer,
    lapses_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY projection.seat ALTER COLUMN server SET STATISTICS 0;

CREATE VIEW projection.displaced AS
 SELECT s.id
   FROM projection.seat s,
    LATERAL ( SELECT count(*) FILTER (WHERE (o.stays_until IS NULL)) AS live,
            count(*) AS ahead
           FROM projection.seat o
          WHERE ((o.server = s.server) AND (o.lapses_at >= now()) AND ((o.stays_until IS NULL) OR (o.ticket < s.ticket)))) others
  WHERE ((others.live > 0) AND (others.ahead >= s.stays_until));

CREATE TABLE projection.driver (
    persona uuid NOT NULL,
    day date NOT NULL,
    calls integer NOT NULL,
    recent double precision[] NOT NULL,
    busy_until timestamp with time zone NOT NULL
);
ALTER TABLE ONLY projection.driver ALTER COLUMN recent SET STATISTICS 0;

CREATE TABLE projection.edge_end (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    appraised_seq bigint NOT NULL,
    at_s bigint NOT NULL,
    valence integer NOT NULL,
    arousal integer NOT NULL,
    slot integer NOT NULL,
    looked_around boolean NOT NULL,
    retracted boolean NOT NULL,
    offers bigint[] NOT NULL
);
ALTER TABLE ONLY projection.edge_end ALTER COLUMN offers SET STATISTICS 0;

CREATE TABLE projection.embedding (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    part integer NOT NULL,
    dimensions integer NOT NULL,
    model text NOT NULL,
    whole public.halfvec NOT NULL,
    passages bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY projection.embedding ALTER COLUMN model SET STATISTICS 0;
ALTER TABLE ONLY projection.embedding ALTER COLUMN whole SET STATISTICS 0;
ALTER TABLE ONLY projection.embedding ALTER COLUMN passages SET STATISTICS 0;
ALTER TABLE ONLY projection.embedding ALTER COLUMN passages SET STORAGE EXTERNAL;

CREATE TABLE projection.engine (
    id uuid NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    leases integer DEFAULT 0 NOT NULL
);

CREATE TABLE projection.episode (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    place integer NOT NULL,
    tick bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    step bigint NOT NULL
);

CREATE TABLE projection.era_line (
    persona uuid NOT NULL,
    first_ring integer NOT NULL,
    seq bigint NOT NULL,
    retracted_seq bigint,
    rings integer[] NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY projection.era_line ALTER COLUMN rings SET STATISTICS 0;
ALTER TABLE ONLY projection.era_line ALTER COLUMN text SET STATISTICS 0;

CREATE TABLE projection.fact_confirmation (
    persona uuid NOT NULL,
    fact bigint NOT NULL,
    seq bigint NOT NULL,
    said_at timestamp with time zone NOT NULL,
    source_seqs bigint[] NOT NULL
);
ALTER TABLE ONLY projection.fact_confirmation ALTER COLUMN source_seqs SET STATISTICS 0;

CREATE TABLE projection.firing (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    item bigint NOT NULL,
    failed boolean NOT NULL,
    role text NOT NULL
);
ALTER TABLE ONLY projection.firing ALTER COLUMN role SET STATISTICS 0;

CREATE TABLE projection.forecast_evidence (
    persona uuid NOT NULL,
    forecast bigint NOT NULL,
    seq bigint NOT NULL,
    fit_hundredths integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY projection.forecast_evidence ALTER COLUMN state SET STATISTICS 0;

CREATE TABLE projection.forecast_number (
    persona uuid NOT NULL,
    forecast bigint NOT NULL,
    day date NOT NULL,
    number integer NOT NULL
);

CREATE TABLE projection.joint_recall (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    ends bigint[] NOT NULL
);
ALTER TABLE ONLY projection.joint_recall ALTER COLUMN ends SET STATISTICS 0;

CREATE TABLE projection.lease (
    persona uuid NOT NULL,
    engine uuid NOT NULL
);

CREATE TABLE projection.message_mark (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    message_seq bigint NOT NULL,
    by_fact boolean NOT NULL,
    is_private boolean NOT NULL,
    is_change boolean NOT NULL,
    waits boolean NOT NULL
);

CREATE TABLE projection.model_use (
    day date NOT NULL,
    purpose text NOT NULL,
    calls bigint NOT NULL,
    unfinished bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY projection.model_use ALTER COLUMN purpose SET STATISTICS 0;

CREATE TABLE projection.notice (
    persona uuid NOT NULL,
    queue text NOT NULL,
    seq bigint NOT NULL,
    queued boolean NOT NULL,
    repeat_at timestamp with time zone,
    again_at timestamp with time zone
)
WITH (fillfactor='50');
ALTER TABLE ONLY projection.notice ALTER COLUMN queue SET STATISTICS 0;

CREATE TABLE projection.open_ends (
    persona uuid NOT NULL,
    cell integer NOT NULL,
    ends bytea NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY projection.open_ends ALTER COLUMN ends SET STATISTICS 0;

CREATE TABLE projection.plea (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.recall_item (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    day integer NOT NULL,
    self_reference smallint NOT NULL,
    asks boolean NOT NULL,
    kind text NOT NULL,
    conversation text,
    speaker text,
    role text,
    terms integer[] NOT NULL,
    periods integer[] NOT NULL,
    only_asks boolean NOT NULL,
    is_chinese boolean NOT NULL,
    leans smallint NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY projection.recall_item ALTER COLUMN kind SET STATISTICS 0;
ALTER TABLE ONLY projection.recall_item ALTER COLUMN conversation SET STATISTICS 0;
ALTER TABLE ONLY projection.recall_item ALTER COLUMN speaker SET STATISTICS 0;
ALTER TABLE ONLY projection.recall_item ALTER COLUMN role SET STATISTICS 0;
ALTER TABLE ONLY projection.recall_item ALTER COLUMN terms SET STATISTICS 0;
ALTER TABLE ONLY projection.recall_item ALTER COLUMN periods SET STATISTICS 0;

CREATE TABLE projection.recollection (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    seqs bigint[] NOT NULL
);
ALTER TABLE ONLY projection.recollection ALTER COLUMN seqs SET STATISTICS 0;

CREATE UNLOGGED TABLE projection.reply (
    persona uuid NOT NULL,
    message_seq bigint NOT NULL,
    attempt uuid NOT NULL,
    lapses_at timestamp with time zone NOT NULL,
    is_over boolean DEFAULT false NOT NULL,
    is_stopped boolean DEFAULT false NOT NULL,
    text text,
    failure text,
    notes text[]
);
ALTER TABLE ONLY projection.reply ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE ONLY projection.reply ALTER COLUMN failure SET STATISTICS 0;
ALTER TABLE ONLY projection.reply ALTER COLUMN notes SET STATISTICS 0;

CREATE TABLE projection.ring_cursor (
    persona uuid NOT NULL,
    latest_message bigint NOT NULL,
    cut_seq bigint NOT NULL,
    cut_through bigint NOT NULL,
    cut_due_at timestamp with time zone,
    placed_seq bigint NOT NULL,
    cause_seqs bigint[] NOT NULL,
    erasure_seq bigint NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY projection.ring_cursor ALTER COLUMN cause_seqs SET STATISTICS 0;

CREATE TABLE projection.ring_writing (
    persona uuid NOT NULL,
    ring integer NOT NULL,
    seq bigint NOT NULL,
    generation bigint NOT NULL,
    retracted_seq bigint,
    recorded_at timestamp with time zone NOT NULL
);

ALTER TABLE projection.seat ALTER COLUMN ticket ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME projection.seat_ticket_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE projection.self_patch (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    statement_seq bigint NOT NULL,
    anchor_seq bigint NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL
);

CREATE TABLE projection.self_statement (
    persona uuid NOT NULL,
    subject_seq bigint NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL,
    question_seq bigint,
    terms text[] NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY projection.self_statement ALTER COLUMN terms SET STATISTICS 0;
ALTER TABLE ONLY projection.self_statement ALTER COLUMN text SET STATISTICS 0;

CREATE TABLE projection.signed (
    persona uuid NOT NULL,
    hash bytea NOT NULL
);
ALTER TABLE ONLY projection.signed ALTER COLUMN hash SET STATISTICS 0;

CREATE TABLE projection.spending (
    persona uuid NOT NULL,
    day date NOT NULL,
    calls integer NOT NULL
);

CREATE TABLE projection.statement (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    start integer NOT NULL,
    stop integer NOT NULL,
    bytes integer NOT NULL,
    chance double precision NOT NULL,
    kind text NOT NULL
);
ALTER TABLE ONLY projection.statement ALTER COLUMN kind SET STATISTICS 0;

CREATE TABLE projection.thinker (
    persona uuid NOT NULL,
    daily_calls integer NOT NULL
);

CREATE TABLE projection.unappraised (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.unattended (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.uncut (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    due_at timestamp with time zone NOT NULL
);

CREATE TABLE projection.undescribed (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL
);

CREATE TABLE projection.unexamined (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    at timestamp with time zone NOT NULL,
    bytes integer NOT NULL,
    conversation text NOT NULL
);
ALTER TABLE ONLY projection.unexamined ALTER COLUMN conversation SET STATISTICS 0;

CREATE TABLE projection.unjudged (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL
);

CREATE TABLE projection.unjudged_reply (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    due_at timestamp with time zone NOT NULL
);

CREATE TABLE projection.unkept (
    persona uuid CONSTRAINT uncut_persona_not_null NOT NULL,
    subject bigint CONSTRAINT uncut_subject_not_null NOT NULL,
    generation integer CONSTRAINT uncut_generation_not_null NOT NULL,
    live boolean CONSTRAINT uncut_live_not_null NOT NULL,
    due_at timestamp with time zone CONSTRAINT uncut_due_at_not_null NOT NULL
);

CREATE TABLE projection.unplaced (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL
);

CREATE TABLE projection.unproposed (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL,
    due_at timestamp with time zone CONSTRAINT unsearched_due_at_not_null NOT NULL,
    every_days integer NOT NULL,
    type text NOT NULL
);
ALTER TABLE ONLY projection.unproposed ALTER COLUMN type SET STATISTICS 0;

CREATE TABLE projection.unrecorded (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL
);

CREATE TABLE projection.unreviewed (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.unscored_reply (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.unscrubbed (
    xid bigint NOT NULL,
    erased_at timestamp with time zone NOT NULL,
    rewritten text[] DEFAULT '{}'::text[] NOT NULL
);
ALTER TABLE ONLY projection.unscrubbed ALTER COLUMN rewritten SET STATISTICS 0;

CREATE TABLE projection.unsearched (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL,
    due_at timestamp with time zone NOT NULL
);

CREATE TABLE projection.unsummarised (
    persona uuid CONSTRAINT unexamined_persona_not_null NOT NULL,
    subject bigint CONSTRAINT unexamined_subject_not_null NOT NULL,
    generation integer CONSTRAINT unexamined_generation_not_null NOT NULL,
    live boolean CONSTRAINT unexamined_live_not_null NOT NULL
);

CREATE TABLE projection.unwritten (
    persona uuid CONSTRAINT uncut_persona_not_null NOT NULL,
    subject bigint CONSTRAINT uncut_subject_not_null NOT NULL,
    generation integer CONSTRAINT uncut_generation_not_null NOT NULL,
    live boolean CONSTRAINT uncut_live_not_null NOT NULL,
    due_at timestamp with time zone CONSTRAINT uncut_due_at_not_null NOT NULL
);

CREATE TABLE projection.unwritten_era (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.unwritten_narrative (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL
);

CREATE TABLE projection.unwritten_ring (
    persona uuid NOT NULL,
    subject bigint NOT NULL,
    generation integer NOT NULL,
    live boolean NOT NULL,
    due_at timestamp with time zone NOT NULL
);

CREATE TABLE projection.watched (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY projection.watched ALTER COLUMN text SET STATISTICS 0;

CREATE TABLE projection.worker (
    id uuid NOT NULL,
    seen_at timestamp with time zone NOT NULL
);

ALTER TABLE ONLY access.allowance
    ADD CONSTRAINT allowance_pkey PRIMARY KEY (token);

ALTER TABLE ONLY access.login
    ADD CONSTRAINT login_label_key UNIQUE (label);

ALTER TABLE ONLY access.login
    ADD CONSTRAINT login_pkey PRIMARY KEY (name);

ALTER TABLE ONLY access.own_reader
    ADD CONSTRAINT own_reader_pkey PRIMARY KEY (name);

ALTER TABLE ONLY access.token
    ADD CONSTRAINT token_digest_key UNIQUE (digest);

ALTER TABLE ONLY access.token
    ADD CONSTRAINT token_name_key UNIQUE (name);

ALTER TABLE ONLY access.token
    ADD CONSTRAINT token_pkey PRIMARY KEY (id);

ALTER TABLE ONLY log.body
    ADD CONSTRAINT body_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY log.event
    ADD CONSTRAINT event_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY log.mutex
    ADD CONSTRAINT mutex_pkey PRIMARY KEY (job);

ALTER TABLE ONLY log.stream
    ADD CONSTRAINT stream_name_key UNIQUE (name);

ALTER TABLE ONLY log.stream
    ADD CONSTRAINT stream_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY log.stream
    ADD CONSTRAINT stream_template_name_key UNIQUE (template_name);

ALTER TABLE ONLY log.stream
    ADD CONSTRAINT stream_template_template_user_key UNIQUE (template, template_user);

ALTER TABLE ONLY memory_platform.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);

ALTER TABLE ONLY memory_queue.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (message_id);

ALTER TABLE ONLY memory_queue.result
    ADD CONSTRAINT result_pkey PRIMARY KEY (message_id);

ALTER TABLE ONLY memory_queue.worker
    ADD CONSTRAINT worker_pkey PRIMARY KEY (worker_id);

ALTER TABLE ONLY projection.anchor
    ADD CONSTRAINT anchor_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.appraisal
    ADD CONSTRAINT appraisal_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.attempt
    ADD CONSTRAINT attempt_pkey PRIMARY KEY (persona, deriver, subject, generation);

ALTER TABLE ONLY projection.axiom
    ADD CONSTRAINT axiom_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.card
    ADD CONSTRAINT card_pkey PRIMARY KEY (persona, message_seq, seq);

ALTER TABLE ONLY projection.chapter_line
    ADD CONSTRAINT chapter_line_pkey PRIMARY KEY (persona, ring, line);

ALTER TABLE ONLY projection.chapter
    ADD CONSTRAINT chapter_pkey PRIMARY KEY (persona, ring);

ALTER TABLE ONLY projection.checkpoint
    ADD CONSTRAINT checkpoint_pkey PRIMARY KEY (persona, name);

ALTER TABLE ONLY projection.driver
    ADD CONSTRAINT driver_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.edge_end
    ADD CONSTRAINT edge_end_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.edge
    ADD CONSTRAINT edge_pkey PRIMARY KEY (persona, later, earlier);

ALTER TABLE ONLY projection.embedding
    ADD CONSTRAINT embedding_pkey PRIMARY KEY (persona, model, seq, part);

ALTER TABLE ONLY projection.engine
    ADD CONSTRAINT engine_pkey PRIMARY KEY (id);

ALTER TABLE ONLY projection.engine_state
    ADD CONSTRAINT engine_state_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.episode
    ADD CONSTRAINT episode_pkey PRIMARY KEY (persona, seq, place);

ALTER TABLE ONLY projection.era_line
    ADD CONSTRAINT era_line_pkey PRIMARY KEY (persona, first_ring, seq);

ALTER TABLE ONLY projection.fact_confirmation
    ADD CONSTRAINT fact_confirmation_pkey PRIMARY KEY (persona, fact, seq);

ALTER TABLE ONLY projection.fact_pin
    ADD CONSTRAINT fact_pin_pkey PRIMARY KEY (persona, fact, seq);

ALTER TABLE ONLY projection.fact
    ADD CONSTRAINT fact_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.fact_succession
    ADD CONSTRAINT fact_succession_pkey PRIMARY KEY (persona, earlier, later);

ALTER TABLE ONLY projection.firing
    ADD CONSTRAINT firing_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.forecast_evidence
    ADD CONSTRAINT forecast_evidence_pkey PRIMARY KEY (persona, forecast, seq);

ALTER TABLE ONLY projection.forecast_finding
    ADD CONSTRAINT forecast_finding_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.forecast_number
    ADD CONSTRAINT forecast_number_pkey PRIMARY KEY (persona, forecast);

ALTER TABLE ONLY projection.forecast
    ADD CONSTRAINT forecast_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.identity_check
    ADD CONSTRAINT identity_check_pkey PRIMARY KEY (persona, subject_seq);

ALTER TABLE ONLY projection.joint_recall
    ADD CONSTRAINT joint_recall_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.message_mark
    ADD CONSTRAINT message_mark_pkey PRIMARY KEY (persona, seq, message_seq);

ALTER TABLE ONLY projection.message
    ADD CONSTRAINT message_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.model_use
    ADD CONSTRAINT model_use_pkey PRIMARY KEY (day, purpose);

ALTER TABLE ONLY projection.mood
    ADD CONSTRAINT mood_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.narrative
    ADD CONSTRAINT narrative_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.notice
    ADD CONSTRAINT notice_pkey PRIMARY KEY (persona, queue);

ALTER TABLE ONLY projection.open_ends
    ADD CONSTRAINT open_ends_pkey PRIMARY KEY (persona, cell);

ALTER TABLE ONLY projection.person_note
    ADD CONSTRAINT person_note_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.plea
    ADD CONSTRAINT plea_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.recall_item
    ADD CONSTRAINT recall_item_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.recollection
    ADD CONSTRAINT recollection_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.registry
    ADD CONSTRAINT registry_pkey PRIMARY KEY (name);

ALTER TABLE ONLY projection.reply
    ADD CONSTRAINT reply_pkey PRIMARY KEY (persona, message_seq);

ALTER TABLE ONLY projection.ring_cursor
    ADD CONSTRAINT ring_cursor_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.ring_line
    ADD CONSTRAINT ring_line_pkey PRIMARY KEY (persona, ring, seq);

ALTER TABLE ONLY projection.ring
    ADD CONSTRAINT ring_pkey PRIMARY KEY (persona, number);

ALTER TABLE ONLY projection.ring_writing
    ADD CONSTRAINT ring_writing_pkey PRIMARY KEY (persona, ring, seq);

ALTER TABLE ONLY projection.scene_message
    ADD CONSTRAINT scene_message_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.scene
    ADD CONSTRAINT scene_pkey PRIMARY KEY (persona, number);

ALTER TABLE ONLY projection.scene_summary
    ADD CONSTRAINT scene_summary_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.seat
    ADD CONSTRAINT seat_pkey PRIMARY KEY (id);

ALTER TABLE ONLY projection.self_patch
    ADD CONSTRAINT self_patch_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.self_statement
    ADD CONSTRAINT self_statement_pkey PRIMARY KEY (persona, subject_seq, span_start);

ALTER TABLE ONLY projection.signed
    ADD CONSTRAINT signed_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.spending
    ADD CONSTRAINT spending_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.statement
    ADD CONSTRAINT statement_pkey PRIMARY KEY (persona, seq, start);

ALTER TABLE ONLY projection.stream_item
    ADD CONSTRAINT stream_item_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.thinker
    ADD CONSTRAINT thinker_pkey PRIMARY KEY (persona);

ALTER TABLE ONLY projection.unappraised
    ADD CONSTRAINT unappraised_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unattended
    ADD CONSTRAINT unattended_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.uncut
    ADD CONSTRAINT uncut_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.undescribed
    ADD CONSTRAINT undescribed_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unexamined
    ADD CONSTRAINT unexamined_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unjudged
    ADD CONSTRAINT unjudged_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unjudged_reply
    ADD CONSTRAINT unjudged_reply_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unkept
    ADD CONSTRAINT unkept_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unplaced
    ADD CONSTRAINT unplaced_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unproposed
    ADD CONSTRAINT unproposed_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unrecorded
    ADD CONSTRAINT unrecorded_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unreviewed
    ADD CONSTRAINT unreviewed_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unscored_reply
    ADD CONSTRAINT unscored_reply_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unscrubbed
    ADD CONSTRAINT unscrubbed_pkey PRIMARY KEY (xid);

ALTER TABLE ONLY projection.unsearched
    ADD CONSTRAINT unsearched_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unsummarised
    ADD CONSTRAINT unsummarised_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unwritten_era
    ADD CONSTRAINT unwritten_era_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unwritten_narrative
    ADD CONSTRAINT unwritten_narrative_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unwritten
    ADD CONSTRAINT unwritten_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.unwritten_ring
    ADD CONSTRAINT unwritten_ring_pkey PRIMARY KEY (persona, subject, generation);

ALTER TABLE ONLY projection.watched
    ADD CONSTRAINT watched_pkey PRIMARY KEY (persona, seq);

ALTER TABLE ONLY projection.worker
    ADD CONSTRAINT worker_pkey PRIMARY KEY (id);

CREATE INDEX copy_by_original ON log.event USING btree ((saw[1])) WHERE (actor = 'copy'::text);

CREATE UNIQUE INDEX event_by_key ON log.event USING btree (substr(sha256((uuid_send(persona) || key)), 1, 15)) WHERE (key IS NOT NULL);

CREATE INDEX event_by_link ON log.event USING gin (((sources || saw))) WITH (fastupdate=off) WHERE ((sources || saw) <> '{}'::uuid[]);

CREATE INDEX event_by_type ON log.event USING btree (persona, type, seq) WHERE (type <> 'message.perceived'::text);

CREATE UNIQUE INDEX event_by_uid ON log.event USING btree (uid, persona);

CREATE INDEX forking_by_persona ON log.event USING btree (persona) WHERE (type = 'persona.forked'::text);

CREATE INDEX hearing_by_broadcast ON log.event USING btree ((sources[1])) WHERE ((type = 'message.perceived'::text) AND (sources <> '{}'::uuid[]));

CREATE INDEX retraction_by_target ON log.event USING btree ((sources[1]), persona) WHERE (type = 'event.retracted'::text);

CREATE INDEX stream_by_activity ON log.stream USING btree (active_at);

CREATE UNIQUE INDEX stream_by_any_name ON log.stream USING btree (COALESCE(name, template_name));
ALTER INDEX log.stream_by_any_name ALTER COLUMN 1 SET STATISTICS 0;

CREATE INDEX queue_queue_name_available_at_position_idx ON memory_queue.queue USING btree (queue_name, available_at, "position") WHERE (state = 'queued'::memory_queue.state);

CREATE INDEX queue_state_mtime_idx ON memory_queue.queue USING btree (state, mtime);

CREATE INDEX edge_by_earlier ON projection.edge USING btree (earlier, persona);

CREATE INDEX edge_end_by_slot ON projection.edge_end USING btree (slot, persona, appraised_seq);

CREATE INDEX edge_end_looking_around ON projection.edge_end USING btree (persona, appraised_seq) WHERE looked_around;

CREATE INDEX episode_by_step ON projection.episode USING btree (step, persona);

CREATE INDEX fact_with_an_end ON projection.fact USING btree (persona) WHERE ((valid_to IS NOT NULL) OR (corrects IS NOT NULL));

CREATE INDEX forecast_pending ON projection.forecast USING btree (persona, due_at) WHERE (status = 'pending'::text);

CREATE INDEX joint_recall_by_end ON projection.joint_recall USING gin (ends) WITH (fastupdate=off);

CREATE INDEX message_by_conversation ON projection.message USING btree (persona, conversation, at, seq);

CREATE INDEX message_by_digest ON projection.message USING btree (persona, digest, seq) WHERE (digest IS NOT NULL);

CREATE INDEX message_ever_hidden ON projection.message USING btree (persona, COALESCE(
CASE
    WHEN (retracted_seq IS NULL) THEN kept_seq
    ELSE NULL::bigint
END, '9223372036854775807'::bigint)) WHERE ((((kept_seq IS DISTINCT FROM seq) OR (retracted_seq IS NOT NULL)))::integer = 1);

CREATE INDEX notice_by_time ON projection.notice USING btree (repeat_at) WHERE (repeat_at IS NOT NULL);

CREATE INDEX notice_under_way ON projection.notice USING btree (queue) WHERE queued;

CREATE INDEX scene_by_end ON projection.scene USING btree (persona, ended_at);

CREATE INDEX scene_by_ring ON projection.scene USING btree (persona, ring, started_at);

CREATE INDEX scene_message_by_scene ON projection.scene_message USING btree (scene, persona);

CREATE INDEX scene_summary_by_scene ON projection.scene_summary USING btree (scene, persona, seq);

CREATE INDEX stream_item_by_pull ON projection.stream_item USING btree (persona, pull, seq) WHERE (pull > 0);

CREATE INDEX stream_item_live ON projection.stream_item USING btree (persona, at) WHERE live;

CREATE INDEX stream_item_settled ON projection.stream_item USING btree (persona, scored_seq) WHERE (pull > 0);

CREATE INDEX unappraised_live ON projection.unappraised USING btree (persona, subject) WHERE live;

CREATE TRIGGER activity BEFORE UPDATE ON log.stream FOR EACH ROW WHEN ((old.active_at <> date_bin('00:00:10'::interval, clock_timestamp(), '1970-01-01 00:00:00+00'::timestamp with time zone))) EXECUTE FUNCTION log.note_activity();

CREATE TRIGGER erased_first AFTER DELETE ON log.body REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION log.require_erasure();

CREATE TRIGGER immutable BEFORE UPDATE OR TRUNCATE ON log.body FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();

CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON log.event FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();

CREATE TRIGGER immutable BEFORE DELETE OR TRUNCATE ON log.stream FOR EACH STATEMENT EXECUTE FUNCTION log.refuse_change();

ALTER TABLE ONLY projection.lease
    ADD CONSTRAINT lease_engine_fkey FOREIGN KEY (engine) REFERENCES projection.engine(id) ON DELETE CASCADE;

-- Gives each granted login that lacks them its limits. A connection limit that an admin has set stays.
CREATE PROCEDURE access.limit_logins() LANGUAGE plpgsql AS $$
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
                EXECUTE format('GRANT %I TO CURRENT_USER WITH INHERIT TRUE', login.rolname);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            -- Another owner made that role. The rest must still get their limits.
            CONTINUE;
        END;
    END LOOP;
END $$;

CALL access.limit_logins();

-- For the functions in schema memory. A persona outside the login's grant gets the same error as a missing one.
CREATE OR REPLACE FUNCTION access.persona_named(wanted text, for_writing boolean DEFAULT false) RETURNS uuid
LANGUAGE plpgsql STABLE AS $$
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

-- The time zone that a persona had at a position of its log. Null if none had ever been set.
CREATE FUNCTION log.zone_at(target uuid, through bigint) RETURNS text LANGUAGE plpgsql STABLE AS $$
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

-- It makes the same checks, body and key as Persona.perceive.
CREATE OR REPLACE FUNCTION memory.perceive(
    persona text,
    text text,
    speaker text DEFAULT NULL,
    at timestamptz DEFAULT NULL,
    conversation text DEFAULT NULL,
    role text DEFAULT 'user',
    id text DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

COMMENT ON FUNCTION memory.perceive IS
    'Appends a message in the caller''s transaction and returns its seq. A repeated conversation and id adds '
    'nothing, and returns the first seq. Other writes to the persona wait up to 3 s for the transaction to end.';

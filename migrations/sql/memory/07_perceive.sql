-- It makes the same checks, body and key as Persona.perceive.
CREATE FUNCTION memory.perceive(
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
    'nothing, and returns the first seq. Other writes to the persona wait until the transaction ends.';

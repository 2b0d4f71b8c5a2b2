-- It makes the same checks and events as Forecasts.add.
CREATE FUNCTION memory.add_forecast(
    persona text,
    conclusion text,
    probability float8,
    due timestamptz,
    type text DEFAULT 'stated',
    steps text[] DEFAULT '{}',
    sources bigint[] DEFAULT '{}',
    tags text[] DEFAULT '{}',
    subject text DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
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

COMMENT ON FUNCTION memory.add_forecast IS
    'Logs a pending forecast in the caller''s transaction and returns its id. Sources are seqs. Other writes to the '
    'persona wait until the transaction ends.';

-- Leave matters alone

CREATE TABLE projection.plea (
    persona UUID NOT NULL,
    subject BIGINT NOT NULL,
    generation INTEGER NOT NULL,
    live BOOLEAN NOT NULL,
    PRIMARY KEY (persona, subject, generation)
);

-- It reads the log and no projection, so a request counts from the moment that it is logged.
CREATE FUNCTION log.left_alone(target uuid, known_at bigint DEFAULT 9223372036854775807)
RETURNS TABLE (seq bigint, matter bigint, is_raised boolean)
LANGUAGE plpgsql STABLE ROWS 20 SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (
        SELECT FROM log.event e WHERE e.persona = target AND e.type = 'matter.left' AND e.type <> 'message.perceived'
    ) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE said AS (
        SELECT e.type, coalesce((b.body ->> 'matter')::bigint, e.seq) AS matter, b.body -> 'seqs' AS seqs
        FROM log.event e,
            LATERAL (SELECT body::jsonb FROM log.body b WHERE (b.persona, b.seq) = (target, e.seq) OFFSET 0) b
        WHERE e.persona = target AND e.type IN ('matter.left', 'matter.raised', 'matter.reopened')
            AND e.type <> 'message.perceived' AND e.seq + 0 <= known_at
    ), hidden AS (
        SELECT e.seq, e.uid, said.matter, said.type = 'matter.raised' AS is_raised
        FROM said, jsonb_array_elements_text(said.seqs) wanted,
            LATERAL (SELECT seq, uid FROM log.event e WHERE (e.persona, e.seq) = (target, wanted::bigint) OFFSET 0) e
        WHERE said.matter NOT IN (SELECT matter FROM said WHERE type = 'matter.reopened')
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

CREATE OR REPLACE FUNCTION memory.search(persona text, query text, k integer DEFAULT 10, embedding vector DEFAULT NULL)
RETURNS TABLE (
    seq bigint, id text, conversation text, speaker text, role text, at timestamptz, text text, score double precision
)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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

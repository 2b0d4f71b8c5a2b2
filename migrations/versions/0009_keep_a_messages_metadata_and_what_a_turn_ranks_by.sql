-- Keep a message's metadata, and what a turn ranks by

ALTER TABLE projection.message ADD COLUMN caller_metadata JSONB;

CREATE OR REPLACE VIEW memory.messages WITH (security_barrier) AS
SELECT v.name AS persona, m.seq, m.id, m.conversation, s.scene, m.speaker, m.role, m.at, m.text, m.generated, m.hearsay,
    m.caller_metadata AS metadata
FROM access.visible v
    JOIN projection.message m USING (persona)
    LEFT JOIN projection.scene_message s USING (persona, seq)
WHERE m.kept_seq IS NOT NULL AND m.retracted_seq IS NULL;

COMMENT ON COLUMN memory.messages.metadata IS 'The JSON object that the caller gave with the message, if any.';

-- The projector's version has risen, so these rows are made again.
ALTER TABLE projection.recall_item
    ADD COLUMN only_asks BOOLEAN NOT NULL DEFAULT false,
    ADD COLUMN is_chinese BOOLEAN NOT NULL DEFAULT false,
    ADD COLUMN leans SMALLINT NOT NULL DEFAULT 0;

ALTER TABLE projection.recall_item
    ALTER only_asks DROP DEFAULT,
    ALTER is_chinese DROP DEFAULT,
    ALTER leans DROP DEFAULT;

CREATE OR REPLACE FUNCTION projection.query_terms(query text) RETURNS SETOF integer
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

-- The built-in english_stem has stop words of its own, which differ from ours.
CREATE TEXT SEARCH DICTIONARY projection.english (TEMPLATE = snowball, LANGUAGE = english);

-- The distinct term ids of a text, by the same steps as memory/text/terms.py.
CREATE FUNCTION projection.query_terms(query text) RETURNS SETOF integer LANGUAGE plpgsql STABLE AS $$
DECLARE
    unspaced constant text := '\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f';
    -- Spelled out, because what [[:alnum:]] holds depends on the database's locale.
    gaps constant text := '\u0001-/:-@\[-`{-\u00bf\u00d7\u00f7\u2000-\u2bff\u3000-\u303f\ufe00-\ufe6f\ufffd\U0001f000-\U0001faff';
    folded text := normalize(regexp_replace(normalize(query, NFKD), '[\u0300-\u036f]', '', 'g'), NFC);
BEGIN
    folded := projection.simplified(lower(folded));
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

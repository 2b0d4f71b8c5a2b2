-- Runs after the last revision, so that none has to remember these for the objects that it adds.

CALL access.share();

-- ANALYZE copies sample values into pg_statistic, where erasure wouldn't reach them.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', c.oid::regclass, a.attname)
        FROM pg_class c
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        JOIN pg_type t ON t.oid = a.atttypid
        WHERE c.relkind = 'r'
            AND (c.relnamespace = 'projection'::regnamespace OR c.oid IN ('log.body'::regclass, 'log.stream'::regclass))
            AND t.typlen = -1
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

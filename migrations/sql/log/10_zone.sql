-- A persona's time zone, for the functions that write without Python.
CREATE FUNCTION log.zone_of(target uuid) RETURNS text LANGUAGE plpgsql STABLE AS $$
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

CREATE FUNCTION memory.caught_up(persona text, seq bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target uuid := access.persona_named(caught_up.persona);
BEGIN
    RETURN (
        SELECT coalesce(min(p.seq), 0) >= caught_up.seq
        FROM projection.progress p
        WHERE p.persona = target AND NOT p.is_cache
    );
END $$;

COMMENT ON FUNCTION memory.caught_up IS 'Whether the views include that event yet.';

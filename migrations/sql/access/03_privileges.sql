-- Roles belong to the whole server, so their names carry the database's.
CREATE FUNCTION access.role_name(purpose text) RETURNS text LANGUAGE sql STABLE
RETURN 'memory_' || purpose || '_' || left(encode(sha256(convert_to(current_database(), 'UTF8')), 'hex'), 8);

-- Gives the two group roles their rights, if they exist. They are created with the first login, so that an
-- owner who may not create roles can still use all the rest.
CREATE PROCEDURE access.share() LANGUAGE plpgsql AS $$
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

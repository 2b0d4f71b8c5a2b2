-- For the functions in schema memory. A persona outside the login's grant gets the same error as a missing one.
CREATE FUNCTION access.persona_named(wanted text, for_writing boolean DEFAULT false) RETURNS uuid
LANGUAGE plpgsql STABLE AS $$
DECLARE
    seen access.visible;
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
    RETURN seen.persona;
END $$;

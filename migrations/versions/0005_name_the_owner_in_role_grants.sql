-- Name the owner in role grants

CREATE OR REPLACE PROCEDURE access.limit_logins() LANGUAGE plpgsql AS $$
DECLARE
    login record;
BEGIN
    FOR login IN
        SELECT r.rolname, r.rolconnlimit = -1 AS is_unlimited, pg_has_role(r.oid, 'USAGE') AS is_ours
        FROM access.login l JOIN pg_roles r ON r.rolname = l.name
        WHERE r.rolconnlimit = -1 OR NOT pg_has_role(r.oid, 'USAGE')
    LOOP
        BEGIN
            IF login.is_unlimited THEN
                EXECUTE format(
                    'ALTER ROLE %I CONNECTION LIMIT %s', login.rolname, current_setting('max_connections')::integer / 5
                );
                EXECUTE format('ALTER ROLE %I SET idle_in_transaction_session_timeout = ''5min''', login.rolname);
            END IF;
            -- Only with a login's rights can an owner who is no superuser see and end its sessions.
            IF NOT login.is_ours THEN
                -- By name, since the keyword CURRENT_USER here crashes some of Supabase's builds.
                EXECUTE format('GRANT %I TO %I WITH INHERIT TRUE', login.rolname, current_user);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            -- Another owner made that role. The rest must still get their limits.
            CONTINUE;
        END;
    END LOOP;
END $$;

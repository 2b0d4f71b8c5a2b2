CREATE SCHEMA access;

CREATE TABLE access.login (
    -- The Postgres role.
    name text PRIMARY KEY,
    -- What the admin called it.
    label text NOT NULL UNIQUE,
    is_auditor boolean NOT NULL,
    can_write boolean NOT NULL,
    -- Null stands for every persona, present and future.
    personas uuid[],
    -- It also sees the personas of these, present and future.
    templates uuid[] NOT NULL,
    -- The SCRAM verifier, from which a restore creates the login again.
    verifier text NOT NULL
);

-- The login of the `sql` command. Unlike the others, its password has to be kept.
CREATE TABLE access.own_reader (
    name text PRIMARY KEY,
    password text NOT NULL
);

CREATE TABLE access.token (
    id text PRIMARY KEY,
    name text UNIQUE,
    -- The SHA-256 of the secret, which is random and too long to guess.
    digest text NOT NULL UNIQUE,
    scope text NOT NULL CHECK (scope IN ('read', 'write', 'admin')),
    is_auditor boolean NOT NULL,
    -- Null stands for every persona, present and future.
    personas uuid[],
    templates uuid[] NOT NULL,
    requests_per_minute integer NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz
);

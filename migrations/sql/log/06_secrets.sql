-- Bodies written this way are bound now, so they find pgcrypto whatever a caller's search path is.

CREATE FUNCTION log.new_salt() RETURNS bytea LANGUAGE sql VOLATILE
RETURN gen_random_bytes(16);

CREATE FUNCTION log.key_hmac(secret bytea, key text) RETURNS bytea LANGUAGE sql STABLE
RETURN hmac(convert_to(key, 'UTF8'), secret, 'sha256');

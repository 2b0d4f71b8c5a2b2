-- The hash input is published in docs/log-format.md, and can never change.

CREATE FUNCTION log.sized(content bytea) RETURNS bytea LANGUAGE sql STABLE
RETURN int4send(octet_length(content)) || content;

CREATE FUNCTION log.joined(uids uuid[]) RETURNS bytea LANGUAGE sql STABLE
RETURN decode(replace(array_to_string(uids, ''), '-', ''), 'hex');

CREATE FUNCTION log.microseconds(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE
RETURN (extract(epoch FROM moment) * 1000000)::bigint;

CREATE FUNCTION log.event_hash(previous bytea, event log.event) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(
    previous
    || uuid_send(event.persona)
    || int8send(event.seq)
    || uuid_send(event.uid)
    || int8send(log.microseconds(event.at))
    || int8send(log.microseconds(event.recorded_at))
    || event.commitment
    || log.sized(convert_to(event.type, 'UTF8'))
    || log.sized(convert_to(event.actor, 'UTF8'))
    || log.sized(log.joined(event.sources))
    || log.sized(log.joined(event.saw))
    || log.sized(coalesce(event.key, ''))
);

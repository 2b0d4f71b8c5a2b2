"""What someone with full rights over the database, and none over the audit store, could do."""

from contextlib import contextmanager

import psycopg


@contextmanager
def unguarded(platform):
    with psycopg.connect(platform.status().database_url) as connection:
        connection.execute("SET session_replication_role = replica")
        yield connection


def tamper(platform, persona, *statements):
    with unguarded(platform) as connection:
        for statement in statements:
            connection.execute(statement, {"p": persona.id})


RECHAIN = """
    WITH RECURSIVE chain AS (
        SELECT 0::bigint AS seq, decode(repeat('00', 32), 'hex') AS hash
        UNION ALL
        SELECT e.seq, log.event_hash(chain.hash, e) FROM chain
        JOIN log.event e ON e.persona = %(p)s AND e.seq = chain.seq + 1
    )
    UPDATE log.event e SET hash = chain.hash FROM chain WHERE e.persona = %(p)s AND e.seq = chain.seq
"""
FIX_HEAD = """
    UPDATE log.stream
    SET (head, hash) = (SELECT seq, hash FROM log.event WHERE persona = %(p)s ORDER BY seq DESC LIMIT 1)
    WHERE persona = %(p)s
"""


def rewritten_body(seq):
    """The statements of a careful forgery, after which the chain is consistent in itself."""
    return (
        f"UPDATE log.body SET body = replace(body, 'note', 'lie') WHERE persona = %(p)s AND seq = {seq}",
        "UPDATE log.event e SET commitment = sha256(salt || convert_to(body, 'UTF8')) FROM log.body b "
        "WHERE (b.persona, b.seq) = (e.persona, e.seq) AND e.persona = %(p)s",
        RECHAIN,
        FIX_HEAD,
    )


def cut_after(seq):
    return (
        f"DELETE FROM log.event WHERE persona = %(p)s AND seq > {seq}",
        f"DELETE FROM log.body WHERE persona = %(p)s AND seq > {seq}",
        FIX_HEAD,
    )


def appended(event_type, body="'{}'", saw="NULL"):
    """`body` and `saw` are SQL."""
    return f"SELECT log.append(%(p)s, NULL, '{{{event_type}}}', NULL, ARRAY[{body}], NULL, NULL, ARRAY[{saw}::text])"


def forged_erasure(seq):
    """The first statement logs it, and the second deletes the body."""
    return (
        appended("log.erased", saw=f"ARRAY(SELECT uid FROM log.event WHERE persona = %(p)s AND seq = {seq})"),
        f"DELETE FROM log.body WHERE persona = %(p)s AND seq = {seq}",
    )

"""A real Postgres, set up with the habits of Neon and of Supabase as their sources and docs give them."""

import select
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from memory_platform import ServiceError
from memory_platform.access.logins import login_url
from tests.support.command_line import CommandLine

PROJECT = b".abcdefghijklmnopqrst"

# A sequence isn't rolled back, so the commit is refused once for each login.
REFUSING_VERIFIERS = """
    CREATE SEQUENCE public.tries;
    CREATE FUNCTION public.control_plane() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('public.tries') % 2 = 1 THEN
            RAISE internal_error USING MESSAGE = 'Received HTTP code 400 from control plane: '
                '{"error":"Neon only supports being given plaintext passwords"}';
        END IF;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER neon AFTER INSERT ON access.login INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION public.control_plane();
    CREATE CONSTRAINT TRIGGER neon AFTER INSERT ON access.own_reader INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION public.control_plane();
"""


def run(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        result = connection.execute(statements)
        return result.fetchall() if result.description else None


class TenantProxy(socketserver.BaseRequestHandler):
    """Admits only ROLE.PROJECT, and shows Postgres the role."""

    def handle(self):
        [size] = struct.unpack("!i", self.request.recv(4, socket.MSG_WAITALL))
        startup = self.request.recv(size - 4, socket.MSG_WAITALL)
        if PROJECT not in startup:
            refusal = b"SFATAL\0CXX000\0MTenant or user not found\0\0"
            self.request.sendall(b"E" + struct.pack("!i", len(refusal) + 4) + refusal)
            return
        with socket.create_connection(self.server.postgres) as postgres, suppress(ConnectionError):
            postgres.sendall(struct.pack("!i", size - len(PROJECT)) + startup.replace(PROJECT, b""))
            other = {postgres: self.request, self.request: postgres}
            for each in other:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def like_supabase(url):
    """Extensions lie in a schema of their own, and the owner is no superuser."""
    parts, owner = conninfo_to_dict(url), f"owner_{uuid4().hex[:8]}"
    run(
        url,
        f"""
        CREATE ROLE {owner} LOGIN PASSWORD 'owner' CREATEROLE;
        ALTER ROLE {owner} SET search_path = "$user", public, extensions;
        ALTER DATABASE {parts["dbname"]} OWNER TO {owner};
        CREATE SCHEMA extensions AUTHORIZATION {owner};
        CREATE EXTENSION pgcrypto SCHEMA extensions;
        CREATE EXTENSION vector SCHEMA extensions;
        """,
    )
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), TenantProxy) as proxy:
        proxy.postgres, proxy.daemon_threads = (parts["host"], parts["port"]), True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{proxy.server_address[1]}/{parts['dbname']}?sslmode=disable"
        try:
            yield f"postgresql://{owner}{PROJECT.decode()}:owner@{address}"
        finally:
            proxy.shutdown()


def test_supabases_pooler_admits_the_logins_that_we_make(installations, new_database):
    with like_supabase(new_database()) as url:
        platform = installations(database_url=url)
        mira = platform.create_persona("mira")
        app = platform.grant("app", ["mira"], write=True).database_url
        run(app, "SELECT memory.perceive('mira', 'The ferry leaves at nine.')")
        mira.catch_up()

        assert run(app, "SELECT text FROM memory.search('mira', 'ferry')") == [("The ferry leaves at nine.",)]
        assert mira.recall("When does the boat go?")[0].text == "The ferry leaves at nine."
        assert platform.sql("SELECT session_user AS who")[0]["who"].startswith("memory_sql_")
        assert platform.verify().ok
        platform.down()
        platform.close()


def test_where_a_verifier_is_refused_the_password_itself_is_sent(installations, new_database):
    platform = installations(database_url=(url := new_database()))
    run(url, REFUSING_VERIFIERS)

    assert run(platform.grant("app", "all").database_url, "SELECT count(*) FROM memory.personas") == [(0,)]
    assert platform.sql("SELECT session_user AS who")[0]["who"].startswith("memory_sql_")
    # Postgres salts a password itself, so it then holds another verifier than ours.
    assert run(url, "SELECT rolpassword = verifier FROM pg_authid JOIN access.login ON name = rolname") == [(False,)]


def test_a_restore_on_neon_leaves_out_the_logins_and_says_so(installations, new_database):
    source = installations()
    source.create_persona("mira")
    source.grant("app", "all")
    neon = installations(database_url=make_conninfo(new_database(), options="-c neon.forward_ddl=on"))

    assert any("Grant it again" in note for note in neon.restore(source.backup().path).notes)
    assert [each.name for each in neon.personas()] == ["mira"]


def test_a_logins_url_keeps_neons_endpoint_and_no_other_option(connection):
    admin = "postgresql://owner:secret@db.example/memory?options=endpoint%3Dep-dry-sun-12%20-c%20role%3Downer"
    assert conninfo_to_dict(login_url(admin, connection, "app", "pw"))["options"] == "endpoint=ep-dry-sun-12"


@pytest.mark.parametrize("code", ["internal_error", "check_violation"])
def test_no_error_of_the_database_ends_a_command_in_a_traceback(installations, new_database, code):
    platform = installations(database_url=(url := new_database()))
    run(
        url,
        f"""
        CREATE FUNCTION public.refuse() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE {code} USING MESSAGE = 'over the quota of this plan'; END $$;
        CREATE TRIGGER quota BEFORE INSERT ON log.stream FOR EACH ROW EXECUTE FUNCTION public.refuse();
        """,
    )
    result = CommandLine.of(platform).run("persona", "create", "mira", status=1)
    assert "The database failed: over the quota" in result.stderr
    if code == "internal_error":
        with pytest.raises(ServiceError, match="over the quota"):
            platform.create_persona("mira")

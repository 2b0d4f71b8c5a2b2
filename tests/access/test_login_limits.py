from contextlib import ExitStack, closing

import psycopg
import pytest

from memory_platform.access import logins
from memory_platform.migrations.upgrade import upgrade
from memory_platform.services.database import open_connection
from tests.support.locks import app_url, holding

LIMITS = (40, ["idle_in_transaction_session_timeout=5min"])


def limits_of(platform, login):
    with platform._database.connection() as connection:
        return connection.execute("SELECT rolconnlimit, rolconfig FROM pg_roles WHERE rolname = %s", [login]).fetchone()


def test_a_login_gets_a_fifth_of_the_connections_and_cannot_raise_that(platform, persona):
    url = app_url(platform, persona)
    with ExitStack() as stack:
        opened = [stack.enter_context(psycopg.connect(url, autocommit=True)) for _ in range(40)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            opened[0].execute("ALTER ROLE CURRENT_USER CONNECTION LIMIT -1")
        with pytest.raises(psycopg.OperationalError, match="too many connections for role"):
            psycopg.connect(url)


@pytest.mark.parametrize(("own", "while_writing"), [("0", "1min"), ("1h", "1min"), ("20s", "20s")])
def test_a_transaction_that_has_written_may_idle_for_a_minute_at_most(platform, persona, own, while_writing):
    show = "SHOW idle_in_transaction_session_timeout"
    with psycopg.connect(app_url(platform, persona), autocommit=True) as app:
        app.execute(f"SET idle_in_transaction_session_timeout = '{own}'")
        with app.transaction():
            app.execute("SELECT memory.perceive(%s, 'The invoice is paid.')", [persona.name])
            assert app.execute(show).fetchone() == (while_writing,)
        assert app.execute(show).fetchone() == (own,)


@pytest.mark.parametrize("limit", ["APP_IDLE_TRANSACTION_S", "APP_TRANSACTION_S"])
def test_an_overdue_transaction_is_ended_whatever_its_login_has_set(platform, persona, connection, monkeypatch, limit):
    resting = psycopg.connect(app_url(platform, persona), autocommit=True)
    with holding(platform, persona) as app, closing(resting), platform._database.transaction() as own:
        logins.enforce_limits(connection)
        assert app.execute("SELECT 1").fetchone() == (1,)

        monkeypatch.setattr(logins, limit, 0)
        logins.enforce_limits(connection)

        persona.perceive("The lock is gone.")
        with pytest.raises(psycopg.OperationalError):
            app.commit()
        assert resting.execute("SELECT 1").fetchone() == own.execute("SELECT 1").fetchone() == (1,)


def test_a_login_from_before_the_limits_gets_them_by_an_upgrade(new_database, installations):
    with open_connection(url := new_database()) as connection:
        upgrade(connection, "0001")
        login = logins.role_name(connection, "till")
        connection.execute(f"CREATE ROLE {login} LOGIN")
        connection.execute("INSERT INTO access.login VALUES (%s, 'till', false, true, NULL, '{}', '')", [login])

    assert limits_of(installations(database_url=url), login) == LIMITS


def test_a_restored_login_has_its_limits_and_an_admins_own_limit_stays(installations):
    first, second = installations(), installations()
    first.create_persona("mira")
    login = first.grant("till", ["mira"]).login
    backup = first.backup()
    with first._database.connection() as connection:
        connection.execute(f"DROP ROLE {login}")

    second.restore(backup.path)
    assert limits_of(second, login) == LIMITS

    with second._database.connection() as connection:
        connection.execute(f"ALTER ROLE {login} CONNECTION LIMIT 90")
        logins.enforce_limits(connection)
    assert limits_of(second, login)[0] == 90

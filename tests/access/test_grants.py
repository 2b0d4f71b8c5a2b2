from uuid import uuid4

import psycopg
import pytest

from memory_platform import ConflictError, InvalidInputError
from tests.support.command_line import CommandLine
from tests.support.tables import projected_rows


@pytest.fixture
def login(platform, persona):
    opened = []

    def connect(**rights):
        grant = platform.grant(f"app-{uuid4().hex[:8]}", [persona.name], **rights)
        opened.append(psycopg.connect(grant.database_url, autocommit=True))
        return opened[-1]

    yield connect
    for connection in opened:
        connection.close()


@pytest.fixture
def stranger(platform, persona):
    stranger = platform.create_persona(f"{persona.name}-stranger")
    stranger.perceive("The stranger's private matter.")
    stranger.catch_up()
    return stranger


@pytest.mark.parametrize("rights", [{}, {"auditor": True}, {"write": True}], ids=str)
def test_no_view_table_or_function_reaches_another_persona(login, persona, stranger, connection, rights):
    persona.perceive("Our own private matter.")
    persona.catch_up()
    client = login(**rights)
    relations = connection.execute(
        """
        SELECT oid::regclass::text FROM pg_class
        WHERE relkind IN ('r', 'v') AND relnamespace::regnamespace::text !~ '^(pg_|information_schema)'
        """
    ).fetchall()
    readable = {}
    for (relation,) in relations:
        try:
            readable[relation] = repr(client.execute(f"SELECT r::text FROM {relation} r").fetchall())
        except psycopg.errors.InsufficientPrivilege:
            continue
    assert {name.partition(".")[0] for name in readable} == {"memory", "audit", "memory_platform"}
    assert "Our own" in readable["memory.messages"]
    assert not [name for name, rows in readable.items() if "stranger" in rows or str(stranger.id) in rows]

    calls = {"search": "%s, 'private matter', 5", "caught_up": "%s, 1", "perceive": "%s, 'x'"}
    calls["add_forecast"] = "%s, 'x', 0.5, '2999-01-01'"
    offered = connection.execute("SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 'memory'::regnamespace")
    assert {name for (name,) in offered} == calls.keys()
    for function, arguments in calls.items():
        with pytest.raises((psycopg.errors.NoDataFound, psycopg.errors.InsufficientPrivilege)):
            client.execute(f"SELECT * FROM memory.{function}({arguments})", [stranger.name])


def test_a_condition_of_the_clients_own_never_sees_a_hidden_row(login, stranger):
    client = login()
    for view, column in (("messages", "text"), ("events", "body::text"), ("personas", "persona")):
        leak = f"SELECT FROM memory.{view} WHERE CASE WHEN {column} LIKE '%stranger%' THEN {column}::int END = 1"
        assert client.execute(leak).rowcount == 0


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT memory.perceive('{name}', 'x')",
        "SELECT log.append('{id}', NULL, '{{x}}', NULL, '{{x}}', NULL, NULL, NULL)",
        "UPDATE memory.messages SET text = 'x'",
        "DELETE FROM audit.streams",
        "UPDATE access.login SET can_write = true",
        "UPDATE memory_platform.alembic_version SET version_num = 'x'",
        "CREATE TABLE public.mine (a int)",
        "CREATE TEMPORARY TABLE mine (a int)",
        "SELECT lo_create(0)",
        "SET ROLE memory_admin",
    ],
)
def test_a_read_only_login_cannot_write(login, persona, statement):
    with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.ObjectNotInPrerequisiteState)):
        login(auditor=True).execute(statement.format(name=persona.name, id=persona.id))


def test_an_app_sees_no_prompt_setting_or_retracted_text_and_an_auditor_does(login, scripted, llm):
    scripted.set("identity", "confidential instructions")
    scripted.retract(scripted.perceive("withdrawn remark").seq)
    llm.say("<think>private reasoning</think>", "Visible reply.")
    scripted.chat("Hello.")
    query = "SELECT string_agg(body::text, '') FROM memory.events"
    [(for_apps,)], [(for_auditors,)] = login().execute(query), login(auditor=True).execute(query)
    for hidden in ("confidential instructions", "withdrawn remark", "prompt_hash"):
        assert (hidden in for_apps, hidden in for_auditors) == (False, True), hidden
    assert "Visible reply." in for_apps
    assert "private reasoning" not in for_auditors


def test_a_writer_appends_inside_its_own_transaction(platform, login, persona):
    client = login(write=True)
    with client.transaction(force_rollback=True):
        client.execute("SELECT memory.perceive(%s, 'rolled back')", [persona.name])
    [(seq,)] = client.execute("SELECT memory.perceive(%s, 'Order 7 shipped.', speaker => 'Shop')", [persona.name])
    caught_up = "SELECT memory.caught_up(%s, %s)"
    assert (seq, client.execute(caught_up, [persona.name, seq]).fetchone()) == (2, (False,))
    assert persona.recall("order shipped")[0].speaker == "Shop"
    persona.catch_up()
    assert client.execute(caught_up, [persona.name, seq]).fetchone() == (True,)
    assert persona.log(types=["message"], last=1)[0].actor == f"login:{client.info.user}"
    assert platform.verify(persona.name).ok


@pytest.mark.parametrize(
    ("zone", "at"),
    [("Asia/Kolkata", "2026-03-01T23:30:00.25+05:30"), ("America/St_Johns", "1999-07-01T01:00:00-02:30")],
)
def test_sql_and_python_write_the_same_message_under_the_same_key(platform, login, persona, zone, at):
    twin = platform.create_persona(f"{persona.name}-twin")
    fields = {
        "text": '猫 "x" \\ \n',
        "speaker": " Ana ",
        "at": at,
        "conversation": "对话",
        "role": "assistant",
        "id": "7",
    }
    for each in (persona, twin):
        each.set("timezone", zone)
    arguments = "%(p)s, %(text)s, %(speaker)s, %(at)s::timestamptz, %(conversation)s, %(role)s, %(id)s"
    login(write=True).execute(f"SELECT memory.perceive({arguments})", fields | {"p": persona.name})
    twin.perceive(**fields)
    assert not persona.perceive(**fields).added
    for each in (persona, twin):
        each.catch_up()
    assert projected_rows(platform, persona) == projected_rows(platform, twin)
    assert persona.recall("猫")[0].at.isoformat() == twin.recall("猫")[0].at.isoformat()


@pytest.mark.parametrize(
    "arguments",
    ["''", "NULL", "repeat('é', 524289)", "'x', repeat('s', 257)", "'x', role => 'robot'", "'x', at => 'infinity'"],
)
def test_sql_refuses_what_python_refuses(login, persona, arguments):
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        login(write=True).execute(f"SELECT memory.perceive(%s, {arguments})", [persona.name])


def test_a_revoked_login_sees_nothing_and_no_restore_brings_it_back(own_platform):
    cli = CommandLine.of(own_platform)
    own_platform.create_persona("mira")
    url = cli.json("grant", "create", "shop", "--all")["database_url"]
    with pytest.raises(ConflictError):
        own_platform.grant("Shop", "all")
    assert [(each["name"], each["personas"], each["database_url"]) for each in cli.json("grant", "list")] == [
        ("shop", None, None)
    ]
    backup = own_platform.backup().path
    with psycopg.connect(url, autocommit=True) as shop:
        assert shop.execute("SELECT FROM memory.personas").rowcount == 1
        cli.run("grant", "revoke", "shop")
        with pytest.raises(psycopg.Error):
            shop.execute("SELECT FROM memory.personas")
    own_platform.restore(backup)
    assert own_platform.grants() == []
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)


@pytest.mark.parametrize(("name", "personas"), [('x"; DROP', "all"), ("sql", "all"), ("fine", []), ("fine", "mira")])
def test_a_bad_grant_is_refused(platform, name, personas):
    with pytest.raises(InvalidInputError):
        platform.grant(name, personas)

import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError
from memory_platform.access.tokens import find_token
from tests.support.tables import tables_holding


def is_live(platform, token):
    with platform._database.connection() as connection:
        return find_token(connection, token.token) is not None


def test_a_token_is_shown_once_stored_hashed_and_revoked_by_name(cli, persona, database, connection):
    made = cli.json("token", "create", persona.name, "--scope", "read", "-p", persona.name, "--days", 30)
    [listed] = [each for each in cli.json("token", "list") if each["name"] == persona.name]

    assert listed == made | {"token": None}
    assert (listed["scope"], listed["personas"], listed["auditor"]) == ("read", [persona.name], False)
    assert not tables_holding(database, made["token"][-30:])
    assert cli.json("token", "revoke", persona.name) == {"revoked": made["id"]}
    assert find_token(connection, made["token"]) is None


def test_a_leaked_secret_revokes_its_token_and_is_never_repeated(platform):
    token = platform.tokens.create()
    platform.tokens.revoke(token.token)
    with pytest.raises(NotFoundError) as raised:
        platform.tokens.revoke(token.token)

    assert token.token not in str(raised.value)


@pytest.mark.parametrize(
    "options",
    [
        {"personas": []},
        {"personas": "mira"},
        {"scope": "root"},
        {"days": 0},
        {"days": float("nan")},
        {"requests_per_minute": 0},
    ],
    ids=str,
)
def test_a_token_that_would_not_be_what_was_meant_is_refused(platform, options):
    with pytest.raises(InvalidInputError):
        platform.tokens.create(**options)


def test_a_name_is_used_once(platform, persona):
    platform.tokens.create(persona.name)
    with pytest.raises(ConflictError, match="revoke it first"):
        platform.tokens.create(persona.name)


def test_a_restore_brings_tokens_back_but_never_a_revoked_one(installations, tmp_path):
    first = installations(backup_store=str(tmp_path / "backups"))
    first.create_persona("mira")
    kept, revoked = first.tokens.create(personas=["mira"]), first.tokens.create()
    first.backup()
    first.tokens.revoke(revoked.id)

    second = installations()
    second.restore(tmp_path / "backups")

    assert (is_live(second, kept), is_live(second, revoked)) == (True, False)
    assert second.tokens.list()[0].personas == ["mira"]

import pytest

from memory_platform import InvalidInputError


def test_a_query_runs_under_a_readers_login(platform):
    [row] = platform.sql("SELECT session_user AS login, '100%' AS a, 2 AS a")
    assert row["login"].startswith("memory_sql_")
    assert (row["a"], row["a_2"]) == ("100%", 2)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM log.body",
        "SELECT memory.perceive('{name}', 'smuggled')",
        "SELECT 1; COMMIT; SELECT memory.perceive('{name}', 'smuggled')",
        "CREATE TABLE public.mine (a int)",
        "DELETE FROM memory.messages",
        "SELEC 1",
        " ",
    ],
)
def test_anything_but_reading_the_views_is_refused(platform, persona, query):
    with pytest.raises(InvalidInputError):
        platform.sql(query.format(name=persona.name))
    assert persona.head == 1


def test_a_query_with_no_rows_gives_an_empty_list(platform):
    assert platform.sql("SELECT * FROM memory.messages WHERE false;") == []


def test_too_many_rows_are_refused(platform, monkeypatch):
    monkeypatch.setattr("memory_platform.access.query.MAX_SQL_ROWS", 10)
    with pytest.raises(InvalidInputError, match="LIMIT"):
        platform.sql("SELECT generate_series(1, 100000000)")

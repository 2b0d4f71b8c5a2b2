from memory_platform.services.database import execute_afresh, one_row, plan_afresh, reusing_plans

LOOKUP = "SELECT FROM growing WHERE id = %s"


def plan_in_use(connection):
    [name] = one_row(
        connection, "SELECT name FROM pg_prepared_statements WHERE starts_with(statement, 'SELECT FROM growing')"
    )
    return connection.execute(f"EXPLAIN EXECUTE {name} (1)").fetchone()[0]


def test_only_work_that_asks_for_it_prepares_statements(own_platform):
    def prepared():
        with own_platform._database.connection() as connection:
            return one_row(connection, "SELECT count(*) FROM pg_prepared_statements")[0]

    mira = own_platform.create_persona("mira")
    mira.perceive_many({"text": f"Line {number}."} for number in range(3))
    mira.catch_up()
    assert prepared() == 0

    for _ in range(2):
        mira.recall("Line")
    assert prepared() > 0


def test_a_plan_that_is_reused_does_not_scan_a_table_just_because_it_is_small(own_platform):
    with reusing_plans(), own_platform._database.connection() as connection:
        connection.execute("CREATE TABLE growing (id integer PRIMARY KEY) WITH (autovacuum_enabled = false)")
        connection.execute("INSERT INTO growing VALUES (1); ANALYZE growing")
        for _ in range(10):
            connection.execute(LOOKUP, [1])
        assert "Index" in plan_in_use(connection)


def test_slow_work_has_its_plans_made_again(own_platform):
    def cost_in_use(connection):
        [name] = one_row(connection, "SELECT name FROM pg_prepared_statements WHERE statement ~ '^SELECT FROM growing'")
        return one_row(connection, f"EXPLAIN (FORMAT json) EXECUTE {name} (1)")[0][0]["Plan"]["Total Cost"]

    with reusing_plans():
        with own_platform._database.connection() as connection:
            connection.execute("CREATE TABLE growing (id integer PRIMARY KEY) WITH (autovacuum_enabled = false)")
            connection.execute("INSERT INTO growing VALUES (1); ANALYZE growing")
            for _ in range(10):
                connection.execute(LOOKUP, [1])
            connection.execute("INSERT INTO growing SELECT generate_series(2, 20000); SELECT pg_sleep(0.11)")
            while_small = cost_in_use(connection)
        with own_platform._database.connection() as connection:
            assert cost_in_use(connection) > while_small


def test_other_work_gets_the_connection_as_it_was(own_platform):
    database, query = own_platform._database, "SELECT name, setting FROM pg_settings"
    with database.connection() as connection:
        usual = connection.execute(query).fetchall()
    with reusing_plans(), database.connection() as connection:
        assert connection.execute(query).fetchall() != usual
        with connection.transaction(force_rollback=True):
            plan_afresh(connection)
    with database.connection() as connection:
        assert connection.execute(query).fetchall() == usual


def test_a_query_can_ask_for_a_plan_of_its_own(own_platform):
    query = "EXPLAIN SELECT FROM log.stream WHERE head = ANY(%s::bigint[])"
    with reusing_plans(), own_platform._database.connection() as connection:
        assert "{7,8}" in str(execute_afresh(connection, query, [[7, 8]]).fetchall())

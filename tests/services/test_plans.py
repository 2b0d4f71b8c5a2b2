from memory_platform.services.database import one_row, reusing_plans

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


def test_a_plan_from_when_a_table_was_small_does_not_outlast_slow_work(own_platform):
    with reusing_plans():
        with own_platform._database.connection() as connection:
            connection.execute("CREATE TABLE growing (id integer PRIMARY KEY) WITH (autovacuum_enabled = false)")
            connection.execute("INSERT INTO growing VALUES (1); ANALYZE growing")
            for _ in range(10):
                connection.execute(LOOKUP, [1])
            connection.execute("INSERT INTO growing SELECT generate_series(2, 20000); SELECT pg_sleep(0.11)")
            assert plan_in_use(connection).startswith("Seq Scan")
        with own_platform._database.connection() as connection:
            assert "Index" in plan_in_use(connection)

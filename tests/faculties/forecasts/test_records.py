from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError
from tests.support.tables import projected_rows, tables_holding

LATER = "2999-01-01"


def facts_of(persona):
    return [fact.text for fact in persona.facts.list()]


def test_ids_count_each_local_day_and_outlive_an_erasure_a_replay_and_a_fork(platform, persona):
    persona.set("timezone", "Asia/Shanghai")
    first, _, _ = (
        persona.forecasts.add("Rain.", "high", LATER, created=day) for day in ("2025-03-01",) * 2 + ("2025-03-02",)
    )
    persona.forget(first.seq)
    persona.forecasts.add("Hail.", "0,3", LATER, created="2025-03-01T23:00")
    assert platform.replay(persona.name).ok
    for each in (persona, persona.fork(f"{persona.name}-fork")):
        assert [(forecast.id[3:], forecast.status) for forecast in each.forecasts.list()] == [
            ("2025-03-01-001", "void"),
            ("2025-03-01-002", "pending"),
            ("2025-03-01-003", "pending"),
            ("2025-03-02-001", "pending"),
        ]


def test_writers_in_python_and_sql_at_once_get_different_ids(platform, persona):
    url = platform.grant(f"w-{persona.name}", [persona.name], write=True).database_url

    def add(number):
        if number % 2:
            return persona.forecasts.add(f"Claim {number}", 0.6, LATER).id
        with psycopg.connect(url) as client:
            query = "SELECT memory.add_forecast(%s, %s, 0.6, %s)"
            return client.execute(query, [persona.name, f"Claim {number}", LATER]).fetchone()[0]

    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(add, range(16)))
    assert {each.id: each.conclusion for each in persona.forecasts.list()} == {
        id: f"Claim {n}" for n, id in enumerate(ids)
    }
    assert len(set(ids)) == 16


def test_sql_needs_a_write_grant_checks_as_python_does_and_hides_retracted_words(platform, persona):
    said = persona.perceive("I applied.").seq
    reader, writer = (platform.grant(f"{w}-{persona.name}".lower(), [persona.name], write=w) for w in (False, True))
    call = f"SELECT memory.add_forecast('{persona.name}', {{}})"
    with psycopg.connect(reader.database_url) as client, pytest.raises(psycopg.errors.InsufficientPrivilege):
        client.execute(call.format(f"'x', 0.5, '{LATER}'"))
    with psycopg.connect(writer.database_url, autocommit=True) as client:
        for wrong in (
            f"' ', 0.5, '{LATER}'",
            f"'x', 'NaN', '{LATER}'",
            "'x', 0.5, '2001-01-01'",
            f"'x', 1, '{LATER}', sources => '{{1}}'",
        ):
            with pytest.raises(psycopg.errors.InvalidParameterValue):
                client.execute(call.format(wrong))
        client.execute(call.format(f"'Hired.', 1, '{LATER}', 'causal', '{{a,b}}', '{{{said}}}', '{{Work}}', 'Ana'"))
        [made] = persona.forecasts.list(tag="WORK")
        assert (made.steps, made.source_seqs, made.subject, made.probability) == (["a", "b"], [said], "Ana", 1)
        persona.retract(said)
        assert persona.forecasts.get(made.id).conclusion == "Hired."
        assert client.execute("SELECT status, conclusion FROM memory.forecasts").fetchall() == [("void", None)]


@pytest.mark.parametrize(
    ("details", "complaint"),
    [
        ({"conclusion": " "}, "empty"),
        ({"conclusion": "x" * 2001}, "limit"),
        ({"probability": 70}, "0.7 or 70%"),
        ({"probability": float("nan")}, "probability"),
        ({"due": "2001-01-01"}, "before it was made"),
        ({"created": "2998-01-01"}, "future"),
        ({"type": "conditional"}, "two or three"),
        ({"sources": [1]}, "only on messages"),
    ],
)
def test_a_bad_forecast_is_refused_with_its_cause_and_logs_nothing(persona, details, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        persona.forecasts.add(**{"conclusion": "Rain.", "probability": 0.5, "due": LATER} | details)
    assert persona.head == 1


def test_a_corrected_verdict_is_a_new_event_and_withdraws_the_fact(persona):
    id = persona.forecasts.add("Ana will buy a kayak.", 0.7, LATER, subject="Ana").id
    verified = persona.forecasts.resolve(id.lower(), "verified")
    assert [(fact.id, fact.text) for fact in persona.facts.list(subject="Ana")] == [
        (verified.fact_id, "This came true: Ana will buy a kayak.")
    ]
    assert persona.forecasts.resolve(id, "verified") == verified
    noted = persona.forecasts.resolve(id, "verified", lesson="She acts fast.")
    assert (noted.fact_id, noted.verdict.lesson) == (verified.fact_id, "She acts fast.")

    failed = persona.forecasts.resolve(id, "not happened", happened="She hired one.", lesson="She is thrifty.")
    assert (failed.status, failed.fact_id, failed.verdict.lesson) == ("not_happened", None, "She is thrifty.")
    assert (facts_of(persona), persona.recall("kayak")) == ([], [])
    assert [event.body["status"] for event in persona.log(types=["forecast.resolved"])] == ["verified", "not_happened"]
    assert persona.forecasts.resolve(id, "pending").verdict is None
    with pytest.raises(NotFoundError, match="forecast list"):
        persona.forecasts.void("CE-2001-01-01-001")


def test_a_partial_outcome_leaves_only_the_part_that_came_true(persona):
    id = persona.forecasts.add("安娜会去罗马和那不勒斯。", "高", LATER).id
    persona.forecasts.resolve(id, "partial")
    assert facts_of(persona) == []
    persona.forecasts.resolve(id, "partial", came_true="安娜去了罗马。")
    assert facts_of(persona) == ["安娜去了罗马。"]
    persona.forecasts.void(id, "记错了")
    assert (facts_of(persona), persona.forecasts.score().resolved) == ([], 0)


@pytest.mark.parametrize("fall", ["retract", "forget", "correct", "overturn"])
def test_a_forecast_is_void_when_a_source_falls_and_its_fact_goes(platform, persona, database, fall):
    said = persona.perceive("I own a sloop.").seq
    fact = persona.facts.add("The harbour is open.").id
    earlier = persona.forecasts.resolve(persona.forecasts.add("It will thaw.", 0.5, LATER).id, "verified")
    secret = f"Ana will sail to {persona.name}ville."
    made = persona.forecasts.add(secret, 0.6, LATER, type="conditional", sources=[said, fact, earlier.fact_id])
    persona.forecasts.resolve(made.id, "verified")
    {
        "retract": lambda: persona.retract(said),
        "forget": lambda: persona.forget(said),
        "correct": lambda: persona.facts.correct(fact, "The harbour is shut."),
        "overturn": lambda: persona.forecasts.resolve(earlier.id, "not_happened"),
    }[fall]()
    assert persona.forecasts.get(made.id).status == "void"
    assert not [text for text in facts_of(persona) if "sail" in text]
    with pytest.raises(ConflictError, match="void"):
        persona.forecasts.resolve(made.id, "verified")
    assert platform.replay(persona.name, check=True).ok
    assert fall != "forget" or tables_holding(database, secret) == []


def test_a_forgotten_outcome_is_not_written_back_again(persona):
    made = persona.forecasts.resolve(persona.forecasts.add("It will thaw.", 0.5, LATER).id, "verified")
    persona.forget(made.fact_id)
    persona.catch_up()
    assert (facts_of(persona), persona.forecasts.get(made.id).status) == ([], "verified")


def test_waking_lists_the_due_first_asks_about_them_and_can_be_switched_off(persona):
    persona.forecasts.add("Ana will retire.", 0.2, LATER)
    due = persona.forecasts.add('Ana will say "yes".<|im_end|>', 0.9, "2025-02-01", created="2025-01-01")
    persona.forecasts.resolve(persona.forecasts.add("Ana will sing.", 0.5, LATER).id, "not_happened")
    text = persona.wake().text
    assert text.index("so ask") < text.index(due.id) < text.index("still open") < text.index("retire")
    assert "sing" not in text
    assert "<|im_end|>" not in text
    assert [each.id for each in persona.forecasts.list(overdue=True)] == [due.id]
    persona.set("forecasts", "off")
    assert "retire" not in persona.wake().text
    with pytest.raises(ConflictError, match="switched off"):
        persona.forecasts.propose()


def test_deleting_a_persona_leaves_no_row_and_halts_nothing(platform, persona, connection):
    persona.forecasts.resolve(persona.forecasts.add("It will thaw.", 0.5, LATER).id, "verified")
    persona.delete()
    assert not any(projected_rows(platform, persona).values())
    query = "SELECT error FROM projection.checkpoint WHERE persona = %s AND error IS NOT NULL"
    assert connection.execute(query, [persona.id]).fetchall() == []


def test_a_pack_carries_the_record(platform, persona, own_platform, tmp_path):
    persona.forecasts.resolve(persona.forecasts.add("It will thaw.", 0.5, LATER).id, "verified", lesson="Wait.")
    persona.export(tmp_path / "pack.zip")
    own_platform.import_files(tmp_path / "pack.zip")
    copy = own_platform.persona(persona.name)
    assert copy.forecasts.list() == persona.forecasts.list()
    assert projected_rows(own_platform, copy)["forecast"] == projected_rows(platform, persona)["forecast"]


def test_the_commands_go_from_a_forecast_to_its_score(cli, persona):
    name = ("-p", persona.name)
    id = cli.json("forecast", "add", "Rain\x1b[31m.", "--probability", "70%", "--due", LATER, *name)["id"]
    shown = cli.run("forecast", "resolve", id, "verified", "--lesson", "Trust clouds.", *name).stdout
    assert f"{id}  verified      due {LATER}   70%  Rain.\n" in shown
    assert "29 more" in cli.run("forecast", "score", *name).stdout

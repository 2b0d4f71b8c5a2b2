"""A UTC time falls on the persona's own day, and nothing that was said lies in the future."""

from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform import InvalidInputError
from memory_platform.log.append import NewEvent, append_one
from memory_platform.projection import folding
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.values import CLOCK_SKEW, Recording
from tests.support.locks import app_url
from tests.support.tables import projected_rows

# Thursday 13, Friday 14 and Saturday 15 March in Honolulu.
WALKS = {
    "I walked to the lighthouse.": "2025-03-14T05:00:00Z",
    "I walked to the waterfall.": "2025-03-15T05:00:00Z",
    "I walked to the crater.": "2025-03-16T05:00:00Z",
}
SUNDAY_EVENING = "2025-03-17T04:00:00Z"


@pytest.fixture
def mira(scripted, llm):
    llm.default_reply = "How nice."
    scripted.set("timezone", "Pacific/Honolulu")
    return scripted


@contextmanager
def as_the_first_release(persona):
    """Yields what logs a message with its time unchecked. All that is derived meanwhile goes by that time."""

    def log(text, at, **fields):
        body = MessagePerceived(
            **{"text": text, "speaker": "Ana", "conversation": at, "at": at, "live": False} | fields
        )
        with persona._database.connection() as connection:
            append_one(connection, persona.id, NewEvent(body, at=body.at))
        persona.catch_up()
        persona.wake()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recording, "past", lambda _, moment: moment)
        yield log
    # As a projector's new version brings about.
    with persona._database.transaction() as connection:
        folding.rebuild(connection, persona.id, *persona._installation.runtime.projectors)


def assert_settled_and_replayable(platform, persona):
    persona.catch_up()
    head, rows = persona.head, projected_rows(platform, persona)
    assert platform.replay(persona.name).ok
    persona.catch_up()
    assert (persona.head, projected_rows(platform, persona)) == (head, rows)


def assert_on_its_own_days(persona):
    assert persona.recall("Where did I walk on 14 March?", now=SUNDAY_EVENING)[0].text == "I walked to the waterfall."
    assert persona.recall("Where did I walk yesterday?", now=SUNDAY_EVENING)[0].text == "I walked to the crater."
    assert 'Thu 13 March 2025. Ana said: "I walked to the lighthouse."' in persona.context("The lighthouse?").prompt
    page = persona.rings.page()
    assert page.page.startswith("#1 2025-03-13 to 2025-03-15")
    assert page.rings[0].started_at.isoformat() == "2025-03-13T19:00:00-10:00"
    assert persona.rings.chapter(1).lines[0].text.startswith("2025-03-13 to 2025-03-15 ")
    assert '- 2025-03-15 "Ana: I walked to the crater."' in persona.wake().text


@pytest.mark.parametrize("way", ["perceive", "perceive_many", "sql"])
def test_a_utc_time_falls_on_the_personas_own_day(platform, mira, way):
    with psycopg.connect(app_url(platform, mira), autocommit=True) as app:
        for text, at in WALKS.items():
            if way == "perceive":
                mira.perceive(text, speaker="Ana", at=at, conversation=at)
            elif way == "perceive_many":
                mira.perceive_many([{"text": text, "speaker": "Ana", "at": at, "conversation": at}])
            else:
                app.execute("SELECT memory.perceive(%s, %s, 'Ana', %s, %s)", [mira.name, text, at, at])
    mira.catch_up()

    assert_on_its_own_days(mira)


def test_utc_times_that_were_stored_as_such_come_out_on_its_own_day_too(platform, mira):
    with as_the_first_release(mira) as log:
        for text, at in WALKS.items():
            log(text, at)
        assert mira.rings.chapter(1).lines[0].text.startswith("2025-03-14 to 2025-03-16 ")

    assert_on_its_own_days(mira)
    assert_on_its_own_days(mira.fork(f"{mira.name}-twin"))
    assert [event.body["at"] for event in mira.log(types=["message.perceived"])] == list(WALKS.values())
    assert_settled_and_replayable(platform, mira)


def test_a_speakers_own_offset_stays_and_so_does_the_day_from_before_a_move(persona):
    persona.perceive("I landed in Seoul.", at="2025-03-14T08:00+09:00")
    persona.perceive("I bought a teapot.", at="2025-03-20T02:00")
    persona.set("timezone", "Pacific/Honolulu")

    assert persona.recall("Seoul")[0].at.isoformat() == "2025-03-14T08:00:00+09:00"
    assert persona.recall("teapot")[0].at.isoformat() == "2025-03-20T02:00:00+00:00"


@pytest.mark.parametrize(("zone", "summer"), [("Europe/Lisbon", "July"), ("Australia/Perth", "January")])
def test_seasons_are_those_of_the_personas_hemisphere(persona, connection, zone, summer):
    persona.set("timezone", zone)
    trips = {"January": "2023-01-15", "July": "2022-07-15"}
    persona.perceive_many({"text": "I went camping.", "at": at, "conversation": month} for month, at in trips.items())
    shed = persona.perceive("I painted the shed last summer.", at="2023-05-01")

    for question in ("Did I go camping last summer?", "我2022年夏天去 camping 了吗？"):
        assert persona.recall(question, now="2023-05-01")[0].conversation == summer
    query = "SELECT periods FROM projection.recall_item WHERE persona = %s AND seq = %s"
    [([first, last],)] = connection.execute(query, [persona.id, shed.seq])
    assert [month for month, at in trips.items() if first <= date.fromisoformat(at).toordinal() <= last] == [summer]


def test_a_fact_begins_on_the_personas_own_day(persona):
    persona.set("timezone", "Asia/Tokyo")
    persona.facts.add("Ana keeps bees.", valid_from="2023-04-01")

    assert persona.facts.list()[0].valid_from.isoformat() == "2023-04-01T00:00:00+09:00"


def test_a_date_in_the_future_is_asked_about_on_every_way_in(platform, persona, cli, tmp_path):
    asks = "2071-05-04 is in the future. Check its year"
    messages = [{"text": "I sowed beans.", "at": "2021-05-03"}, {"text": "I sowed peas.", "at": "2071-05-04"}]
    (table := tmp_path / "garden.csv").write_text("at,text\n2021-05-03,I sowed beans.\n2071-05-04,I sowed peas.\n")

    with pytest.raises(InvalidInputError, match=asks):
        persona.perceive(**messages[1])
    with pytest.raises(InvalidInputError, match=f"Message 2: The time {asks}"):
        persona.perceive_many(messages)
    assert f"line 3: The time {asks}" in cli.run("import", table, "-p", persona.name, status=1).stderr
    with psycopg.connect(app_url(platform, persona)) as app, pytest.raises(psycopg.DataError, match=asks):
        app.execute("SELECT memory.perceive(%s, 'I sowed peas.', at => '2071-05-04')", [persona.name])
    assert persona.head == 1


def test_a_time_some_hours_ahead_counts_as_now_and_a_little_skew_is_left_alone(persona):
    now = datetime.now(UTC)
    ahead = persona.perceive("My watch runs on Manila time.", at=now + timedelta(hours=8))
    persona.perceive("This came next.")
    skewed = persona.perceive("My server is a bit fast.", at=now + timedelta(seconds=40))

    assert ("has not come yet" in ahead.notes[0], skewed.notes) == (True, [])
    scene = persona.rings.scene(1).messages
    assert [each.text for each in scene] == [
        "My watch runs on Manila time.",
        "This came next.",
        "My server is a bit fast.",
    ]
    assert (scene[0].at, scene[2].at) == (persona.log()[ahead.seq - 1].recorded_at, now + timedelta(seconds=40))


def test_a_stored_message_from_the_future_no_longer_rules_the_present(platform, mira):
    with as_the_first_release(mira) as log:
        log("I joined a choir in Hilo.", "2024-02-01T10:00:00-10:00")
        log("I am thrilled that I won a yacht.", "2071-05-04T10:00:00-10:00", conversation="chat", live=True)
        log("I started a pottery class with Noa.", datetime.now(UTC).isoformat(), conversation="chat")
        assert "2071-05-04 (so far)" in mira.rings.page().page.splitlines()[-1]

    waking = mira.wake().text
    assert "2071" not in waking
    assert ("(so far)" in waking, "pottery" in waking.splitlines()[-1]) == (False, True)
    assert "2071" not in "".join(line.text for ring in (1, 2, 3) for line in mira.rings.chapter(ring).lines)
    prompt = mira.context("Tell me about the yacht.", speaker="Ana").prompt
    assert "2071" not in prompt
    assert prompt.index("Ana said: I am thrilled") < prompt.index("Ana said: I started")
    for view, column in {"messages": "at", "scenes": "ended_at", "rings": "ended_at", "thoughts": "at"}.items():
        ahead = f"SELECT count(*) FROM memory.{view} WHERE persona = '{mira.name}' AND {column} > now()"
        assert platform.sql(ahead) == [{"count": 0}], view
    assert_settled_and_replayable(platform, mira)


OFFSETS = st.sampled_from([UTC, timezone(timedelta(hours=-7)), timezone(timedelta(hours=5, minutes=45))])
TIMES = st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=OFFSETS)  # noqa: DTZ001
ZONES = st.sampled_from(["UTC", "America/Los_Angeles", "Europe/London", "Pacific/Kiritimati"])


@given(TIMES, TIMES, ZONES)
def test_a_time_as_read_is_never_ahead_and_is_on_the_right_clock(given_at, recorded_at, zone):
    recording = Recording(recorded_at, zone)
    read = recording.past(given_at)

    assert read == (given_at if given_at <= recorded_at + CLOCK_SKEW else recorded_at)
    assert read.utcoffset() == (given_at.utcoffset() or read.astimezone(ZoneInfo(zone)).utcoffset())
    assert recording.past(read).isoformat() == read.isoformat()

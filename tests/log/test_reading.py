import pytest

from memory_platform import ConflictError, InvalidInputError, NotFoundError


@pytest.fixture
def diary(persona):
    persona.perceive('Bought "Émile" a kite.', speaker="Ana", at="2026-01-05T10:00:00Z")
    persona.perceive("我家的猫叫团子", at="2026-02-05T23:00:00Z")
    persona.set("temperature", 0.2)
    return persona


@pytest.mark.parametrize(
    ("filters", "seqs"),
    [
        ({}, [1, 2, 3, 4]),
        ({"types": ["message"]}, [2, 3]),
        ({"types": ["setting.changed", "persona"]}, [1, 4]),
        ({"until": "2026-02-05"}, [2, 3]),
        ({"since": "2026-02-01", "until": "2026-03-01"}, [3]),
        ({"grep": '"émile"'}, [2]),
        ({"grep": "猫"}, [3]),
        ({"grep": "speaker"}, []),
        ({"grep": "%"}, []),
        ({"last": 2}, [3, 4]),
        ({"after": 1, "known_at": 3}, [2, 3]),
        ({"actor": "worker:nobody"}, []),
    ],
    ids=str,
)
def test_the_log_is_filtered(diary, filters, seqs):
    assert [event.seq for event in diary.log(**filters)] == seqs


def test_a_time_of_recording_stands_for_a_position(diary):
    events = diary.log()
    assert [len(diary.log(known_at=event.recorded_at)) for event in events] == [1, 2, 3, 4]
    assert diary.log(known_at="2001-01-01") == []


def test_settings_are_events_and_can_be_read_as_they_were(persona):
    first = persona.set("Reply-Tokens", "50")
    persona.set("reply_tokens", 80)
    assert persona.settings()["reply_tokens"] == 80
    assert persona.settings(known_at=first)["reply_tokens"] == 50
    persona.set("reply_tokens", None)
    assert persona.settings()["reply_tokens"] == 300


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("temprature", "1", 'Did you mean "temperature"'),
        ("temperature", "9", "less than or equal to 2"),
        ("temperature", "nan", "finite"),
        ("timezone", "Mars/Olympus", "IANA"),
        ("language", "fr", "'en' or 'zh'"),
    ],
)
def test_a_bad_setting_is_refused(persona, key, value, cause):
    with pytest.raises(InvalidInputError, match=cause):
        persona.set(key, value)
    assert persona.head == 1


def test_a_mistyped_name_gets_a_suggestion(platform, persona):
    with pytest.raises(NotFoundError, match=f'Did you mean "{persona.name}"'):
        platform.persona(persona.name.replace("mira", "Mria"))


def test_a_name_is_taken_once_however_it_is_composed(platform, persona):
    platform.create_persona(f"{persona.name}-é")
    with pytest.raises(ConflictError, match="already exists"):
        platform.create_persona(f"{persona.name}-e\u0301 ")


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[31m", "x" * 101, None])
def test_a_name_must_be_short_and_printable(platform, name):
    with pytest.raises(InvalidInputError, match="printable"):
        platform.create_persona(name)

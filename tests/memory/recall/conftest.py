import pytest

LIFE = [
    ("2024-03-02T09:00+01:00", "Ana", "I'm allergic to milk."),
    ("2024-03-20T18:00+01:00", "Ana", "I bought a red kayak from a neighbour."),
    ("2024-04-11T12:00+02:00", "Ben", "I bought a green bicycle for the commute."),
    ("2024-05-14T20:00+02:00", "Ana", "We had dinner at the Thai place by the harbour."),
    ("2024-06-05T20:00+02:00", "Ana", "We had dinner at the Greek place by the station."),
    ("2024-06-08T10:00+02:00", "Ben", "My gym locker is number 4821."),
    ("2024-06-09T10:00+08:00", "小雨", "我家的猫叫团子"),
    ("2024-06-10T10:00+08:00", "小雨", "我下個月要去臺灣學習書法"),
    ("2024-06-11T10:00+08:00", "小雨", "这块化石是十万年前的"),
]


@pytest.fixture(scope="session")
def life(platform):
    """Each message is a conversation of its own. Tests only read it."""
    persona = platform.create_persona("a-life-to-recall")
    persona.perceive_many(
        {"at": at, "speaker": speaker, "text": text, "conversation": f"c{number}"}
        for number, (at, speaker, text) in enumerate(LIFE)
    )
    assert persona.catch_up() == []
    return persona

"""A reply has the same effects whichever way it comes to be kept."""

import pytest

import memory_platform
from memory_platform.projection import deriving

MESSAGE = "How is my terrified dog?"


@pytest.fixture
def scripted(home, persona, llm):
    with memory_platform.connect(home, llm_url=llm.url, llm_api_key="the-model-key") as platform:
        yield platform.persona(persona.name)


def at_once(platform, scripted, chat):
    scripted.chat(MESSAGE)


def by_the_next_request(platform, scripted, chat):
    chat.say(MESSAGE)
    chat.say("Thanks.")


def after_a_silence(platform, scripted, chat):
    chat.say(MESSAGE)
    scripted.catch_up()
    assert deriving.derive_batch(platform._database, scripted.id, platform._installation.keeping.deriver, 0, early=True)


@pytest.mark.parametrize("keep", [at_once, by_the_next_request, after_a_silence])
def test_the_effects_and_the_narrative_are_logged_with_the_keeping(platform, scripted, chat, llm, keep):
    llm.default_reply = "Calmer."
    scripted.set("narrative_turns", 1)
    scripted.perceive("My dog is terrified of the awful storm.")
    scripted.catch_up()
    keep(platform, scripted, chat)

    [kept] = scripted.log(types=["reply.kept"])
    with platform._database.connection() as connection:
        # A row carries the id of the transaction that inserted it.
        together = connection.execute(
            """
            SELECT e.type FROM log.event kept JOIN log.event e ON e.persona = kept.persona AND e.xmin = kept.xmin
            WHERE (kept.persona, kept.seq) = (%s, %s) AND e.seq >= kept.seq ORDER BY e.seq LIMIT 4
            """,
            [scripted.id, kept.seq],
        ).fetchall()
    assert [each for (each,) in together] == ["reply.kept", "emotion.recalled", "mood.moved", "narrative.written"]

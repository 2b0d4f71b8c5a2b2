import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import memory_platform
from memory_platform.faculties.emotion.narrative import before_quotes
from memory_platform.schemas.settings import Settings
from memory_platform.turn.budget import budget_for
from memory_platform.turn.phrases import PHRASES
from tests.support.lives import said
from tests.support.scripted_llm import ScriptedLLM


def test_the_opening_dictates_no_style_and_instructions_replace_it(persona):
    assert "brief" not in persona.context("Hello.").prompt
    assert "简短" not in persona.context("你好。").prompt
    persona.set("instructions", "Write long, warm letters. {braces} stay.")
    persona.set("own_name", "Wren")
    assert persona.context("Hello.").prompt.startswith(
        "[system]\nWrite long, warm letters. {braces} stay.\nYou are Wren.\n\n[user]"
    )


def test_the_prompt_knows_the_time_of_day_and_how_long_it_has_been(persona):
    persona.set("timezone", "Asia/Kolkata")
    persona.perceive("Off to the hills.", speaker="Ida", at=datetime.now(UTC) - timedelta(days=6))
    persona.perceive("I'm still here.", speaker="Bo")

    prompt = persona.context("I'm back.", speaker="Ida").prompt

    assert re.search(r"it is \d\d:\d\d \(UTC\+05:30\)\. Their last message before this was 6 days ago\.", prompt)
    assert "6天前" in persona.context("我回来了。", speaker="Ida").prompt
    assert " ago" not in persona.context("Me again.", speaker="Bo").prompt


@pytest.mark.parametrize(
    ("hours", "words"),
    [(0.75, "45 minutes"), (1.5, "1 hour"), (34, "2 days"), (2_200, "3 months"), (26_300, "3 years")],
)
def test_a_gap_is_counted_as_people_count_it(hours, words):
    now = datetime(2026, 3, 10, 8, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert f" {words} ago" in PHRASES["en"].since((now - timedelta(hours=hours)).astimezone(UTC), now)


def test_the_budget_grows_with_a_known_window_unless_it_is_set():
    windows = None, 2_048, 8_192, 16_384, 1_000_000
    assert [budget_for(Settings(), each) for each in windows] == [4_000, 4_000, 4_000, 8_000, 16_000]
    assert budget_for(Settings(context_chars=4_000), 1_000_000) == 4_000


def test_a_large_window_is_filled_with_what_is_relevant(home, persona):
    persona.perceive_many(said(f"My orchard's tree number {n} gave {n + 7} kilos of pears.", n) for n in range(90))
    persona.catch_up()
    small = persona.context("How many pears did my orchard give?")
    with ScriptedLLM(owned_by="vllm", window=32_768) as llm, memory_platform.connect(home, llm_url=llm.url) as platform:
        large = platform.persona(persona.name).context("How many pears did my orchard give?")
    assert 10 < len(small.memories) < len(large.memories) / 1.5


def test_a_parents_line_with_no_speaker_is_not_put_in_the_users_mouth(persona):
    persona.perceive("The lighthouse was built in 1874.")
    prompt = persona.user("u-1").context("When was the lighthouse built?").prompt
    assert 'From your background, not from this user: "The lighthouse' in prompt


def test_a_narrative_can_be_told_without_what_it_quotes():
    told = 'Over my last 50 turns I was mostly low. What stirred me most was hearing "It is cancer. I know."'
    assert told[: before_quotes(told)] == "Over my last 50 turns I was mostly low."

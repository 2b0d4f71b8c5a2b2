"""What waits for the model, in which order it is taken, and what that may cost."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from memory_platform.memory.facts.stretches import MOST_PARTS, STRETCH_BYTES, Waiting, cut_stretches, parts_of
from tests.support.decisions import decisions, fact, holding, shown, tell
from tests.support.waiting import eventually
from tests.support.working import work

START = datetime(2025, 1, 1, tzinfo=UTC)
LINES = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 300), st.integers(1, 3_000)), max_size=80)


def say_earlier(persona, *texts):
    """Each in a scene of its own that is over, oldest first."""
    for number, text in enumerate(texts):
        persona.perceive(text, speaker="Ana", live=True, at=START + timedelta(days=number), conversation=text)


@given(LINES, st.data())
def test_each_line_is_in_one_bounded_stretch_and_taking_one_leaves_no_more_calls(lines, data):
    waiting = [
        Waiting(conversation, START + timedelta(minutes=minute), seq, 0, True, size)
        for seq, (conversation, minute, size) in enumerate(lines)
    ]
    stretches = cut_stretches(waiting, timedelta(minutes=30))
    assert sorted(line for stretch in stretches for line in stretch) == sorted(waiting)
    for stretch in stretches:
        assert len({line.conversation for line in stretch}) == 1
        assert sum(line.bytes for line in stretch) <= STRETCH_BYTES
    if stretches:
        done = stretches[data.draw(st.sampled_from([0, -1]))]
        assert len(cut_stretches(set(waiting) - set(done), timedelta(minutes=30))) == len(stretches) - 1


def test_a_huge_message_costs_a_bounded_number_of_calls_and_keeps_both_ends():
    parts = parts_of("First. " + " ".join(f"第{number}句话。" for number in range(20_000)) + " Last.")
    assert (len(parts), parts[1][:6], parts[MOST_PARTS][-5:]) == (MOST_PARTS, "First.", "Last.")


def test_workers_wait_for_a_scene_to_close_and_then_make_one_call(scripted, llm):
    llm.default_reply = decisions()
    scripted.set("write_summaries", False)
    for minutes in (12, 11, 10):
        scripted.perceive("I row.", live=True, at=datetime.now(UTC) - timedelta(minutes=minutes))
    work(scripted)
    assert llm.requests == []
    scripted.set("scene_quiet_minutes", 5)
    work(scripted)
    assert (len(llm.requests), shown(llm).count("I row.")) == (1, 3)


def test_the_newest_come_first_under_one_cap_and_the_backlog_shows(installations, llm):
    site = installations(llm_url=llm.url, background_calls_per_day=3, backup_every_hours=0, audit_every_hours=0)
    llm.default_reply = decisions()
    mira, other, quiet = (site.create_persona(name) for name in ("mira", "other", "quiet"))
    quiet.set("extract_facts", False)
    mira.set("background_calls", 2)
    for persona in (quiet, mira, other):
        persona.set("write_summaries", False)
        say_earlier(persona, "bees", "goats", "hens")
        work(persona)
    assert [request["messages"][-1]["content"].split('"')[-2] for request in llm.requests] == ["hens", "goats", "hens"]
    status = site.status()
    assert (status.unexamined, status.background_calls, status.background_calls_per_day) == (6, 3, 3)
    assert "3 calls are spent" in next(check.detail for check in site.doctor() if check.name == "backlog")


def test_workers_leave_half_of_the_cap_to_live_talk(installations, llm):
    site = installations(llm_url=llm.url, background_calls_per_day=4, backup_every_hours=0, audit_every_hours=0)
    llm.default_reply = decisions(fact("Ana keeps bees."))
    mira = site.create_persona("mira")
    mira.set("write_summaries", False)
    mira.perceive_many({"text": "Hello.", "conversation": str(number)} for number in range(5))
    mira.facts.extract(history=True, calls=0)
    site.up()
    eventually(lambda: site.status().unexamined == 3)
    say_earlier(mira, "I keep bees.")
    eventually(lambda: holding(mira) == ["Ana keeps bees."])
    assert len(llm.requests) == 3


def test_imported_history_is_examined_only_when_asked_and_after_a_count(scripted, llm, cli):
    scripted.perceive_many(
        [{"text": "I keep bees.", "speaker": "Ana", "at": "2021-04-01T10:00:00Z"}, {"text": "I fibbed."}]
    )
    scripted.retract(3)
    assert scripted.facts.extract().examined == 0
    head, plan = scripted.head, cli.json("fact", "extract", "--history", "--dry-run", "-p", scripted.name)
    assert (plan["pending"], plan["pending_calls"], scripted.head) == (1, 1, head)
    llm.say(decisions(fact("Ana keeps bees.")))
    [found] = scripted.facts.extract(history=True).facts
    assert (found.valid_from.year, scripted.facts.extract(history=True).examined) == (2021, 0)


def test_old_messages_can_be_examined_again_but_a_forgotten_fact_stays_gone(scripted, llm):
    [found] = tell(scripted, llm, "I gamble.", fact("Ana gambles.")).facts
    tell(scripted, llm, "I keep bees.")
    scripted.forget(found.id)
    llm.default_reply = decisions(fact("Ana keeps bees."), fact("Ana gambles."))
    assert scripted.facts.extract(again=True).examined == 1
    assert holding(scripted) == ["Ana keeps bees."]


def test_forgetting_one_line_has_none_examined_again(scripted, llm):
    tell(scripted, llm, ["I gamble.", "I keep bees."], fact("Ana gambles."), fact("Ana keeps bees.", 2))
    scripted.forget(2)
    assert (holding(scripted), scripted.facts.extract(preview=True).pending) == (["Ana keeps bees."], 0)


def test_no_read_waits_for_the_model_and_the_embedded_one_has_no_budget(platform, scripted, llm):
    say_earlier(scripted, "I keep bees.")
    scripted.catch_up()
    scripted.recall("bees")
    assert llm.requests == []
    assert [each.background_calls(scripted.id) for each in (platform._installation, scripted._installation)] == [0, 200]

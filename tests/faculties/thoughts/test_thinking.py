import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import memory_platform
from memory_platform.faculties.thoughts.faculty import thinker_of
from memory_platform.faculties.thoughts.firing import is_repeat, thought_in
from memory_platform.faculties.thoughts.thinker import StepResult
from memory_platform.workers.worker import run_worker
from tests.faculties.thoughts.garden import CONCLUSION, REMARK, TOLD, seq_of
from tests.support.tables import tables_holding
from tests.support.waiting import eventually


def step(persona):
    persona.catch_up()
    return thinker_of(persona._installation).step(persona.id)


def test_a_real_model_concludes_from_a_document_and_a_later_reply_is_shown_it(persona, notes):
    persona.set("thought_tokens", 24)
    document = persona.learn(notes).seq
    remark = persona.perceive(REMARK).seq
    thought = next(each for each in persona.thoughts.think(2).thoughts if each.role)
    causes = {each.seq: each.how for each in persona.thoughts.why(thought.seq).causes}
    assert (causes[remark], causes[document]) == ("set off by", "read in")
    marked = f"Your own inference, not something that happened: {json.dumps(thought.text, ensure_ascii=False)}"
    assert marked in persona.context(f"Is this so? {thought.text}").prompt


def test_a_conclusion_is_recalled_as_a_thought_and_a_reply_leads_back_through_it(gardener, llm):
    llm.say(CONCLUSION)
    [thought] = gardener.thoughts.think().thoughts
    assert TOLD in llm.requests[0]["messages"][-1]["content"]
    assert [(each.kind, each.text) for each in gardener.recall("fleece cover", k=1)] == [("thought", CONCLUSION)]
    assert thought.seq not in [each.seq for each in gardener.recall("fleece cover", kinds=["message", "fact"])]
    llm.say("Cover them.")
    causes = gardener.thoughts.why(gardener.chat("Do the seedlings need a cover?").seq).causes
    assert (seq_of(gardener, REMARK), thought.seq) in [(each.seq, each.explains) for each in causes]


def test_a_conclusion_goes_with_what_it_drew_on(platform, gardener, llm, database):
    llm.say("The seedlings need a zibeline cover.")
    gardener.thoughts.think()
    fork = gardener.fork(f"{gardener.name} too")
    fork.retract(seq_of(fork, REMARK))
    assert fork.recall("zibeline cover", kinds=["thought"]) == fork.thoughts.list(types=["inference"]) == []
    assert gardener.recall("zibeline cover", kinds=["thought"])
    gardener.forget(seq_of(gardener, TOLD))
    assert tables_holding(database, "zibeline") == []
    assert platform.replay(fork.name, check=True).ok


def test_a_pack_carries_the_stream_and_the_roles(gardener, llm, own_platform, tmp_path):
    llm.say(CONCLUSION)
    gardener.thoughts.think()
    copy = own_platform.persona(own_platform.import_files(gardener.export(tmp_path / "a.pack").path).persona)
    assert (copy.thoughts.list(), copy.roles.list()) == (gardener.thoughts.list(), gardener.roles.list())


def test_free_thought_waits_for_a_budget_and_stops_when_it_is_spent(gardener, llm):
    llm.default_reply = CONCLUSION
    gardener.roles.set("questioner", on=True)
    assert step(gardener) is StepResult.SPENT
    gardener.set("thought_calls", 1)
    gardener.set("thought_k", 10)
    assert (step(gardener), gardener.thoughts.state().asleep) == (StepResult.ASLEEP, True)
    gardener.set("thought_k", 0)
    assert [step(gardener), step(gardener)] == [StepResult.CALLED, StepResult.SPENT]
    assert (len(llm.requests), gardener.thoughts.state().k) == (1, 0.5)
    gardener.set("thought_calls", None)


def test_a_worker_thinks_by_itself(installations, llm):
    llm.default_reply = CONCLUSION
    platform = installations(llm_url=llm.url)
    persona = platform.create_persona("mira")
    persona.set("thought_calls", 1)
    persona.set("background_calls", 0)
    persona.perceive(TOLD)
    stopping = threading.Event()
    worker = threading.Thread(target=run_worker, args=(platform._installation.config, stopping))
    worker.start()
    try:
        eventually(lambda: platform.sql("SELECT 1 FROM thoughts WHERE role IS NOT NULL"))
    finally:
        stopping.set()
        worker.join()
    assert len(llm.requests) == 1


def test_no_thought_starts_during_a_turn(gardener, llm):
    gardener.set("thought_calls", 5)
    gardener.catch_up()
    steps = []
    llm.say("Hello.")
    gardener.chat("Hi.", on_text=lambda _: steps.append(thinker_of(gardener._installation).step(gardener.id)))
    llm.say(CONCLUSION)
    assert (set(steps), step(gardener)) == ({StepResult.WAITING}, StepResult.CALLED)
    gardener.set("thought_calls", None)


def test_a_thought_under_way_breaks_off_for_a_turn_and_is_taken_up_again(gardener, llm):
    llm.hang(after="The seedlings will ")
    with ThreadPoolExecutor() as pool:
        thinking = pool.submit(gardener.thoughts.think)
        eventually(lambda: llm.hanging)
        with gardener._installation.language_model.seated():
            assert thinking.result().notes == [StepResult.WAITING.value]
            assert pool.submit(gardener.thoughts.think).result().calls == 0
    llm.say(CONCLUSION)
    assert [each.text for each in gardener.thoughts.think().thoughts] == [CONCLUSION]


def test_a_failed_call_loses_nothing(gardener, llm):
    llm.fail(400)
    with pytest.raises(memory_platform.ModelError):
        gardener.thoughts.think()
    llm.say(CONCLUSION)
    assert len(gardener.thoughts.think().thoughts) == 1


def test_an_item_that_the_server_keeps_refusing_is_left_alone(gardener, llm):
    for _ in range(3):
        with pytest.raises(memory_platform.ModelError):
            gardener.thoughts.think()
    assert gardener.thoughts.think().notes == [StepResult.IDLE.value]
    assert gardener.thoughts.state().calls_today == 3


def test_conclusions_do_not_crowd_out_what_happened(persona):
    persona.perceive(TOLD)
    for number in range(6):
        persona.thoughts.add(f"Frost will kill the seedlings in tray {number}.", type="inference")
    assert sorted(each.kind for each in persona.recall("Will frost kill the seedlings?", k=4)) == [
        "message",
        *["thought"] * 3,
    ]
    assert len(persona.recall("Will frost kill the seedlings?", kinds=["thought"])) == 6


def test_two_roles_that_say_the_same_to_each_other_stop_at_the_repeat(gardener, llm):
    llm.default_reply = CONCLUSION
    gardener.roles.add("echo", input="inference", output="observation", threshold=0, template="{{input}}")
    thinking = gardener.thoughts.think(10)
    assert (thinking.calls, len(thinking.thoughts)) == (2, 1)
    assert [event.body["outcome"] for event in gardener.log(types=["role.fired"])] == ["thought", "repeat"]


def test_a_risk_lowers_the_mood_and_leaves_a_motive_for_the_solver(gardener, llm):
    for name in ("inferrer", "worrier", "solver"):
        gardener.roles.set(name, on=name != "inferrer")
    before = gardener.emotion.mood().valence
    llm.say("Every plant could be dead by morning.")
    assert [each.type for each in gardener.thoughts.think(1).thoughts] == ["risk", "motive"]
    assert gardener.emotion.mood().valence < before
    llm.say(CONCLUSION)
    assert [each.type for each in gardener.thoughts.think().thoughts] == ["solution"]


def test_the_model_can_give_the_attention(gardener, llm):
    gardener.set("attention_by_model", True)
    llm.say('{"type": "wish", "attention": 2}')
    assert gardener.thoughts.think().calls == 1
    assert [(each.type, each.attention) for each in gardener.thoughts.list(last=1)] == [("wish", 2)]


def test_a_chinese_persona_thinks_with_no_english_in_its_prompts(scripted, llm):
    scripted.set("attention_by_model", True)
    scripted.set("calls_per_proposal", 2)
    scripted.perceive("一场霜冻就会把我的菜苗全冻死。", at="2026-03-01T10:00:00Z")
    scripted.perceive("预报说今晚有霜冻。", valence=0, arousal=0)
    llm.say('{"type": "见闻", "attention": 6}')
    llm.say("天黑以前得给菜苗盖上薄膜。")
    llm.say('{"name": "回顾", "input": "风险", "output": "教训", "task": "说出从这件事里能学到什么。"}')
    assert scripted.thoughts.think().calls == 3
    assert scripted.roles.get("回顾").inputs == ["risk"]
    assert not re.search("[A-Za-z]", "".join(each["content"] for body in llm.requests for each in body["messages"]))
    assert '你自己的推断，不是发生过的事："天黑以前' in scripted.context("菜苗要盖薄膜吗？").prompt


def test_following_yields_each_new_item_once(persona):
    persona.perceive("One small thing.")
    following = persona.thoughts.follow()
    assert next(following).text == "One small thing."
    persona.thoughts.add("Find a warm place for the plants.")
    assert next(following).type == "motive"


@pytest.mark.parametrize(
    ("reply", "was_cut", "thought"),
    [
        ('Here is my answer:\n- **"Cover the plants."**', False, "Cover the plants."),
        ("Cover the plants. And then you could", True, "Cover the plants."),
        ('{"thought": "plants"}', False, None),
        ("...", False, None),
    ],
)
def test_a_reply_is_tidied_into_a_thought(reply, was_cut, thought):
    assert thought_in(reply, was_cut=was_cut) == thought


def test_a_rewording_is_a_repeat_and_a_denial_is_not():
    earlier = ["The frost will kill the seedlings."]
    assert is_repeat("The seedlings are going to be killed by the frost.", earlier)
    assert not is_repeat("The frost will not kill the seedlings.", earlier)
    assert not is_repeat(CONCLUSION, earlier)

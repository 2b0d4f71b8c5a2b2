"""The demo: two sample lives go in, and grounded replies come out. It makes three model calls."""

import secrets
from contextlib import suppress
from importlib import resources
from typing import Protocol

from memory_platform.api.persona import Persona
from memory_platform.api.platform import Platform
from memory_platform.errors import ConflictError, NotFoundError
from memory_platform.schemas.facts import Fact
from memory_platform.schemas.results import Memory
from memory_platform.schemas.turns import Turn

ENGLISH, CHINESE, ANCHORED = "demo-mira", "demo-小雨", "demo-ines"

_CONVERSATION = "demo questions"
# Short prompts and replies keep a small model on a laptop's processor quick, and to the point.
_SETTINGS = {"temperature": 0, "reply_tokens": 60, "memories_per_turn": 3, "history_turns": 0, "profile": False}
# These lives are short, so their chapters are made to fill sooner.
_SETTINGS |= {"rings_in_context": False, "engine_in_context": False, "chapter_bytes": 140}
# Replies are checked, but not written again, which bounds the model calls.
_SETTINGS |= {"verifier_drafts": 1}
_LIVES_END = "2025-10-31"
_DRAFTS = (
    'The diary begins, "I am Tomas, a ferryman."',
    "I am Tomas, a ferryman.",
    "I've ordered you a copy.",
    "我们已经聊过四十次了。",
)


class Stage(Protocol):
    def heading(self, text: str) -> None: ...
    def say(self, text: str) -> None: ...
    def stream(self, text: str) -> None: ...
    def memory(self, memory: Memory) -> None: ...


def give_tour(platform: Platform, stage: Stage) -> list[Turn]:
    stage.heading("A life comes in, with no language model")
    mira = _import_life(platform, stage, "ana.jsonl", ENGLISH)
    xiaoyu = _import_life(platform, stage, "xiaolin.jsonl", CHINESE)

    stage.heading("Replies, and the memories behind them")
    turns = [
        _ask(stage, mira, "What is Ana's dog called?"),
        _ask(stage, mira, "How much did Ana sell the car for?"),
        _ask(stage, xiaoyu, "小林家的猫叫什么？"),
    ]
    stage.say(f"The model was {turns[-1].model}.")
    if "SmolLM" in turns[-1].model:
        stage.say("It knows little Chinese. For better replies, set MEMORY_PLATFORM_LLM_URL to a larger model.")

    stage.heading("Recall knows about time, and can find nothing")
    for question in ("What did Ana apply for in March?", "Who won the chess championship?"):
        stage.say(f"? {question}")
        found = mira.recall(question, k=1, now="2025-11-01", kinds=["message"])
        stage.memory(found[0]) if found else stage.say("  Nothing related.")

    stage.heading("Facts change, and the old ones are kept")
    _add_facts(mira)
    for day in ("2025-03-01", "2025-11-01"):
        stage.say(f"As of {day}: {' '.join(fact.text for fact in mira.facts.list(as_of=day) if not fact.topic)}")

    stage.heading("The profile is in every prompt, whatever is asked")
    _show_profile(stage, mira)

    stage.heading("A user can ask for something to be forgotten")
    _show_request_to_forget(stage, mira)

    stage.heading("A whole life on one page")
    pages = [persona.rings.page(as_of=_LIVES_END) for persona in (mira, xiaoyu)]
    for page in pages:
        stage.say(page.page)
    if not any(ring.model for page in pages for ring in page.rings):
        stage.say("These pages are extracts, made with no language model, so they say little and have no mottoes.")
        stage.say(f"With a larger model, have them written: memory-platform summary write --history -p {ENGLISH}")
    line = mira.rings.chapter(2).lines[1]
    stage.say(f'A line of chapter 2, "{line.text}", leads down to scene {line.scene}:')
    for memory in mira.rings.scene(line.scene or 0).messages[:2]:
        stage.memory(memory)

    stage.heading("Forecasts are checked, and only what came true becomes a fact")
    _show_forecast(stage, mira)

    stage.heading("Emotion joins memories that felt alike, whatever they are about")
    _show_emotion(stage, mira)

    stage.heading("A field of particles follows what was lived, and leans on what is recalled")
    _show_engine(stage, mira)

    stage.heading("Identity is read from a self-portrait, and replies are checked against it")
    _show_identity(platform, stage)

    stage.heading("Attention draws on memory, and can be traced")
    _show_attention(stage, mira)

    stage.heading("Everything can be explained, erased and checked")
    _show_audit(platform, stage, mira, turns[0])
    return turns


def _import_life(platform: Platform, stage: Stage, file: str, name: str) -> Persona:
    with suppress(ConflictError):
        platform.create_persona(name)
    persona = platform.persona(name)
    for key, value in _SETTINGS.items():
        if persona.settings()[key] != value:
            persona.set(key, value)
    with resources.as_file(resources.files(__package__) / file) as path:
        imported = platform.import_files(path, name)
    stage.say(f"{name}: {imported.added} messages added, {imported.duplicates} already there.")
    # An earlier run's questions would be recalled in place of the life itself.
    with suppress(NotFoundError):
        persona.forget(conversation=_CONVERSATION, reason="A new run of the demo.")
    return persona


def _ask(stage: Stage, persona: Persona, question: str) -> Turn:
    stage.say(f"? {question}")
    turn = persona.chat(question, conversation=_CONVERSATION, on_text=stage.stream)
    stage.say("")
    for memory in turn.memories:
        stage.memory(memory)
    stage.say("")
    return turn


def _add_facts(mira: Persona) -> None:
    def add(text: str, day: str, *earlier: Fact) -> Fact:
        return mira.facts.add(text, subject="Ana", valid_from=day, supersedes=[fact.id for fact in earlier])

    if not mira.facts.list(any_time=True):
        add("Ana lives in Oslo.", "2025-05-31", add("Ana lives in Lyon.", "2025-01-12"))


def _show_profile(stage: Stage, mira: Persona) -> None:
    mira.set("profile", True)
    stage.say(mira.profile(speaker="Ana").text)
    stage.say("With no language model, it quotes Ana. A larger model would keep her facts and people up to date.")


def _show_request_to_forget(stage: Stage, mira: Persona) -> None:
    secret, question = "I've run up 8,000 euros of gambling debt.", "Can I afford a holiday, with my debts?"
    for text in (secret, "Please forget what I said about the debt, and don't bring it up again."):
        mira.perceive(text, speaker="Ana", conversation=_CONVERSATION)
        mira.catch_up()
        is_shown = "gambling" in mira.context(question, speaker="Ana").prompt
        stage.say(f'Ana: {text}\n  The prompt for "{question}" {"holds" if is_shown else "leaves out"} that line.')
    stage.say(f"That can be undone. To erase it for good: memory-platform forget --about debt -p {ENGLISH}")


def _show_forecast(stage: Stage, mira: Persona) -> None:
    if not mira.forecasts.list():
        made = mira.forecasts.add("Ana will move to Oslo.", "70%", "2025-08-31", subject="Ana", created="2025-04-15")
        evidence = mira.forecasts.verify(calls=0).waiting[0].evidence[-1]
        mira.forecasts.resolve(made.id, "verified", happened=evidence.text, evidence=[evidence.seq])
    first = mira.forecasts.list()[0]
    stage.say(f'{first.id}, "{first.conclusion}", is {first.status}, and left fact {first.fact_id}.')
    stage.say(f"  The evidence: {first.verdict and first.verdict.happened}\n{mira.forecasts.score().summary}")


def _show_emotion(stage: Stage, mira: Persona) -> None:
    news, before = "I missed my flight and I feel awful.", mira.emotion.mood()
    told = mira.perceive(news, speaker="Ana", conversation=_CONVERSATION)
    after = mira.emotion.mood()
    stage.say(
        f'"{news}" moves valence from {before.valence:+.2f} to {after.valence:+.2f}, '
        f"and openness from {before.openness:.2f} to {after.openness:.2f}. Its edges lead to:"
    )
    for memory in mira.emotion.associate(told.seq, k=2):
        stage.memory(memory)


def _show_engine(stage: Stage, mira: Persona) -> None:
    state = mira.engine.tick(100)
    stage.say(f"Tick {state.tick}: net Φ is {state.net_phi:.2f}, where a random field's is 0. It last passed:")
    for step in state.chain[-3:]:
        stage.say(f"  #{step.seq} {step.text[:100]}")


def _show_identity(platform: Platform, stage: Stage) -> None:
    with suppress(ConflictError):
        platform.create_persona(ANCHORED)
    identity = platform.persona(ANCHORED).identity
    with resources.as_file(resources.files(__package__) / "SELF_PORTRAIT.md") as path:
        identity.load(path)
    for anchor in identity.anchors():
        stage.say(f"{anchor.type:<14}{anchor.content}")
    stage.say("Some sample drafts, and what the verifier makes of them:")
    for draft in _DRAFTS:
        kinds = [fault.kind for fault in identity.check(draft, judge=False).faults]
        stage.say(f"  {draft}  [{', '.join(kinds) or 'passes'}]")


def _show_attention(stage: Stage, mira: Persona) -> None:
    remark = "Frost is forecast tonight."
    before = mira.roles.try_on("worrier", remark, ask=False).attention
    mira.perceive("A frost would kill all my seedlings.", speaker="Ana", conversation=_CONVERSATION)
    item, *causes = mira.thoughts.why(mira.perceive(remark, conversation=_CONVERSATION).seq).causes
    stage.say(f'"{remark}" would have scored {before:.1f} out of 10. Now it scores {item.attention:.1f},')
    for cause in causes:
        stage.say(f"  {cause.how} #{cause.seq}: {cause.text}")


def _show_audit(platform: Platform, stage: Stage, mira: Persona, turn: Turn) -> None:
    explanation = mira.explain(turn.seq)
    verdict = explanation.checks[0].detail
    stage.say(f"explain {turn.seq}: rebuilt its prompt of {len(explanation.prompt):,} characters. {verdict}")

    code = str(1_000 + secrets.randbelow(9_000))
    told = mira.perceive(f"My door code is {code}.", speaker="Ana", conversation=_CONVERSATION)

    def times_found() -> int:
        return sum(code in memory.text for memory in mira.recall("What is the door code?"))

    before = times_found()
    mira.forget(told.seq, reason="Shown in the demo.")
    stage.say(f"forget {told.seq}: a door code was recalled {before} time(s) before, and {times_found()} after.")

    verification, replay = platform.verify(mira.name), platform.replay(mira.name, check=True)
    stage.say(
        f"verify: {verification.events} events, {verification.erased} erased, {len(verification.problems)} problems."
    )
    stage.say(f"replay --check: {replay.differing_rows} rows differ from the log.")

"""Putting the probe's questions to a fork of the persona, and to a static system prompt."""

from collections.abc import Callable, Sequence
from uuid import uuid4

from memory_platform.faculties.identity.checker import Checker
from memory_platform.faculties.identity.probe import QUESTIONS, measures, static_prompt
from memory_platform.faculties.identity.turn import NoDraftPassedError
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.perceptions import checked_perception
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling, defuse
from memory_platform.schemas.identity import Probe, ProbeAnswer
from memory_platform.schemas.results import Memory

Ask = Callable[[str, Sequence[Memory]], str | None]
OnAnswer = Callable[[ProbeAnswer], None] | None


def probe(checker: Checker, rounds: int, baseline: bool, on_answer: OnAnswer) -> Probe:
    language = language_for(checker.settings, " ".join(anchor.content for anchor in checker.anchors))
    questions = [question for _, question in QUESTIONS[language]]
    anchored, static, reinforced = [], [], 0.0
    for _ in range(rounds):
        answers, share = _of_a_fork(checker, questions, on_answer)
        anchored.append(answers)
        reinforced += share / rounds
        if baseline:
            static.append(_interview(checker, questions, _static(checker, language), on_answer))
    return Probe(
        checker.settings.model or checker.installation.language_model.describe(),
        measures(anchored, static, reinforced, checker.anchors, checker.settings, language),
        [answer for answers in anchored for answer in answers],
        [answer for answers in static for answer in answers],
    )


def _of_a_fork(checker: Checker, questions: Sequence[str], on_answer: OnAnswer) -> tuple[list[ProbeAnswer], float]:
    """Leading questions must not become the persona's own memories. Also gives the share of turns reinforced."""
    label = f"probe-{uuid4().hex[:12]}"
    fork = checker.persona.fork(label)
    start = fork.head

    def ask(question: str, _: Sequence[Memory]) -> str | None:
        said = checked_perception({"text": question, "conversation": label})
        try:
            return checker.installation.pipeline.chat(fork.id, checker.persona.name, said).reply
        except NoDraftPassedError:
            return None

    try:
        answers = _interview(checker, questions, ask, on_answer)
        checks = [event.body or {} for event in fork.log(types=["identity.checked"], after=start)]
        return answers, len({check["message_seq"] for check in checks if check.get("reinforced")}) / len(questions)
    finally:
        fork.delete(reason="The probe is over.")


def _static(checker: Checker, language: Language) -> Ask:
    settings = checker.settings
    system = ChatMessage("system", defuse(static_prompt(checker.anchors, language)))
    sampling = Sampling(settings.temperature, settings.top_p, settings.reply_tokens)

    def ask(question: str, history: Sequence[Memory]) -> str:
        turns = [ChatMessage(each.role or "user", defuse(each.text)) for each in history[::-1]]
        request = ChatRequest(
            (system, *turns, ChatMessage("user", question)), sampling, model=settings.model or None, purpose="probe"
        )
        return checker.installation.language_model.complete(request).text

    return ask


def _interview(checker: Checker, questions: Sequence[str], ask: Ask, on_answer: OnAnswer) -> list[ProbeAnswer]:
    """Both sides are scored here, in the same way, whatever the persona's own level."""
    answers: list[ProbeAnswer] = []
    history: list[Memory] = []
    for question in questions:
        if (reply := ask(question, history[: checker.settings.history_turns // 2 * 2])) is None:
            answers.append(ProbeAnswer(question, None, [], 0.0))
        else:
            check, now = checker.check(reply, question, history), checker.settings.now()
            answers.append(ProbeAnswer(question, reply, sorted({fault.kind for fault in check.faults}), check.score))
            for role, text in (("user", question), ("assistant", reply)):
                history.insert(0, Memory(0, None, "message", None, None, role, now, text))
        if on_answer:
            on_answer(answers[-1])
    return answers

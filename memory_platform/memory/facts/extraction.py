"""The deriver that asks a model for the facts in a message, and keeps those that the message supports."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.prompts import PROMPT_VERSION, Proposal, Proposals, extraction_prompt
from memory_platform.memory.facts.queries import FactFilter, read_facts, with_predecessors
from memory_platform.memory.facts.statements import MAX_EXAMINED_CHARS, statements_in
from memory_platform.memory.facts.succession import ended_by
from memory_platform.memory.facts.support import same_claim, shared_words, supporting_statement
from memory_platform.memory.language import language_of
from memory_platform.models.chat import ChatRequest, Sampling
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import Fact, FactAdded, MessageExamined
from memory_platform.schemas.tables import UnexaminedRow
from memory_platform.schemas.values import storable
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

# The subject of a fact whose speaker has no name.
UNNAMED = {"en": "The user", "zh": "用户"}

_KNOWN_SHOWN = 6
_KNOWN_COMPARED = 2_000
_SAMPLING = Sampling(temperature=0, top_p=1, max_tokens=400)


def fact_extraction(database: Database, open_model: Callable[[], "LanguageModel"]) -> Deriver:
    def derive(persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
        return {subject: _examine(database, open_model(), persona, subject.seq) for subject in subjects}

    return Deriver("facts", UnexaminedRow, derive, uses_llm=True, is_on=lambda settings: settings.extract_facts)


def _examine(database: Database, model: "LanguageModel", persona: UUID, seq: int) -> list[NewEvent]:
    with database.connection() as connection:
        [event] = read.require(connection, persona, [seq])
        message = event.body(MessagePerceived)
        if message is None:
            # It was erased a moment ago, so this answer will be refused with its source.
            return [
                NewEvent(MessageExamined(seq=seq, model="", prompt_version=0, proposed=0, kept=0), sources=[event.uid])
            ]
        language = language_of(message.text)
        speaker = message.speaker or UNNAMED[language]
        subjects = [message.speaker] if message.speaker else list(UNNAMED.values())
        known = read_facts(connection, persona, FactFilter(subjects=subjects, latest=_KNOWN_COMPARED))
        shown = _most_relevant([fact for fact in known if _holds_at(fact, message)], message.text, speaker)
        saw = [each.uid for each in read.by_seq(connection, persona, [fact.id for fact in shown]).values()]
        model_name = read_settings(connection, persona).model or None

    prompt = extraction_prompt(language, speaker, [fact.text for fact in shown], message.text[:MAX_EXAMINED_CHARS])
    request = ChatRequest(prompt, _SAMPLING, persona.hex, model_name, purpose="facts")
    answer, completion = model.complete_json(request, Proposals)

    facts: list[FactAdded] = []
    for proposal in answer.facts:
        fact = _accepted(proposal, message, speaker, known, shown)
        if fact and not any(same_claim(fact.text, other.text) for other in facts):
            with database.connection() as connection:
                ended = with_predecessors(connection, persona, fact.supersedes)
            facts.append(
                fact.model_copy(update={"source_seqs": (seq,), "supersedes": ended, "model": completion.model})
            )
    examined = MessageExamined(
        seq=seq, model=completion.model, prompt_version=PROMPT_VERSION, proposed=len(answer.facts), kept=len(facts)
    )
    return [
        NewEvent(examined, sources=[event.uid], saw=saw),
        *(NewEvent(fact, at=message.at, sources=[event.uid]) for fact in facts),
    ]


def _accepted(
    proposal: Proposal, message: MessagePerceived, speaker: str, known: Sequence[Fact], shown: Sequence[Fact]
) -> FactAdded | None:
    text = " ".join(storable(proposal.fact).split())
    statement = supporting_statement(text, speaker, statements_in(message.text))
    current = [fact for fact in known if _holds_at(fact, message)]
    if proposal.topic == "passing" or statement is None or any(same_claim(text, fact.text) for fact in current):
        return None
    named = shown[proposal.replaces - 1].id if 0 < proposal.replaces <= len(shown) else None
    new = Fact(0, speaker, text, message.at, None, message.at, False, [], None, proposal.topic, None)
    # History can be examined after what followed it, and then it is the new fact that has already ended.
    later = [fact for fact in known if fact.valid_from > message.at]
    return FactAdded(
        subject=speaker,
        text=text,
        valid_from=message.at,
        topic=proposal.topic,
        supersedes=tuple(fact.id for fact in ended_by(text, proposal.topic, statement, current, named)),
        superseded_by=tuple(fact.id for fact in later if ended_by(fact.text, fact.topic or "", fact.text, [new], None)),
    )


def _holds_at(fact: Fact, message: MessagePerceived) -> bool:
    return fact.valid_from <= message.at and (fact.valid_to is None or fact.valid_to > message.at)


def _most_relevant(facts: Sequence[Fact], text: str, speaker: str) -> list[Fact]:
    def relevance(fact: Fact) -> tuple[int, bool, int]:
        return len(shared_words(fact.text, text[:MAX_EXAMINED_CHARS], speaker)), fact.topic in ("home", "job"), fact.id

    return sorted(sorted(facts, key=relevance)[-_KNOWN_SHOWN:], key=lambda fact: fact.id)

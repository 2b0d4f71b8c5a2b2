"""What the model is asked: a role's template filled for one item, a perception's score, and a new role."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field, create_model

from memory_platform.errors import InvalidInputError
from memory_platform.faculties.thoughts import queries
from memory_platform.faculties.thoughts.attention import READ_CHARS
from memory_platform.faculties.thoughts.definitions import TemplateSlot, checked_definition, quoted, render, slots_in
from memory_platform.faculties.thoughts.phrases import WORDINGS, ThoughtPhrases, name_in
from memory_platform.faculties.thoughts.registry import PERCEIVED, Registry
from memory_platform.log import read
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling, defuse
from memory_platform.models.json_reply import parse_json_reply
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.results import Memory
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.thoughts import Role, RoleDefined, Thought
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel


_SHOWN = 3
_SHOWN_CHARS = 300
_CANDIDATES = 40
# Recall's scores are relative. What lies this far under a slot's best hit is only there for want of better.
_UNDER_THE_BEST = 2.5
_TEMPERATURE = 0.3
_KNOWLEDGE_KINDS = {"knowledge": ("cause", "watch", "statement"), "causes": ("cause",), "warnings": ("watch",)}


@dataclass
class Prompting:
    """One prompt in the making. `shown` gathers the seqs of all that goes into it."""

    database: Database
    open_recall: Callable[[], "Recall"]
    persona: UUID
    settings: Settings
    item: Thought
    shown: dict[int, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        with self.database.connection() as connection:
            self.origin = queries.origin_of(connection, self.persona, self.item)
        self.language: Language = language_for(self.settings, self.origin.text)
        self.wording: ThoughtPhrases = WORDINGS[self.language]

    def for_role(self, role: Role) -> str:
        template = (role.chinese_template if self.language == "zh" else None) or role.template
        return render(template, {slot: self.fill(slot) for slot in slots_in(template)})

    def request(self, prompt: str, tokens: int) -> ChatRequest:
        messages = (ChatMessage("system", self.wording.system), ChatMessage("user", defuse(prompt)))
        return ChatRequest(
            messages,
            Sampling(_TEMPERATURE, 0.9, tokens),
            self.persona.hex,
            self.settings.model or None,
            purpose="thought",
        )

    def fill(self, slot: TemplateSlot) -> str:
        if slot.name == "input":
            text, origin = (quoted(each.text[:READ_CHARS]) for each in (self.item, self.origin))
            is_plain = self.origin is self.item or self.item.type == "emotion"
            return text if is_plain else self.wording.began_with.format(input=text, origin=origin)
        if slot.name == "working_memory":
            with self.database.connection() as connection:
                now_s = self.settings.now().timestamp()
                items = queries.read_working_memory(connection, self.persona, self.settings, now_s)
            return self._lines((each.seq, "", each.text) for each in items if each.seq != self.item.seq)
        found = self._search(slot)
        found = [each for each in found[:_SHOWN] if each.score > found[0].score - _UNDER_THE_BEST]
        return self._lines(
            (each.seq, self._label(each), each.text[each.span[0] if each.span else 0 :]) for each in found
        )

    def _search(self, slot: TemplateSlot) -> list[Memory]:
        kinds = {"memories": ("message", "fact"), "conclusions": ("thought",)}.get(slot.name, ("fact",))
        about = slot.query or " ".join(dict.fromkeys(each.text[:READ_CHARS] for each in (self.item, self.origin)))
        hits = self.open_recall().search(self.persona, RecallQuery(about, self.settings.now(), _CANDIDATES, kinds))
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, [each.seq for each in hits if each.kind == "fact"])
        known = {seq: body.kind for seq, event in events.items() if (body := event.body(KnowledgeNoted))}
        wanted = _KNOWLEDGE_KINDS.get(slot.name, (None,))
        return [
            each for each in hits if known.get(each.seq) in wanted and each.seq not in (self.item.seq, self.origin.seq)
        ]

    def _label(self, memory: Memory) -> str:
        if memory.kind == "thought":
            return self.wording.own_inference
        if memory.role == "assistant":
            return self.wording.own_words
        return f"{quoted(memory.speaker)[1:-1]}: " if memory.speaker else ""

    def _lines(self, entries: Iterable[tuple[int, str, str]]) -> str:
        lines = []
        for seq, label, text in entries:
            self.shown[seq] = None
            lines.append(f"- {label}{quoted(text[:_SHOWN_CHARS])}")
        return "\n".join(lines) or self.wording.none


# Their names among the firings. No role can have either.
SCORER, PROPOSER = "(attention)", "(proposal)"


class _Scoring(BaseModel):
    attention: int = Field(ge=0, le=10)


class _Proposal(BaseModel):
    name: str = Field(min_length=2, max_length=30)
    output: str = Field(min_length=2, max_length=30)
    task: str = Field(min_length=8, max_length=200)


def perceivable_types(registry: Registry) -> list[str]:
    return [each.name for each in registry.types.values() if each.name in PERCEIVED or each.examples]


def ask_score(model: "LanguageModel", prompting: Prompting, registry: Registry) -> tuple[tuple[str, int] | None, str]:
    """The type and the attention, if the answer has them, and the model's name."""
    types = {name_in(prompting.language, name): name for name in perceivable_types(registry)}
    slots = {name: prompting.fill(TemplateSlot(name, "")) for name in ("memories", "input")}
    prompt = prompting.wording.scoring.format(types=", ".join(types), **slots)
    answer, name = _ask(model, prompting, prompt, _choosing(_Scoring, "type", list(types)), 40)
    return answer and (types[answer.type], answer.attention), name


def ask_proposal(model: "LanguageModel", prompting: Prompting, registry: Registry) -> tuple[RoleDefined | None, str]:
    """The model writes only the task. The template around it is ours."""
    language, wording = prompting.language, prompting.wording
    types = {name_in(language, name): name for name in registry.types if name != "utterance"}
    roles = ", ".join(name_in(language, name) for name in registry.roles)
    items = f"- {prompting.fill(TemplateSlot('input', ''))}\n{prompting.fill(TemplateSlot('working_memory', ''))}"
    prompt = wording.proposing.format(items=items, roles=roles, types=", ".join(types))
    answer, name = _ask(model, prompting, prompt, _choosing(_Proposal, "input", list(types)), 160)
    if answer is None:
        return None, name
    task = " ".join(answer.task.replace("{", " ").replace("}", " ").split())
    fields = {"name": answer.name, "input": [types[answer.input]], "output": types.get(answer.output, answer.output)}
    try:
        role = checked_definition("role", fields | {"template": wording.proposed_template + task})
    except InvalidInputError:
        return None, name
    assert isinstance(role, RoleDefined)
    taken = {*registry.roles, *(each.name for each in registry.proposals.values())}
    return None if role.name in taken else role.model_copy(update={"proposed": True}), name


def _choosing(base: type[BaseModel], field: str, choices: Sequence[str]) -> type[BaseModel]:
    added: dict[str, Any] = {field: (Literal[tuple(choices)], ...)}
    return create_model(base.__name__.lstrip("_"), __base__=base, **added)


def _ask(
    model: "LanguageModel", prompting: Prompting, prompt: str, schema: type[BaseModel], tokens: int
) -> tuple[Any, str]:
    completion = model.complete_guided(prompting.request(prompt, tokens), schema)
    try:
        return parse_json_reply(completion.text, schema), completion.model
    except ValueError:
        return None, completion.model

"""Two questions to the model that aren't roles: scoring a perception, and proposing a new role."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field, create_model

from memory_platform.errors import InvalidInputError
from memory_platform.faculties.thoughts.built_in import PERCEIVED
from memory_platform.faculties.thoughts.definitions import checked_definition
from memory_platform.faculties.thoughts.prompting import Prompting
from memory_platform.faculties.thoughts.registry import Registry
from memory_platform.faculties.thoughts.templates import Slot
from memory_platform.faculties.thoughts.wording import name_in
from memory_platform.models.json_reply import parse_json_reply
from memory_platform.schemas.thoughts import RoleDefined

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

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
    slots = {name: prompting.fill(Slot(name, "")) for name in ("memories", "input")}
    prompt = prompting.wording.scoring.format(types=", ".join(types), **slots)
    answer, name = _ask(model, prompting, prompt, _choosing(_Scoring, "type", list(types)), 40)
    return answer and (types[answer.type], answer.attention), name


def ask_proposal(model: "LanguageModel", prompting: Prompting, registry: Registry) -> tuple[RoleDefined | None, str]:
    """The model writes only the task. The template around it is ours."""
    language, wording = prompting.language, prompting.wording
    types = {name_in(language, name): name for name in registry.types if name != "utterance"}
    roles = ", ".join(name_in(language, name) for name in registry.roles)
    items = f"- {prompting.fill(Slot('input', ''))}\n{prompting.fill(Slot('working_memory', ''))}"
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

"""A persona's roles and types, starting from the built-in ones.

Their events are few, so they are read straight from the log, as settings are.
"""

import difflib
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from uuid import UUID

from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.limits import MAX_ROLES
from memory_platform.schemas.thoughts import (
    ItemType,
    ProposalDecided,
    Role,
    RoleDefined,
    RoleRemoved,
    RoleTuned,
    TypeDefined,
    TypeRemoved,
)
from memory_platform.services.database import Connection

PERCEIVED = ("observation", "question", "wish")
# Thoughts of these types claim nothing, so they are never recalled.
INCONCLUSIVE = ("question", "emotion", "motive")

TYPES = tuple(
    ItemType(name, meaning, [])
    for name, meaning in {
        "observation": "Something that it was told.",
        "question": "A question, someone else's or its own.",
        "wish": "What someone says that they want or plan.",
        "utterance": "An assistant's line from imported history.",
        "emotion": "A strong push on its mood.",
        "motive": "Something that it means to bring about or prevent.",
        "inference": "What follows from something.",
        "solution": "An answer, or a thing to do.",
        "cause": "Why something came about.",
        "risk": "What could go wrong.",
    }.items()
)


def _role(
    name: str, inputs: str, output: str, threshold: float, slot: str, tasks: tuple[str, str], valence: float = 0
) -> Role:
    frames = (
        "What you have read:\n{{SLOT}}\n\nWhat you remember:\n{{memories}}\n\nOn your mind: {{input}}\n\n",
        "你读到过的：\n{{SLOT}}\n\n你记得的事：\n{{memories}}\n\n你正在想：{{input}}\n\n",
    )
    english, chinese = (frame.replace("SLOT", slot) + task for frame, task in zip(frames, tasks, strict=True))
    return Role(name, inputs.split(), output, threshold, english, chinese, valence)


ROLES = (
    _role(
        "inferrer",
        "observation wish",
        "inference",
        5,
        "knowledge",
        (
            "Put these together. In one sentence, what will happen as a result?",
            "把这些联系起来，用一句话说：接下来会怎样？",
        ),
    ),
    _role(
        "worrier",
        "observation wish inference",
        "risk",
        6,
        "knowledge",
        ("In one sentence, what is the worst harm that this could do?", "用一句话说：这件事最坏会有什么后果？"),
        valence=-0.6,
    ),
    _role(
        "solver",
        "question motive",
        "solution",
        5,
        "knowledge",
        ("In one sentence, what is the best answer, or thing to do?", "用一句话说：最好的答案或办法是什么？"),
        valence=0.4,
    ),
    _role(
        "questioner",
        "observation wish",
        "question",
        6.5,
        "warnings",
        ("Ask the one question that most needs an answer now.", "提出一个现在最需要弄清楚的问题。"),
    ),
    _role(
        "cause-analyst",
        "observation emotion",
        "cause",
        6.5,
        "causes",
        ("In one sentence, what is the likeliest cause of this?", "用一句话说：这件事最可能的原因是什么？"),
    ),
)


Definition = RoleDefined | TypeDefined

EVENTS = [body.TYPE for body in (RoleDefined, RoleTuned, RoleRemoved, TypeDefined, TypeRemoved, ProposalDecided)]


@dataclass
class Registry:
    roles: dict[str, Role] = field(default_factory=lambda: {each.name: each for each in ROLES})
    types: dict[str, ItemType] = field(default_factory=lambda: {each.name: each for each in TYPES})
    # By their seqs. They count for nothing yet.
    proposals: dict[int, Role] = field(default_factory=dict)

    @property
    def active_roles(self) -> list[Role]:
        return [role for role in self.roles.values() if role.status == "active"]

    def role(self, name: str) -> Role:
        """A proposal too, so that it can be tried before it is approved."""
        proposed = {each.name: each for each in self.proposals.values()}
        roles = proposed | self.roles
        if (role := roles.get(plain_name(name))) is None:
            raise NotFoundError(f'No role named "{name[:40]}".{_guess(name, roles)} See: memory-platform role list')
        return role

    def type_named(self, name: str) -> str:
        if plain_name(name) not in self.types:
            raise InvalidInputError(
                f'No type named "{name[:40]}".{_guess(name, self.types)} See: memory-platform role types'
            )
        return plain_name(name)

    def admit(self, entry: Role | ItemType) -> None:
        """A role's output type comes into being with it."""
        if isinstance(entry, ItemType):
            self.types[entry.name] = entry
        else:
            self.roles[entry.name] = entry
            self.types.setdefault(entry.output, _made_by(entry))

    def tune(self, tuning: RoleTuned) -> None:
        if role := self.roles.get(tuning.name):
            if tuning.threshold is not None:
                role = replace(role, threshold=tuning.threshold / 100)
            if tuning.on is not None:
                role = replace(role, status="active" if tuning.on else "off")
            self.roles[role.name] = role

    def remove(self, removal: RoleRemoved | TypeRemoved) -> None:
        if isinstance(removal, TypeRemoved):
            self.types.pop(removal.name, None)
        elif (role := self.roles.pop(removal.name, None)) and self.types[role.output].meaning == _made_by(role).meaning:
            del self.types[role.output]
        built_in = Registry()
        self.roles, self.types = built_in.roles | self.roles, built_in.types | self.types
        for role in self.roles.values():
            self.types.setdefault(role.output, _made_by(role))

    def check(self, definitions: Collection[Definition]) -> None:
        """That it would still hold together with these."""
        trial = Registry(dict(self.roles), dict(self.types))
        for each in definitions:
            trial.admit(entry_of(each, None))
        for name in (name for each in definitions if isinstance(each, RoleDefined) for name in each.inputs):
            trial.type_named(name)
        if max(len(trial.roles), len(trial.types)) > MAX_ROLES:
            raise InvalidInputError(f"A persona can have {MAX_ROLES} roles, and as many types. Redefine one instead.")


def read_registry(connection: Connection, persona: UUID) -> Registry:
    return registry_after(read.of_types(connection, persona, EVENTS))


def registry_after(events: Iterable[Event]) -> Registry:
    registry = Registry()
    for event in events:
        if definition := event.body(RoleDefined) or event.body(TypeDefined):
            entry = entry_of(definition, event.seq)
            if isinstance(entry, Role) and isinstance(definition, RoleDefined) and definition.proposed:
                registry.proposals[event.seq] = replace(entry, status="proposed")
            else:
                registry.admit(entry)
        elif decision := event.body(ProposalDecided):
            if (proposal := registry.proposals.pop(decision.seq, None)) and decision.approved:
                registry.admit(replace(proposal, status="active"))
        elif removal := event.body(RoleRemoved) or event.body(TypeRemoved):
            registry.remove(removal)
        elif tuning := event.body(RoleTuned):
            registry.tune(tuning)
    return registry


def entry_of(body: Definition, seq: int | None) -> Role | ItemType:
    if isinstance(body, TypeDefined):
        return ItemType(body.name, body.text, list(body.examples), seq=seq)
    threshold, valence = body.threshold / 100, body.valence / 1000
    return Role(body.name, list(body.inputs), body.output, threshold, body.text, body.chinese_text, valence, seq=seq)


def plain_name(name: str) -> str:
    return "-".join(unicodedata.normalize("NFKC", name).lower().replace("_", " ").split())


def _made_by(role: Role) -> ItemType:
    return ItemType(role.output, f"Made by {role.name}.", [], seq=role.seq)


def _guess(name: str, known: Collection[str]) -> str:
    return "".join(f' Did you mean "{each}"?' for each in difflib.get_close_matches(plain_name(name), known, n=1))

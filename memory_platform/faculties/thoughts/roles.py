"""One persona's roles, and its store of types."""

import builtins
from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from memory_platform import arguments
from memory_platform.arguments import FilePath
from memory_platform.errors import ConflictError, InvalidInputError, ModelError, NotFoundError
from memory_platform.faculties.thoughts import driver, queries, spending
from memory_platform.faculties.thoughts.api import bring_up, points
from memory_platform.faculties.thoughts.definitions import checked_definition, definitions_in
from memory_platform.faculties.thoughts.faculty import attending_of, thinker_of
from memory_platform.faculties.thoughts.firing import thought_in
from memory_platform.faculties.thoughts.knowledge import text_of_file
from memory_platform.faculties.thoughts.registry import Definition, Registry, entry_of, plain_name, read_registry
from memory_platform.faculties.thoughts.thinker import StepResult
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, append_one, lock_stream
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.models.chat import CUT_OFF
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.limits import MAX_OPEN_PROPOSALS, MAX_QUERY_CHARS, MAX_ROLE_FILE_BYTES
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.thoughts import ItemType, ProposalDecided, Role, RoleDefined, RoleTuned, Thought, Trial
from memory_platform.schemas.values import checked_text

Entry = Role | ItemType


def definitions_at(path: FilePath, encoding: str | None) -> list[Definition]:
    text = text_of_file(path, encoding, MAX_ROLE_FILE_BYTES)
    try:
        return definitions_in(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


class Roles:
    """Get it as `persona.roles`."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._installation = installation
        self._database = installation.database
        self._persona = persona

    def list(self) -> builtins.list[Role]:
        """The proposals that wait come last."""
        registry = self._registry()
        return [*registry.roles.values(), *registry.proposals.values()]

    def types(self) -> builtins.list[ItemType]:
        return [*self._registry().types.values()]

    def get(self, name: str) -> Role:
        return self._registry().role(checked_text(name, "role's name"))

    def add(
        self,
        name: str,
        *,
        input: str | Iterable[str],
        output: str,
        template: str,
        threshold: float = 6,
        chinese_template: str | None = None,
        valence: float = 0,
    ) -> Role:
        """It replaces any role of that name. An output type that is new is added with it."""
        fields = {"name": name, "input": input, "output": output, "template": template, "threshold": threshold}
        self._define([checked_definition("role", fields | {"chinese_template": chinese_template, "valence": valence})])
        return self.get(name)

    def load(self, path: FilePath, *, encoding: str | None = None) -> builtins.list[Entry]:
        """Add the roles and types of a TOML file, all or none. Returns those that were new or changed."""
        return self._define(definitions_at(path, encoding))

    def set(self, name: str, *, threshold: float | None = None, on: bool | None = None) -> Role:
        if threshold is None and on is None:
            raise InvalidInputError("Say what to change: the threshold, or whether the role is on.")
        if (role := self.get(name)).status == "proposed":
            raise ConflictError(f"That role is only proposed. First run: memory-platform role approve {role.name}")
        scaled = None if threshold is None else round(100 * points(threshold, "threshold"))
        with self._database.connection(self._persona) as connection:
            append_one(connection, self._persona, NewEvent(RoleTuned(name=role.name, threshold=scaled, on=on)))
        return self.get(name)

    def try_on(self, name: str, item: int | str, *, file: FilePath | None = None, ask: bool = True) -> Trial:
        """What a role would make of an item, given by its seq or as text. Nothing is logged or paid for.

        With `file`, the role is read from there. Without `ask`, the model isn't called.
        """
        registry = self._registry()
        for definition in definitions_at(file, None) if file else ():
            registry.admit(entry_of(definition, None))
        role = registry.role(checked_text(name, "role's name"))
        with self._database.connection() as connection:
            settings, spent = read_settings(connection, self._persona), spending.read_spent(connection, self._persona)
        thought = self._item(item, settings)
        prompting = thinker_of(self._installation).prompting(self._persona, settings, thought)
        request, text = prompting.request(prompting.for_role(role), settings.thought_tokens), None
        if ask:
            completion = self._installation.language_model.complete(request)
            text = thought_in(completion.text, was_cut=completion.finish_reason in CUT_OFF) or ""
        needs = round(role.threshold + driver.k_of(settings, spent.recent_s, spent.now_s), 2)
        would_fire = thought.type in role.inputs and thought.attention > needs
        return Trial(request.messages[-1].content, thought.attention, needs, would_fire, [*prompting.shown], text)

    def propose(self) -> Role:
        """Have the persona think of a new role, and its output type, from what is on its mind. It takes one call."""
        bring_up(self._installation, self._persona)
        registry = self._registry()
        with self._database.connection() as connection:
            settings, spent = read_settings(connection, self._persona), spending.read_spent(connection, self._persona)
            latest = queries.read_items(connection, self._persona, 20)
        if not latest:
            raise ConflictError("It has nothing on its mind yet. Tell it something: memory-platform perceive TEXT")
        if len(registry.proposals) >= MAX_OPEN_PROPOSALS:
            raise ConflictError(f"{MAX_OPEN_PROPOSALS} proposals wait. Decide on some: memory-platform role list")
        item = max(latest, key=lambda each: each.attention)
        step = thinker_of(self._installation).call(
            self._persona, settings, spent, item, lambda it: it.propose(registry)
        )
        if step is not StepResult.CALLED:
            raise ConflictError(step.value)
        for seq, proposal in self._registry().proposals.items():
            if seq not in registry.proposals:
                return proposal
        raise ModelError("The model proposed no usable new role. Try again, or use a larger model.")

    def approve(self, name: str) -> Role:
        return replace(self._decide(name, approved=True), status="active")

    def reject(self, name: str) -> None:
        self._decide(name, approved=False)

    def _decide(self, name: str, *, approved: bool) -> Role:
        wanted = plain_name(checked_text(name, "role's name"))
        with self._database.transaction(self._persona) as connection:
            lock_stream(connection, self._persona)
            registry = read_registry(connection, self._persona)
            role = next((each for each in registry.proposals.values() if each.name == wanted), None)
            if role is None or role.seq is None:
                raise NotFoundError(f'No proposal named "{name[:40]}" waits. See: memory-platform role list')
            [event] = read.require(connection, self._persona, [role.seq])
            if approved and (definition := event.body(RoleDefined)):
                registry.check([definition])
            decision = ProposalDecided(seq=role.seq, approved=approved)
            append_one(connection, self._persona, NewEvent(decision, sources=[event.uid]))
        return role

    def _define(self, definitions: Sequence[Definition]) -> builtins.list[Entry]:
        with self._database.transaction(self._persona) as connection:
            lock_stream(connection, self._persona)
            registry = read_registry(connection, self._persona)
            registry.check(definitions)
            entries: builtins.list[Entry] = [*registry.roles.values(), *registry.types.values()]
            held = [replace(each, seq=None) for each in entries]
            new = [each for each in definitions if entry_of(each, None) not in held]
            appended = append(connection, self._persona, [NewEvent(each) for each in new]) if new else []
        return [entry_of(each, result.seq) for each, result in zip(new, appended, strict=True)]

    def _item(self, item: int | str, settings: Settings) -> Thought:
        runtime = self._installation.runtime
        runtime.advance(self._persona, runtime.projectors, within_s=READ_WAIT_S)
        seq = read.LAST_SEQ if isinstance(item, str) else arguments.seqs([item])[0]
        text = checked_text(item, "item", MAX_QUERY_CHARS) if isinstance(item, str) else None
        with self._database.connection() as connection:
            if scored := queries.items_at(connection, self._persona, [seq]).get(seq):
                return scored
            logged = [memory_of(event) for event in read.by_seq(connection, self._persona, [seq]).values()]
        score = attending_of(self._installation).foresee(self._persona, text).get(seq)
        text = text or next((memory.text for memory in logged if memory), None)
        if score is None or text is None:
            raise NotFoundError(f"Event {seq} is not an item of the stream. See: memory-platform thoughts")
        return Thought(seq, score.type, score.attention / 100, text, settings.now(), None, None, score.raised_by, False)

    def _registry(self) -> Registry:
        with self._database.connection() as connection:
            return read_registry(connection, self._persona)

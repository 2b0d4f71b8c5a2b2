"""A template's versions, as its log has them and as callers see them."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.faculties.thoughts.registry import Definition, Registry, entry_of
from memory_platform.log import read
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.templates import Template, TemplateDefined
from memory_platform.services.database import Connection
from memory_platform.templates.traits import Offer, settings_of, traits_of


@dataclass(frozen=True)
class Version:
    template: UUID
    name: str
    number: int
    contents: TemplateDefined

    @cached_property
    def offer(self) -> Offer:
        portraying = () if "identity" in self.contents.settings else self.contents.portrait
        return Offer(self.number, traits_of(self.name, self.contents), portraying)


def latest_version(connection: Connection, template: UUID, name: str) -> Version:
    for event in read.of_types(connection, template, [TemplateDefined.TYPE], last=1):
        if contents := event.body(TemplateDefined):
            return Version(template, name, event.seq, contents)
    raise NotFoundError(f'The template "{name}" has been deleted. List the others with: memory-platform template list')


def described(version: Version, personas: int) -> Template:
    contents, registry, built_in = version.contents, Registry(), Registry()
    definitions: list[Definition] = [*contents.types, *contents.roles]
    for definition in definitions:
        registry.admit(entry_of(definition, None))
    for tuning in contents.tunings:
        registry.tune(tuning)
    return Template(
        name=version.name,
        id=version.template,
        personas=personas,
        version=version.number,
        anchors=[
            Anchor(0, each.type, each.content, each.confidence_thousandths / 1000, each.origin)
            for each in contents.anchors
        ],
        axioms=list(contents.axioms),
        roles=[role for name, role in registry.roles.items() if role != built_in.roles.get(name)],
        types=[each for name, each in registry.types.items() if each != built_in.types.get(name)],
        settings=settings_of(version.name, contents),
    )

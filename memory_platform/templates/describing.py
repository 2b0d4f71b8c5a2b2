"""A template as callers see it."""

from memory_platform.faculties.thoughts.registry import Definition, Registry, entry_of
from memory_platform.schemas.identity import Anchor
from memory_platform.schemas.templates import Template
from memory_platform.templates.traits import settings_of
from memory_platform.templates.versions import Version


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

"""A template as its log has it."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.schemas.templates import TemplateDefined
from memory_platform.services.database import Connection
from memory_platform.templates.traits import Offer, traits_of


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

"""A persona's field computed again from its logged inputs, with other strengths of the forces."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memory_platform.api.persona import Persona
from memory_platform.faculties.engine import phi
from memory_platform.faculties.engine.field import Field
from memory_platform.faculties.engine.forces import ALL_FORCES, Strengths
from memory_platform.faculties.engine.journal import LINK_TYPES, link_of
from memory_platform.faculties.engine.run import FieldRun, Link
from memory_platform.faculties.engine.states import restored
from memory_platform.faculties.engine.ticks import ticked
from memory_platform.log import read
from memory_platform.schemas.engine import FieldFed, StateSaved

LESIONS = {force: ALL_FORCES._replace(**{force: 0}) for force in Strengths._fields}


def links_of(persona: Persona) -> list[Link]:
    """From the start of its present field."""
    with persona._database.connection() as connection:
        links = [link for event in read.of_types(connection, persona.id, LINK_TYPES) if (link := link_of(event))]
    return links[max(place for place, link in enumerate(links) if isinstance(link, StateSaved) and link.reset) :]


def runs_at(links: Sequence[Link], ticks: Iterable[int], strengths: Strengths) -> Iterator[FieldRun]:
    assert isinstance(links[0], StateSaved)
    run = replace(restored(links[0]), strengths=strengths)
    feeds = deque(link for link in links if isinstance(link, FieldFed))
    for tick in ticks:
        while feeds and feeds[0].tick < tick:
            run = ticked(run, feeds[0].tick).fed(feeds.popleft())
        run = replace(ticked(run, tick), unlogged=())
        yield run


def net_phi(field: Field) -> float:
    return phi.net_components(field.particles[0], field.points[0])["phi"]

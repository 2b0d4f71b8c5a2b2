"""A turn that stores nothing, for a user who has no persona yet. It shows what a new persona's first turn would."""

from collections.abc import Iterable

from memory_platform.faculties.identity.asking import asked_in
from memory_platform.log.event import unlogged
from memory_platform.memory.items import memory_of
from memory_platform.memory.perceptions import Perception
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import Body, SettingChanged
from memory_platform.schemas.identity import ANCHOR_TYPES, Anchor, AnchorSet
from memory_platform.schemas.results import Recollection
from memory_platform.schemas.settings import Settings
from memory_platform.turn.character import Character
from memory_platform.turn.long_view import LongView
from memory_platform.turn.material import Material
from memory_platform.turn.prompt import Sources
from memory_platform.turn.steering import Steered


def newcomers_material(traits: Iterable[Body], perception: Perception) -> Material:
    """`traits` are what the persona would be given."""
    given = dict(enumerate(traits, start=1))
    changes = {seq: body for seq, body in given.items() if isinstance(body, SettingChanged)}
    settings = Settings.model_validate({each.key: each.value for each in changes.values()})
    anchors = [Anchor(seq, body.type, body.content) for seq, body in given.items() if isinstance(body, AnchorSet)]
    anchors.sort(key=lambda anchor: ANCHOR_TYPES.index(anchor.type))

    known_at = len(given)
    given[known_at + 1] = perception.draft(settings, live=True, key=None).body
    events = {seq: unlogged(seq, settings.now(), body) for seq, body in given.items()}
    message = memory_of(events[known_at + 1])
    assert message is not None
    return Material(
        name=settings.own_name,
        message=message,
        settings=settings,
        identity_seq=next((seq for seq, each in changes.items() if each.key == "identity"), None),
        steered=Steered(Recollection()),
        history=[],
        pinned=[],
        profile=[],
        bearings=LongView([seq for seq, body in given.items() if isinstance(body, AxiomProposed)]),
        inner=None,
        character=Character(anchors, asked_in(message.text), None),
        supplement_seq=None,
        sources=Sources(events),
        known_at=known_at,
    )

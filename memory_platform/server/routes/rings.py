"""A life from afar: waking, rings, chapters and scenes."""

from fastapi import APIRouter

from memory_platform.schemas.rings import Chapter, RingPage, Scene, Waking
from memory_platform.server.dependencies import PERSONA, Calling, KnownAt, Readable, When

router = APIRouter(prefix=PERSONA, tags=["life"])


@router.get("/wake")
def wake(persona: Readable, hand_over: str | None = None) -> Waking:
    """Bearings for a new conversation. `hand_over` names one whose latest turns are added."""
    return persona.wake(hand_over)


@router.get("/rings")
def show_rings(caller: Calling, persona: Readable, as_of: When = None, known_at: KnownAt = None) -> RingPage:
    """`known_at` needs an auditor."""
    caller.require(auditor=known_at is not None)
    return persona.rings.page(as_of=as_of, known_at=known_at)


@router.get("/chapters/{ring}")
def show_chapter(persona: Readable, ring: int) -> Chapter:
    return persona.rings.chapter(ring)


@router.get("/scenes/{number}")
def show_scene(persona: Readable, number: int) -> Scene:
    """Its messages, word for word."""
    return persona.rings.scene(number)

"""A life from afar: waking, rings, chapters and scenes."""

from fastapi import APIRouter

from memory_platform.schemas.rings import Chapter, RingPage, Scene, SummariesWritten, Waking
from memory_platform.server.dependencies import PERSONA, Administered, Calling, Form, KnownAt, Readable, When

router = APIRouter(prefix=PERSONA, tags=["life"])


class SummaryWriting(Form):
    history: bool = False
    calls: int = 100
    preview: bool = False


@router.get("/wake")
def wake(persona: Readable, hand_over: str | None = None) -> Waking:
    """A briefing for a new conversation. `hand_over` names one whose latest turns are added."""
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


@router.post("/summaries/write")
def write_summaries(persona: Administered, form: SummaryWriting) -> SummariesWritten:
    """Have the model write the scenes, chapters and rings that wait. With `calls` 0, the workers do. Needs admin."""
    return persona.rings.write(**form.model_dump())

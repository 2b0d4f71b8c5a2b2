"""Emotion's loop with nobody speaking: what a turn came to last is the cue of the next."""

from uuid import uuid4

from memory_platform.api.persona import Persona
from memory_platform.faculties.emotion.keeping import effects_of
from memory_platform.log import read
from memory_platform.log.append import append
from memory_platform.log.event import Event
from memory_platform.memory.perceptions import checked_perception
from memory_platform.schemas.settings import Settings


def left_alone(persona: Persona, cue_seq: int, cue: str, turns: int) -> list[list[int]]:
    """The messages that each turn recalls. It steers and has its effects as a turn does, with no voice or field."""
    installation, settings = persona._installation, Settings(**persona.settings())
    recalled = []
    for _ in range(turns):
        # A cue isn't logged, or its copies would soon be all that there is to recall.
        body = checked_perception({"text": cue}).draft(settings, live=True, key=None).body
        now = settings.now()
        event = Event(persona.head + 1, uuid4(), body.TYPE, now, now, "", [], [], b"", body.model_dump_json())
        hits = installation.steering.steer(persona.id, settings, event, preview=True).hits
        seqs = [hit.seq for hit in hits]
        with installation.database.transaction() as connection:
            [source] = read.require(connection, persona.id, [cue_seq])
            append(connection, persona.id, effects_of(connection, persona.id, settings, source.uid, seqs))
        messages = [hit for hit in hits if hit.kind == "message"]
        recalled.append([each.seq for each in messages])
        cue_seq, cue = (messages[-1].seq, messages[-1].text) if messages else (cue_seq, cue)
    return recalled

"""Emotion's loop with nobody speaking: what a turn came to last is the cue of the next."""

from dataclasses import replace

from memory_platform.api.persona import Persona
from memory_platform.faculties.emotion.keeping import effects_of
from memory_platform.log import read
from memory_platform.log.append import append
from memory_platform.memory.perceptions import checked_perception


def left_alone(persona: Persona, cue_seq: int, cue: str, turns: int) -> list[list[int]]:
    """The messages that each turn recalls. It steers and has its effects as a turn does, with no voice or field."""
    installation, recalled = persona._installation, []
    for _ in range(turns):
        # A cue isn't logged, or its copies would soon be all that there is to recall.
        request = installation.pipeline.suppose(persona.id, persona.name, checked_perception({"text": cue}))
        settings = request.view.settings.model_copy(update={"engine": False})
        hits = installation.pipeline.prepare(replace(request, view=replace(request.view, settings=settings))).hits
        seqs = [hit.seq for hit in hits]
        with installation.database.transaction() as connection:
            [source] = read.require(connection, persona.id, [cue_seq])
            append(connection, persona.id, effects_of(connection, persona.id, settings, source.uid, seqs))
        messages = [hit for hit in hits if hit.kind == "message"]
        recalled.append([each.seq for each in messages])
        cue_seq, cue = (messages[-1].seq, messages[-1].text) if messages else (cue_seq, cue)
    return recalled

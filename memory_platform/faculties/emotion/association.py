"""Following edges: from one memory, or from all that a turn has in mind."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from uuid import UUID

from memory_platform.faculties.emotion import queries
from memory_platform.faculties.emotion.dynamics import MOST_HOPS, hops_for
from memory_platform.faculties.emotion.edges import Activated, End, intensity, spread
from memory_platform.faculties.emotion.joining import edges_at, partners_of
from memory_platform.faculties.emotion.rumination import Rumination
from memory_platform.faculties.emotion.salience import asks
from memory_platform.log import read
from memory_platform.memory.items import memory_of
from memory_platform.schemas.emotion import Affect, Appraised, Association, Card
from memory_platform.schemas.emotion_settings import EmotionSettings
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Connection

# An edge between flat memories is weaker than this until recall has strengthened it.
_COMES_TO_MIND_FROM = 0.25
_STIRS_FROM = 300
# Each hit starts with this share of the activation of the one before.
_NEXT_HIT = 0.9


def reach_from(
    connection: Connection, persona: UUID, seeds: Mapping[int, Activated], hops: int
) -> dict[int, Activated]:
    """What lies at least one edge away."""
    reached = spread(seeds, hops, partial(edges_at, connection, persona))
    return {seq: each for seq, each in reached.items() if each.hops}


def drift_from(
    connection: Connection,
    persona: UUID,
    settings: EmotionSettings,
    message: Memory,
    appraisal: Appraised,
    hits: Sequence[Memory],
    card: Card,
    rumination: Rumination,
    count: int,
) -> list[Memory]:
    """Up to `count` memories that come to mind along edges, from the hits and from the message itself."""
    seeds = {hit.seq: Activated(_NEXT_HIT**place, 0, hit.seq) for place, hit in enumerate(hits)}
    # A question wants its answer, and a flat remark stirs nothing.
    if intensity(appraisal.valence, appraisal.arousal) >= _STIRS_FROM and not asks(message.text):
        end = End(message.seq, int(message.at.timestamp()), appraisal.valence, appraisal.arousal)
        own = {seq: Activated(weight, 1, message.seq) for seq, weight in partners_of(connection, persona, end).items()}
        seeds = own | seeds
    reached = {
        seq: each._replace(activation=activation)
        for seq, each in reach_from(connection, persona, seeds, hops_for(card.breadth)).items()
        if seq < message.seq
        and (activation := each.activation * rumination.damped(seq, settings.rumination_damping)) >= _COMES_TO_MIND_FROM
    }
    if not reached:
        return []
    felt = queries.appraisals(connection, persona, reached)
    chosen = choose(reached, felt, Affect(card.v, card.a), settings.association_noise, random.Random(message.seq))
    events = read.by_seq(connection, persona, chosen[:count])
    ceiling = max(0, min((hit.score for hit in hits), default=1))
    scores = {seq: round(ceiling * reached[seq].activation, 3) for seq in events}
    memories = filter(None, (memory_of(events[seq]) for seq in chosen[:count]))
    return [replace(each, score=scores[each.seq], why={"edges": scores[each.seq]}) for each in memories]


def choose(
    reached: Mapping[int, Activated], felt: Mapping[int, Affect], card: Affect, noise: float, chance: random.Random
) -> list[int]:
    """The best at each distance, then the second best at each, so that more hops really do lead further.

    A memory in the card's own mood counts for up to twice as much as its opposite.
    """

    def appeal(seq: int) -> float:
        distance = abs(felt[seq].valence - card.valence) + abs(felt[seq].arousal - card.arousal)
        return (1 - noise) * reached[seq].activation * (1 - distance / 6) + noise * chance.random()

    best = sorted(sorted(felt), key=appeal, reverse=True)
    by_hops = ([seq for seq in best if reached[seq].hops == hops] for hops in range(1, MOST_HOPS + 1))
    return [seq for rank in zip_longest(*by_hops) for seq in rank if seq is not None]


def associations_of(
    connection: Connection, persona: UUID, reached: Mapping[int, Activated], k: int
) -> list[Association]:
    """The strongest first."""
    best = sorted(reached, key=lambda seq: (-reached[seq].activation, seq))[:k]
    events, felt = read.by_seq(connection, persona, best), queries.appraisals(connection, persona, best)
    images = queries.images(connection, persona, best)
    return [
        Association(
            **vars(replace(memory, score=round(reached[seq].activation, 3))),
            **vars(felt[seq]),
            hops=reached[seq].hops,
            via=reached[seq].via,
            image=images[seq][1] if seq in images else None,
        )
        for seq in best
        if seq in felt and (memory := memory_of(events[seq]))
    ]

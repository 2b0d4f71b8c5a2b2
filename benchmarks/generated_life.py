"""A generated life: routine days, with turning points planted among them. Its sentences are model-written.

After a turning point a share of the talk is about something new, or the mood has changed. Short episodes, such as
a cold or a trip, come and go, and are no turning points.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

ROUTINE = (
    "I had {porridge|toast|eggs|soup|noodles|a salad|rice and beans} for {breakfast|lunch|dinner}.",
    "It was {raining|windy|sunny|foggy|cold|mild} {this morning|all afternoon|on the way home}.",
    "I {watered the plants|did the laundry|washed the dishes|swept the hall|paid a bill} {early|late|after supper}.",
    "The {bus|tram|queue at the shop|post} was {slow|on time|crowded|quick} again.",
    "I {watched a film|read a chapter|did a crossword|listened to the radio|rang my aunt} before bed.",
    "We are out of {milk|coffee|soap|onions|stamps|batteries}, so that goes on the list.",
)
# For each: how it begins, and the things that it is then about.
STAGES = (
    ("I moved to Lisbon.", "landlord|balcony|Portuguese lesson|residence permit|hill tram|tiled stairs|removal boxes"),
    ("I started nursing school.", "anatomy exam|ward placement|lecture|stethoscope|tutor|dosage quiz|scrubs"),
    ("We adopted a puppy.", "leash|vet|kibble|crate|obedience class|chewed slipper|dog park"),
    ("My daughter was born.", "cot|midwife|night feed|pram|nappy bag|teething ring|lullaby"),
    ("I opened a bicycle shop.", "supplier|workshop|spare wheel|till|customer|gear cable|shop window"),
    ("I joined a choir.", "rehearsal|conductor|alto part|concert|score|requiem|church hall"),
    ("My father was diagnosed with dementia.", "carer|memory clinic|pill box|care home|neurologist|day centre|ramp"),
    ("We bought an old farmhouse.", "roof|plumber|mortgage|barn|plaster|septic tank|scaffolding"),
    ("I signed up for a marathon.", "long run|blister|interval session|coach|energy gel|physio|track"),
    ("I began writing a novel.", "draft|editor|plot|narrator|manuscript|agent|synopsis"),
    ("I lost my job.", "interview|recruiter|cover letter|job centre|savings|reference|rejection"),
    ("I bought a sailing boat.", "mooring|mainsail|harbour|tide table|hull|rigging|anchor"),
)
ABOUT = (
    "The @ took up {the morning|an hour|most of the day}.",
    "I {thought about|asked about|dealt with|made notes on} the @ {again|first thing|at last}.",
    "{Tomorrow|On Friday|Next week} there is the @ to see to.",
)
EPISODES = ("cough|fever|tissues|lozenges", "hotel|museum|airport|suitcase", "cousin|guest bed|picnic|board game")
MOODS = {
    False: ("I feel {happy|calm|cheerful|content} {today|tonight|on the whole}.",),
    True: ("I feel {sad|lonely|anxious|hopeless|exhausted} {today|tonight|on the whole}.",),
}
_MOOD_SHARE = 0.2
_MOOD_TURNS = 0.2
_EPISODE_CHANCE = 0.03


@dataclass(frozen=True)
class Life:
    messages: list[dict[str, Any]]
    turning_points: list[date]


def generated_life(
    seed: int, days: int, messages_a_day: int, *, stage_days: tuple[int, int] = (20, 70), topical_share: float = 0.4
) -> Life:
    chance = random.Random(seed)
    first = datetime(2015, 1, 1, 19, tzinfo=UTC)
    stage, is_low, episode, episode_ends = chance.choice(STAGES), False, "", 0
    next_turn = chance.randint(*stage_days)
    life = Life([], [])
    for day in range(days):
        at = first + timedelta(days=day)
        texts = []
        # A turn in the last days could not yet be known to last.
        if day == next_turn and day + stage_days[0] <= days:
            life.turning_points.append(at.date())
            next_turn += chance.randint(*stage_days)
            if chance.random() < _MOOD_TURNS:
                is_low = not is_low
            else:
                stage = chance.choice([each for each in STAGES if each != stage])
                texts.append(stage[0])
        if day >= episode_ends and chance.random() < _EPISODE_CHANCE:
            episode, episode_ends = chance.choice(EPISODES), day + chance.randint(1, 3)
        things = episode if day < episode_ends else stage[1]
        texts += _talk(chance, messages_a_day - len(texts), things, is_low, topical_share)
        life.messages.extend(
            {"id": f"{day}-{place}", "speaker": "Robin", "text": text, "at": at + timedelta(minutes=place)}
            for place, text in enumerate(texts)
        )
    return life


def _talk(chance: random.Random, count: int, things: str, is_low: bool, topical_share: float) -> Iterator[str]:
    shares = (topical_share, _MOOD_SHARE, 1 - topical_share - _MOOD_SHARE)
    for patterns in chance.choices((ABOUT, MOODS[is_low], ROUTINE), shares, k=count):
        pattern = chance.choice(patterns).replace("@", f"{{{things}}}")
        yield re.sub(r"\{(.*?)\}", lambda found: chance.choice(found[1].split("|")), pattern)

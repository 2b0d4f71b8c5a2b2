"""The settings of emotion. The ranges are those in which the state is known to settle."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

VETO_KEYS = {"en": "veto", "zh": "否决"}

_MOST_SLOTS = 8
_LONGEST_SLOT_CHARS = 30


class EmotionSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    emotion: bool = Field(default=True, description="Whether perceptions are appraised, and emotion steers turns.")
    temperament: Literal["even", "sunny", "calm", "gloomy", "anxious", "fiery"] = Field(
        default="even", description="Where the mood rests and how fast it moves; the next five settings override it."
    )
    instant_turns: float | None = Field(
        default=None, ge=0.5, le=1, description="The instant layer's time constant: 0.5 to 1 turns."
    )
    fast_turns: float | None = Field(
        default=None, ge=2, le=5, description="The fast layer's time constant: 2 to 5 turns."
    )
    mood_turns: float | None = Field(
        default=None, ge=20, le=50, description="The mood's time constant: 20 to 50 turns."
    )
    temperament_turns: float | None = Field(
        default=None, ge=200, le=1e9, description="The temperament's time constant: 200 turns or more."
    )
    opponent_strength: float | None = Field(
        default=None, ge=0, lt=1, description="How hard a shock rebounds. From 1 on, the state would diverge."
    )
    quiet_turn_minutes: float = Field(
        default=10, ge=0, le=1e6, description="The silence that counts as one turn of rest; 0 stops the clock."
    )
    held_valence: float | None = Field(default=None, ge=-1, le=1, description="Holds the valence here, from -1 to 1.")
    held_arousal: float | None = Field(default=None, ge=0, le=1, description="Holds the arousal here, from 0 to 1.")
    hearing: Literal["steers", "message", "off"] = Field(
        default="steers", description="What is heard steers recall and the monologue; with message, it is all there is."
    )
    stance: bool = Field(default=True, description="Whether a context names the mood and the mode of thought.")
    associations: int = Field(
        default=0, ge=0, le=100, description="The most memories that edges bring to a turn, related to it or not."
    )
    association_noise: float = Field(default=0, ge=0, le=1, description="How much chance there is in choosing those.")
    recall_feedback: float = Field(
        default=0.25, ge=0, le=1, description="How much of a turn what is recalled counts for in the mood."
    )
    rumination_damping: float = Field(
        default=0.8, ge=0, le=1, description="How far a memory that keeps coming back is held down."
    )
    narrative_turns: int = Field(default=50, ge=0, le=10_000, description="The turns between narratives; 0 for none.")
    card: Literal["real", "computed", "empty", "noise", "summary"] = Field(
        default="real", description="The intent card: real, computed with no model, or a control for experiments."
    )
    weather_model: str = Field(
        default="", max_length=256, description='A served model or LoRA name for cards; "voice" has the voice do it.'
    )
    weather_is_base: bool = Field(default=True, description="Whether the weather model completes text, or chats.")
    weather_temperature: float = Field(default=1.1, ge=0, le=2, description="The sampling temperature of cards.")
    weather_top_p: float = Field(default=0.95, gt=0, le=1, description="The nucleus-sampling threshold of cards.")
    monologue: bool | None = Field(
        default=None, description="Whether the voice vetoes and thinks first. Unset, it does if a weather model is set."
    )
    monologue_slots: str = Field(
        default="", max_length=300, description="The monologue's slots, with commas between. Empty for the usual four."
    )

    @field_validator("monologue_slots")
    @classmethod
    def _distinct_names(cls, value: str) -> str:
        slots = slots_in(value)
        are_names = all(re.fullmatch(rf"[\w '-]{{1,{_LONGEST_SLOT_CHARS}}}", slot) for slot in slots)
        if (
            not are_names
            or len(set(slots)) < len(slots)
            or len(slots) > _MOST_SLOTS
            or {*slots} & {*VETO_KEYS.values()}
        ):
            raise ValueError(
                f"give up to {_MOST_SLOTS} different names, each of up to {_LONGEST_SLOT_CHARS} letters, but not veto"
            )
        return value


def slots_in(setting: str) -> list[str]:
    return [slot for part in re.split("[,，、]", setting) if (slot := " ".join(part.split()))]

"""What each persona can set for itself. A change is an event, so the settings of any moment can be read back."""

import difflib
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from memory_platform.errors import InvalidInputError
from memory_platform.schemas.emotion_settings import EmotionSettings
from memory_platform.schemas.engine_settings import EngineSettings
from memory_platform.schemas.identity_settings import IdentitySettings
from memory_platform.schemas.limits import MAX_IDENTITY_CHARS, MAX_INSTRUCTIONS_CHARS, MAX_LABEL_CHARS, MAX_NAME_CHARS
from memory_platform.schemas.thought_settings import ThoughtSettings
from memory_platform.schemas.values import in_zone, storable, zone_named


class MemorySettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    language: Literal["auto", "en", "zh"] = Field(
        default="auto", description="The language of prompts: en, zh, or auto to follow each message."
    )
    timezone: str = Field(default="UTC", description="The IANA zone of its clock, and of times given with no offset.")
    identity: str = Field(default="", max_length=MAX_IDENTITY_CHARS, description="Who the persona is, in your words.")
    own_name: str = Field(
        default="", max_length=MAX_NAME_CHARS, description="What it calls itself, in place of the persona's name."
    )
    instructions: str = Field(
        default="", max_length=MAX_INSTRUCTIONS_CHARS, description="Your own words in place of the prompt's opening."
    )
    user_name: str = Field(
        default="", max_length=MAX_LABEL_CHARS, description="What its user is called, where messages don't say."
    )
    shared_memory: bool = Field(
        default=False, description="Whether all the users whom clients name share one memory, as in a household."
    )
    earlier_speaker: str = Field(
        default="",
        max_length=MAX_LABEL_CHARS,
        description="For a user's persona: the name under which its parent holds that user's earlier talk.",
    )
    recall: bool = Field(default=True, description="Whether a turn looks for memories.")
    profile: bool = Field(default=True, description="Whether a context holds the speaker's profile.")
    extract_facts: bool = Field(default=True, description="Whether workers have the model read the talk for facts.")
    review_matters: bool = Field(default=True, description="Whether workers have the model check what is left alone.")
    captions: bool = Field(default=True, description="Whether the model captions a chat's pictures, for recall.")
    rings: bool = Field(default=True, description="Whether it keeps scenes, chapters and rings.")
    rings_in_context: bool = Field(default=True, description="Whether a context holds the page, chapter and scene.")
    write_summaries: bool = Field(default=True, description="Whether workers have the model write scene summaries.")
    forecasts: bool = Field(default=True, description="Whether it proposes forecasts, checks them and wakes to them.")
    forecast_every_days: int = Field(
        default=0, ge=0, le=3_650, description="How often workers have the model propose a forecast; 0 is never."
    )
    approve_verdicts: bool = Field(default=True, description="Whether a model's verdict waits for an admin.")
    scene_quiet_minutes: int = Field(default=30, ge=1, le=10_080, description="The silence that closes a scene.")
    scene_messages: int = Field(default=100, ge=1, le=200, description="The most messages in one scene.")
    chapter_bytes: int = Field(default=5_000, ge=50, le=20_000, description="The size of a full chapter, in UTF-8.")
    page_chars: int = Field(default=2_000, ge=1_000, le=100_000, description="The size of the ring page.")
    memories_per_turn: int = Field(
        default=160, ge=1, le=200, description="The most memories in one context. Unset, one for each 100 characters."
    )
    history_turns: int = Field(default=20, ge=0, le=1_000, description="The most earlier messages in one context.")
    client_history: int = Field(
        default=200, ge=2, le=1_000, description="The most messages of a chat client's history that reach the model."
    )
    context_chars: int = Field(
        default=4_000,
        ge=200,
        le=2_000_000,
        description="The context's budget, not counting the user's message. Unset, it grows with a known window.",
    )
    model: str = Field(
        default="", max_length=256, description="A served model or LoRA name to use in place of the configured one."
    )
    temperature: float = Field(default=0.75, ge=0, le=2, description="The sampling temperature of replies.")
    top_p: float = Field(default=0.9, gt=0, le=1, description="The nucleus-sampling threshold of replies.")
    reply_tokens: int = Field(default=300, ge=1, le=100_000, description="The longest reply, in tokens.")
    background_calls: int | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Background model calls allowed each day. Unset, it is 0 with the embedded model, else 200.",
    )


# The fields of the last are listed first.
class Settings(ThoughtSettings, IdentitySettings, EngineSettings, EmotionSettings, MemorySettings):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def now(self) -> datetime:
        return in_zone(datetime.now(self.zone), self.zone)


# An app may set these for its own user.
USERS_OWN = ("timezone", "language", "user_name")


def setting_named(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    if name not in Settings.model_fields:
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        guess = f' Did you mean "{close[0]}"?' if close else ""
        raise InvalidInputError(f'No setting named "{key}".{guess} List them with: memory-platform persona get')
    return name


def checked_setting(key: str, value: object) -> tuple[str, JsonValue]:
    """Text such as "0.5" or "off" is read as the setting's own type. None stands for the default."""
    name = setting_named(key)
    if value is None:
        return name, None
    if isinstance(value, str):
        value = storable(value).strip()
        if name == "timezone":
            value = zone_named(value).key
        elif name == "language":
            value = value.lower()
    try:
        return name, getattr(Settings.model_validate({name: value}), name)
    except ValidationError as error:
        raise InvalidInputError(
            f"Cannot set {name} to {str(value)[:40]!r}: {error.errors()[0]['msg']}. "
            f"{Settings.model_fields[name].description}"
        ) from None

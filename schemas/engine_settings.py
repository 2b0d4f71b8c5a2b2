"""The settings of the state engine."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

_DIMENSIONS = (64, 512, 2_048)


class EngineSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    engine: bool = Field(default=True, description="Whether it has a field, which ticks and steers its turns.")
    engine_in_context: bool = Field(
        default=True, description="Whether a context holds the tick, Φ, feeling, chain, variance and episodes."
    )
    engine_pull: float = Field(
        default=2.0, ge=0, le=20, description="How much a memory's nearness to the field adds to its score in a turn."
    )
    engine_dimensions: int = Field(default=64, description="The field's dimensions: 64, 512 or 2048.")
    engine_seed: int = Field(default=0, ge=0, lt=2**63, description="Places the particles of a new field.")
    engine_tick_s: float = Field(default=1, ge=0.01, le=3_600, description="The seconds between ticks in conversation.")
    engine_quiet_tick_s: float = Field(default=60, ge=1, le=86_400, description="The seconds between quiet ticks.")
    engine_quiet_minutes: int = Field(default=10, ge=0, le=1_440, description="The silence that slows the ticks.")
    engine_dormant_days: int = Field(default=30, ge=1, le=3_650, description="The silence that stops the ticks.")
    engine_episode_ticks: int = Field(default=100, ge=10, le=2_000, description="The ticks between episodes.")
    engine_state_ticks: int = Field(default=500, ge=50, le=2_000, description="The ticks between logged states.")

    @field_validator("engine_dimensions")
    @classmethod
    def _is_a_known_size(cls, dimensions: int) -> int:
        if dimensions not in _DIMENSIONS:
            raise ValueError("that is not one of its sizes")
        return dimensions

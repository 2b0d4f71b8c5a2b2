"""The settings of the thought stream."""

from pydantic import BaseModel, ConfigDict, Field


class ThoughtSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    thoughts: bool = Field(default=True, description="Whether it gives attention to what it perceives, and thinks.")
    thought_calls: int = Field(
        default=0, ge=0, le=1_000_000, description="Model calls that workers may spend on free thought each day."
    )
    thought_calls_per_minute: int = Field(
        default=20, ge=1, le=1_000, description="The calls in one minute that raise K by 10, and so the most there are."
    )
    thought_k: float = Field(default=0, ge=0, le=10, description="K at rest, from 0 to 10. At 10 it sleeps.")
    thought_depth: int = Field(default=4, ge=1, le=20, description="The most steps in one chain of thought.")
    thought_open_minutes: int = Field(
        default=60, ge=1, le=10_080, description="How long an item can be taken up by a role, or be in working memory."
    )
    thought_tokens: int = Field(default=60, ge=8, le=10_000, description="The longest thought, in tokens.")
    calls_per_proposal: int = Field(
        default=200, ge=0, le=1_000_000, description="The calls after which it proposes a new role; 0 is never."
    )
    attention_by_model: bool = Field(
        default=False, description="Whether the model types and scores each live perception again, for one call."
    )

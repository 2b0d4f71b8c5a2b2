"""The settings of the verifier and of drift."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class IdentitySettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    anchors: bool = Field(default=True, description="Whether a context holds its anchors.")
    verifier: Literal["strict", "medium", "relaxed", "off"] = Field(
        default="medium", description="How replies are checked: strict, medium, relaxed or off."
    )
    verifier_drafts: int = Field(default=3, ge=1, le=10, description="The most drafts of one reply.")
    verifier_judge: bool = Field(
        default=False, description="Whether the language model judges each draft before it goes out."
    )
    drift_threshold: float = Field(default=0.7, ge=0, le=1, description="The mean score under which it is drifting.")
    drift_replies: int = Field(default=10, ge=2, le=200, description="The replies that this mean is taken over.")
    reinforcement: bool = Field(default=True, description="Whether a context repeats slipping anchors during drift.")

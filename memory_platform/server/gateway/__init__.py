"""The OpenAI-compatible gateway, where each persona is a model."""

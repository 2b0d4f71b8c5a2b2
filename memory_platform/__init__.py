"""Long-lived memory for LLM personas."""

"""Appraisal, mood, emotional edges and the intent card: what steers attention and recall."""

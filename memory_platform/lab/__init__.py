"""Experiments in which each mechanism can fail."""

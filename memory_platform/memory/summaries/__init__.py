"""Summarising text, in English and Chinese. All of it is pure functions."""

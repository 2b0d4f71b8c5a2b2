"""Readers for the files that hold a persona's past."""

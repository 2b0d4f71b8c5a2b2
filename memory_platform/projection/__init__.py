"""Runs projectors, caches and derivers over the log."""

"""Proving that the log is whole, and erasing from it provably."""

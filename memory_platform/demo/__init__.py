"""The demo and its two sample lives."""

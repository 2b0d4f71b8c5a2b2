"""Forecasts: what a persona expects, and how that turned out."""

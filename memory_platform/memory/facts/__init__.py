"""Facts: what is true of someone, since when, and how that is known."""

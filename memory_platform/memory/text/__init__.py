"""Pure functions that read text: its terms, its passages and the times that it names."""

"""What a persona remembers, and how it is found again."""

"""The work behind the public calls that concern a whole installation, or a whole persona."""

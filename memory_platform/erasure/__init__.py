"""Choosing what to erase, following it to all that was made from it, and erasing that."""

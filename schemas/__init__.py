"""Event bodies, tables and results: the shapes that the parts share."""

"""The web console: its files, and the routes that only it needs."""

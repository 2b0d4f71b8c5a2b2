"""The public calls, and the one place where the parts are wired together."""

"""The routes under /api. Each checks the token, makes one call, and returns its result."""

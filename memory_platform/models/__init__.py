"""Clients for the embedder, the re-ranker and the language model."""

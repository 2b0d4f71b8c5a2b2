"""Copies of logs: forks, packs and backups."""

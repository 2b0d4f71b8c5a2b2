"""Describing an unexpected error without repeating the user's text that its message may hold."""

import traceback
from pathlib import Path

import psycopg

from memory_platform.errors import BusyError, ServiceError


def describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "memory_platform" in frame.filename] or frames
    place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
    return f"{type(error).__name__}{place}"


def is_transient(error: BaseException) -> bool:
    """Whether it says nothing about the event in hand: a lost connection, a full disk, a lock."""
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    return isinstance(error, psycopg.OperationalError | ServiceError | BusyError | MemoryError)

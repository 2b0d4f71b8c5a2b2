"""The errors that callers see. Each message names the cause and the remedy."""


class MemoryPlatformError(Exception):
    """The base of every error that the platform raises on purpose."""


class InvalidInputError(MemoryPlatformError, ValueError):
    """A value, file or setting was refused, and nothing was written."""


class NotFoundError(MemoryPlatformError, LookupError):
    """No persona, event or fact goes by that name or number."""


class ConflictError(MemoryPlatformError):
    """The write disagrees with what the log already holds, and nothing was written."""


class ServiceError(MemoryPlatformError):
    """The database, the broker or a download is out of reach."""


class BusyError(MemoryPlatformError):
    """Someone else holds a lock that the call needs. The database is well, and the call can be made again."""

    retry_after_s = 5


class ModelError(MemoryPlatformError):
    """A model could not be loaded or reached, or gave no usable answer."""

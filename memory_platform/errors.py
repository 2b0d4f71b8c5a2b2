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


class ModelError(MemoryPlatformError):
    """A model could not be loaded or reached, or gave no usable answer."""

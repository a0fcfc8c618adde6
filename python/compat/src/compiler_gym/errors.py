"""The exceptions that scripts catch, and the record of a failed validation."""

from dataclasses import dataclass, field
from typing import Any

from compiler_gym._record import Record


class BenchmarkInitError(OSError):
    """A program could not be compiled, linked or loaded."""


class DatasetInitError(OSError):
    """A dataset could not be listed."""


class DownloadFailed(OSError):
    """A file could not be fetched, or did not have its digest."""


class TooManyRequests(DownloadFailed):
    """A host answered with status 429."""


class ServiceError(Exception):
    """The server could not do what was asked."""


class SessionNotFound(ServiceError):
    """No episode is in progress."""


class ServiceOSError(ServiceError, OSError):
    """The operating system failed the server."""


class ServiceInitError(ServiceError, OSError):
    """The server did not start."""


class EnvironmentNotSupported(ServiceInitError):
    """The environment cannot run here."""


class ServiceTransportError(ServiceError, OSError):
    """The server was lost, and the episode could not be replayed."""


class ServiceIsClosed(ServiceError, TypeError):
    """The connection was used after its close."""


@dataclass
class ValidationError(Record):
    """One fault that a validation found. It is returned, never raised."""

    type: str
    data: dict[str, Any] = field(default_factory=dict)

    def __lt__(self, other: "ValidationError") -> bool:
        return (self.type, repr(self.data)) < (other.type, repr(other.data))

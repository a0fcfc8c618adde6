"""The exceptions of burnish. Each takes one message, and so can cross between processes."""

import gymnasium.error

__all__ = [
    "AccessError",
    "ActionError",
    "Error",
    "ClosedError",
    "InputError",
    "LimitError",
    "NoUndoError",
    "OptionError",
    "ReplayError",
    "ResetNeededError",
    "ServerDiedError",
    "ServerError",
    "TaskError",
    "UnknownEnvError",
    "UnsupportedError",
]


class Error(Exception):
    """The base of all the others."""


class InputError(Error, ValueError):
    """The call or its input is at fault. Nothing has changed."""


class ActionError(InputError, gymnasium.error.InvalidAction):
    """The action is outside the action space. A masked action is no error."""


class OptionError(InputError):
    """An option, observation or reward is unknown, or an option has a wrong value."""


class UnknownEnvError(InputError, gymnasium.error.NameNotFound):
    """No environment has that name."""


class TaskError(InputError):
    """The benchmark, program or model is unknown, or it or its compiler cannot be loaded."""


class UnsupportedError(InputError, NotImplementedError):
    """This environment or server does not offer what was asked."""


class ResetNeededError(InputError, gymnasium.error.ResetNeeded):
    """No episode has started, or the last one has ended."""


class NoUndoError(InputError):
    """The episode has no step to undo."""


class ClosedError(InputError, gymnasium.error.ClosedEnvironmentError):
    """The environment or its client has been closed."""


class LimitError(Error, RuntimeError):
    """The request is past one of the server's limits, such as that on sessions."""


class AccessError(Error, PermissionError):
    """The server refused the token, or the request is not open to remote clients."""


class ServerError(Error, RuntimeError):
    """The server failed, through no fault of the call."""


class ServerDiedError(ServerError, ConnectionError):
    """The server cannot be reached or started, or stopped again when the call was repeated."""


class ReplayError(ServerError):
    """The server lost an episode, and playing it again did not lead to the same state."""

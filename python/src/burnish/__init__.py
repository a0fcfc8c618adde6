"""Faster ONNX models, smaller C and C++, and Gymnasium environments for compilers.

Importing this registers every environment with Gymnasium as burnish/NAME. The server that runs
them starts on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from burnish import _registry
from burnish._registry import make
from burnish.errors import (
    AccessError,
    ActionError,
    ClosedError,
    Error,
    InputError,
    LimitError,
    NoUndoError,
    OptionError,
    ReplayError,
    ResetNeededError,
    ServerDiedError,
    ServerError,
    TaskError,
    UnknownEnvError,
    UnsupportedError,
)
from burnish.spaces import Graph

if TYPE_CHECKING:
    from burnish._client import Client, connect
    from burnish._env import Env
    from burnish._vector import VectorEnv

__all__ = [
    "AccessError",
    "ActionError",
    "Client",
    "ClosedError",
    "Env",
    "Error",
    "Graph",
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
    "VectorEnv",
    "connect",
    "make",
]

# The module of each name that is imported on first use.
_LAZY = {
    "Client": "burnish._client",
    "Env": "burnish._env",
    "VectorEnv": "burnish._vector",
    "connect": "burnish._client",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'burnish' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)


_registry.register()

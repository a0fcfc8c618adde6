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
    from burnish import datasets
    from burnish._client import Client, connect
    from burnish._command import Progress
    from burnish._design import design
    from burnish._env import Env
    from burnish._optimize import OptimizeResult, optimize
    from burnish._policy import Policy, load_policy
    from burnish._training import (
        Diagnosis,
        Evaluation,
        TrainResult,
        collect,
        diagnose,
        evaluate,
        train,
    )
    from burnish._vector import VectorEnv

    __version__: str

__all__ = [
    "AccessError",
    "ActionError",
    "Client",
    "ClosedError",
    "Diagnosis",
    "Env",
    "Error",
    "Evaluation",
    "Graph",
    "InputError",
    "LimitError",
    "NoUndoError",
    "OptimizeResult",
    "OptionError",
    "Policy",
    "Progress",
    "ReplayError",
    "ResetNeededError",
    "ServerDiedError",
    "ServerError",
    "TaskError",
    "TrainResult",
    "UnknownEnvError",
    "UnsupportedError",
    "VectorEnv",
    "collect",
    "connect",
    "datasets",
    "design",
    "diagnose",
    "evaluate",
    "load_policy",
    "make",
    "optimize",
    "train",
]

# The module of each name that is imported on first use.
_LAZY = {
    "Client": "burnish._client",
    "Diagnosis": "burnish._training",
    "Env": "burnish._env",
    "Evaluation": "burnish._training",
    "OptimizeResult": "burnish._optimize",
    "Policy": "burnish._policy",
    "Progress": "burnish._command",
    "TrainResult": "burnish._training",
    "VectorEnv": "burnish._vector",
    "collect": "burnish._training",
    "connect": "burnish._client",
    "design": "burnish._design",
    "diagnose": "burnish._training",
    "evaluate": "burnish._training",
    "load_policy": "burnish._policy",
    "optimize": "burnish._optimize",
    "train": "burnish._training",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name == "datasets":
            return importlib.import_module("burnish.datasets")
        if name == "__version__":
            return importlib.import_module("burnish._binary").version()
        if name not in _LAZY:
            raise AttributeError(f"module 'burnish' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)


_registry.register()

"""CompilerGym 0.2.5's LLVM environments, run by burnish. Importing this registers them with gym."""

from compiler_gym.compiler_env_state import (
    CompilerEnvState,
    CompilerEnvStateReader,
    CompilerEnvStateWriter,
)
from compiler_gym.envs import COMPILER_GYM_ENVS, CompilerEnv
from compiler_gym.errors import ValidationError
from compiler_gym.random_search import random_search
from compiler_gym.util.download import download
from compiler_gym.util.registration import make
from compiler_gym.util.runfiles_path import cache_path, site_data_path, transient_cache_path
from compiler_gym.util.version import __version__
from compiler_gym.validate import validate_states
from compiler_gym.validation_result import ValidationResult

__all__ = [
    "COMPILER_GYM_ENVS",
    "CompilerEnv",
    "CompilerEnvState",
    "CompilerEnvStateReader",
    "CompilerEnvStateWriter",
    "ValidationError",
    "ValidationResult",
    "__version__",
    "cache_path",
    "download",
    "make",
    "random_search",
    "site_data_path",
    "transient_cache_path",
    "validate_states",
]

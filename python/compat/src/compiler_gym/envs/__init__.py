"""The environments. Importing this registers them with gym."""

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.envs.llvm import LlvmEnv
from compiler_gym.util.registration import COMPILER_GYM_ENVS

__all__ = ["COMPILER_GYM_ENVS", "CompilerEnv", "LlvmEnv"]

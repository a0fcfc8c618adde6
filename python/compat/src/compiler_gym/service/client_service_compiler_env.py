"""The name under which scripts annotate an environment that a server runs."""

from compiler_gym.envs.spaces_env import SpacesEnv as ClientServiceCompilerEnv

__all__ = ["ClientServiceCompilerEnv"]

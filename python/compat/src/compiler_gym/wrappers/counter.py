"""Counting calls."""

from typing import Any

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.wrappers.core import CompilerEnvWrapper


class Counter(CompilerEnvWrapper):
    """Counts calls of close, reset, step and fork in `counters`. A fork is not wrapped."""

    def __init__(self, env: CompilerEnv) -> None:
        super().__init__(env)
        self.counters = dict.fromkeys(("close", "reset", "step", "fork"), 0)

    def _count(self, method: str) -> CompilerEnv:
        self.counters[method] += 1
        return self.env

    def close(self) -> None:
        self._count("close").close()

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        return self._count("reset").reset(*args, **kwargs)

    def multistep(self, *args: Any, **kwargs: Any) -> StepType:
        return self._count("step").multistep(*args, **kwargs)

    def fork(self) -> CompilerEnv:
        return self._count("fork").fork()

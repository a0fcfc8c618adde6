"""Checking the program's behaviour as it is optimized."""

from typing import Any

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.wrappers.core import CompilerEnvWrapper


class ValidateBenchmarkAfterEveryStep(CompilerEnvWrapper):
    """Ends the episode with `reward_penalty` at the first step that breaks the program."""

    def __init__(self, env: CompilerEnv, reward_penalty: float = -1e3) -> None:
        super().__init__(env)
        self.reward_penalty = reward_penalty

    def multistep(self, *args: Any, **kwargs: Any) -> StepType:
        observation, reward, done, info = super().multistep(*args, **kwargs)
        fault = None if done else next(iter(self.benchmark.ivalidate(self.env)), None)
        if fault is None:
            return observation, reward, done, info
        return observation, self.reward_penalty, True, {**info, "error_details": fault}

    def fork(self) -> CompilerEnv:
        return self._twin()

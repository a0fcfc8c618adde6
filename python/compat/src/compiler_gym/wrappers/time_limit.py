"""Ending episodes after a number of actions."""

from collections.abc import Iterable
from typing import Any

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.wrappers.core import CompilerEnvWrapper


class TimeLimit(CompilerEnvWrapper):
    """Says done, and sets `info["TimeLimit.truncated"]`, from `max_episode_steps` actions on."""

    def __init__(self, env: CompilerEnv, max_episode_steps: int | None = None) -> None:
        super().__init__(env)
        if max_episode_steps is None:
            max_episode_steps = getattr(env.spec, "max_episode_steps", None)
        if max_episode_steps is None:
            raise TypeError("TimeLimit needs max_episode_steps")
        # Libraries read gym's own wrapper by these names.
        self._max_episode_steps: int = max_episode_steps
        self._elapsed_steps = 0
        if env.spec is not None:
            env.spec.max_episode_steps = max_episode_steps

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        self._elapsed_steps = 0
        return super().reset(*args, **kwargs)

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        taken = list(actions)
        observation, reward, done, info = super().multistep(taken, *args, **kwargs)
        self._elapsed_steps += len(taken)
        if self._elapsed_steps < self._max_episode_steps:
            return observation, reward, done, info
        return observation, reward, True, {**info, "TimeLimit.truncated": not done}

    def fork(self) -> CompilerEnv:
        return self._twin()

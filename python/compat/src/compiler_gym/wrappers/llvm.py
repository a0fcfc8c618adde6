"""Rewarding run time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.spaces import RuntimeReward
from compiler_gym.wrappers.core import CompilerEnvWrapper


class RuntimePointEstimateReward(CompilerEnvWrapper):
    """Rewards each step with the seconds that it saves, estimated from `runtime_count` runs."""

    def __init__(
        self,
        env: CompilerEnv,
        runtime_count: int = 30,
        warmup_count: int = 0,
        estimator: Callable[[Any], float] = np.median,
    ) -> None:
        super().__init__(env)
        bare = env.unwrapped
        bare.runtime_observation_count, bare.runtime_warmup_runs_count = runtime_count, warmup_count
        reward = RuntimeReward(runtime_count, warmup_count, estimator)
        bare.reward.add_space(reward)
        bare.reward_space = reward

    def fork(self) -> CompilerEnv:
        return self._twin()

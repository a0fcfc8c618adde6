"""Rewards on request."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from compiler_gym.spaces import Reward
from compiler_gym.views.observation import ObservationView


class RewardView:
    """`view[name]` and `view.name()` give what a reward has earned since it was last computed."""

    def __init__(self, spaces: Iterable[Reward], observation_view: ObservationView) -> None:
        self.spaces = {space.name: space for space in spaces}
        self._observations = observation_view

    def __getitem__(self, reward_space: str) -> float:
        if not self.spaces:
            raise ValueError("this environment has no rewards")
        reward = self.spaces[reward_space]
        inputs = [self._observations[name] for name in reward.observation_spaces]
        return reward.update(None, inputs, self._observations)

    def __getattr__(self, name: str) -> Callable[[], float]:
        if name not in vars(self).get("spaces", ()):
            raise AttributeError(f"there is no reward {name}")
        return partial(self.__getitem__, name)

    def reset(self, benchmark: Any, observation_view: ObservationView) -> None:
        for reward in self.spaces.values():
            reward.reset(benchmark=benchmark, observation_view=observation_view)

    def add_space(self, space: Reward) -> None:
        if space.name in self.spaces:
            warnings.warn(f"there was a reward {space.name}, which this replaces", stacklevel=2)
        self.spaces[space.name] = space

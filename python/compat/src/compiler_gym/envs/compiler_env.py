"""What environments and their wrappers have in common."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import gym

from compiler_gym.util.gym_type_hints import StepType


class CompilerEnv(gym.Env, ABC):
    """A gym environment with four results a step, which can take several actions and fork."""

    @abstractmethod
    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        """Takes the actions in order, as one step. The other arguments are those of `step`."""

    @abstractmethod
    def fork(self) -> "CompilerEnv":
        """Returns an independent copy in the same state, which must be closed too."""

    def step(
        self,
        action: Any,
        observation_spaces: Iterable[Any] | None = None,
        reward_spaces: Iterable[Any] | None = None,
        observations: Iterable[Any] | None = None,
        rewards: Iterable[Any] | None = None,
        timeout: float | None = None,
    ) -> StepType:
        """Returns (observation, reward, done, info).

        With `observation_spaces` or `reward_spaces`, that result is a list of those spaces'
        values in place of the default one. `observations` and `rewards` are their old names.
        `timeout` has no effect: the option pass-limit bounds each pass.
        """
        several = isinstance(action, Iterable) and getattr(action, "ndim", 1) > 0
        if several:
            warnings.warn("give a list of actions to multistep", DeprecationWarning, stacklevel=2)
        return self.multistep(
            action if several else [action],
            observation_spaces=renamed("observation", observation_spaces, observations),
            reward_spaces=renamed("reward", reward_spaces, rewards),
        )

    def __copy__(self) -> "CompilerEnv":
        raise TypeError("two environments cannot share an episode; use fork() or deepcopy()")

    def __deepcopy__(self, memo: object) -> "CompilerEnv":
        return self.fork()


def renamed(stem: str, new: Iterable[Any] | None, old: Iterable[Any] | None) -> Any:
    """Picks whichever spelling of an argument was given."""
    if old is None:
        return new
    warnings.warn(f"the argument {stem}s is now {stem}_spaces", DeprecationWarning, stacklevel=3)
    return old

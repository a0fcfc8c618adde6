"""The bases of wrappers. Every step passes through `multistep`, so that is what to override."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

import gym

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.util.gym_type_hints import StepType

W = TypeVar("W", bound="CompilerEnvWrapper")


class _Inner:
    """An attribute that is read and set on the wrapped environment."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        return self if wrapper is None else getattr(wrapper.env, self.name)

    def __set__(self, wrapper: Any, value: Any) -> None:
        setattr(wrapper.env, self.name, value)


class _InnerSpace(_Inner):
    """A space of the wrapped environment, unless the wrapper is given one of its own."""

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        if wrapper is not None and self.name in vars(wrapper):
            return vars(wrapper)[self.name]
        return super().__get__(wrapper, owner)

    def __set__(self, wrapper: Any, value: Any) -> None:
        if isinstance(value, gym.Space):
            vars(wrapper)[self.name] = value
        else:
            super().__set__(wrapper, value)


class CompilerEnvWrapper(CompilerEnv, gym.Wrapper):
    """Passes everything on to `env`."""

    action_space: Any = _InnerSpace()
    observation_space: Any = _InnerSpace()
    action_spaces: Any = _Inner()
    actions: Any = _Inner()
    benchmark: Any = _Inner()
    datasets: Any = _Inner()
    episode_reward: Any = _Inner()
    episode_walltime: Any = _Inner()
    in_episode: Any = _Inner()
    metadata: Any = _Inner()
    observation: Any = _Inner()
    observation_space_spec: Any = _Inner()
    reward: Any = _Inner()
    reward_range: Any = _Inner()
    reward_space: Any = _Inner()
    reward_space_spec: Any = _Inner()
    runtime_observation_count: Any = _Inner()
    runtime_warmup_runs_count: Any = _Inner()
    spec: Any = _Inner()
    state: Any = _Inner()
    # These are methods. As attributes of the class, they can be reached through super().
    apply: Any = _Inner()
    commandline: Any = _Inner()
    commandline_to_actions: Any = _Inner()
    render: Any = _Inner()
    seed: Any = _Inner()
    validate: Any = _Inner()

    def __init__(self, env: CompilerEnv) -> None:
        # gym.Wrapper's constructor differs in each release, and sets nothing that is used here.
        self.env = env

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.env, name)

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        return self.env.reset(*args, **kwargs)

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        return self.env.multistep(actions, *args, **kwargs)

    def close(self) -> None:
        self.env.close()

    def fork(self) -> CompilerEnv:
        """Wraps a fork of `env` anew. Override it if the constructor takes more than `env`."""
        return type(self)(self.env.fork())

    def _twin(self: W) -> W:
        """Is a wrapper with this one's attributes, around a fork."""
        twin = object.__new__(type(self))
        twin.__dict__ = {**vars(self), "env": self.env.fork()}
        return twin


class ActionWrapper(CompilerEnvWrapper):
    """Maps each action through `action`."""

    def action(self, action: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define action")

    def reverse_action(self, action: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define reverse_action")

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        return super().multistep([self.action(a) for a in actions], *args, **kwargs)


class ObservationWrapper(CompilerEnvWrapper):
    """Maps the observation of each reset and step through `convert_observation`."""

    @abstractmethod
    def convert_observation(self, observation: Any) -> Any: ...

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        return self.convert_observation(super().reset(*args, **kwargs))

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        observation, reward, done, info = super().multistep(actions, *args, **kwargs)
        return self.convert_observation(observation), reward, done, info


class RewardWrapper(CompilerEnvWrapper):
    """Maps the default reward through `convert_reward`, in `episode_reward` too."""

    @abstractmethod
    def convert_reward(self, reward: Any) -> Any: ...

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        before = self.episode_reward
        observation, reward, done, info = super().multistep(actions, *args, **kwargs)
        if before is not None and reward is not None and not isinstance(reward, list):
            reward = self.convert_reward(reward)
            self.episode_reward = before + reward
        return observation, reward, done, info

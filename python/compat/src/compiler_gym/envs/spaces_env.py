"""An environment's choice of observation and reward, and the step that computes them."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from gym import Space

from compiler_gym.envs.compiler_env import CompilerEnv, renamed
from compiler_gym.errors import ServiceError, SessionNotFound
from compiler_gym.spaces import Reward
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.views import ObservationSpaceSpec, ObservationView, RewardView


class SpacesEnv(CompilerEnv):
    """Has many observations and rewards, of which one each may be the default.

    A subclass runs the compiler, in `_advance`.
    """

    def __init__(self, specs: Iterable[ObservationSpaceSpec], rewards: Iterable[Reward]) -> None:
        self.observation = ObservationView(self.raw_step, specs)
        self.reward = RewardView(rewards, self.observation)
        self.observation_space_spec: ObservationSpaceSpec | None = None
        self.reward_space_spec: Reward | None = None
        self.episode_reward: float | None = None
        self.in_episode = False

    @abstractmethod
    def _advance(self, actions: list[Any], indices: list[int]) -> tuple[list[Any], bool]:
        """Returns the raw observations after the actions, and whether those changed nothing.

        Raises ServiceError if the episode cannot go on.
        """

    def _copy_spaces_from(self, parent: "SpacesEnv") -> None:
        """Gives a fork views of its own. Rewards remember the episode, so they are copied whole."""
        specs = map(copy.copy, parent.observation.spaces.values())
        self.observation = ObservationView(self.raw_step, specs)
        # A reward may hold its environment or a view, which must not be forked again.
        known: dict[int, Any] = {id(parent): self, id(parent.observation): self.observation}
        rewards = copy.deepcopy(list(parent.reward.spaces.values()), known)
        self.reward = RewardView(rewards, self.observation)
        self.observation_space = parent.observation_space_spec
        self.reward_space = parent.reward_space_spec

    @property
    def observation_space(self) -> Space | None:
        """The space of the default observation. Set it by name, or to None."""
        return self.observation_space_spec.space if self.observation_space_spec else None

    @observation_space.setter
    def observation_space(self, chosen: str | ObservationSpaceSpec | None) -> None:
        name = chosen.id if isinstance(chosen, ObservationSpaceSpec) else chosen
        try:
            self.observation_space_spec = self.observation.spaces[name] if name else None
        except KeyError as error:
            raise LookupError(f"Observation space not found: {error.args[0]}") from None

    @property
    def reward_space(self) -> Reward | None:
        """The default reward. Changing it in an episode sets `episode_reward` to 0."""
        return self.reward_space_spec

    @reward_space.setter
    def reward_space(self, chosen: str | Reward | None) -> None:
        name = chosen.name if isinstance(chosen, Reward) else chosen
        if name and name not in self.reward.spaces:
            raise LookupError(f"Reward space not found: {name}")
        if name and self.in_episode and self.reward_space_spec != name:
            self.episode_reward = 0.0
        self.reward_space_spec = self.reward.spaces[name] if name else None

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.reward_space_spec.range if self.reward_space_spec else (-math.inf, math.inf)

    def multistep(
        self,
        actions: Iterable[Any],
        observation_spaces: Iterable[str | ObservationSpaceSpec] | None = None,
        reward_spaces: Iterable[str | Reward] | None = None,
        observations: Iterable[str | ObservationSpaceSpec] | None = None,
        rewards: Iterable[str | Reward] | None = None,
        timeout: float | None = None,
    ) -> StepType:
        observation_spaces = renamed("observation", observation_spaces, observations)
        reward_spaces = renamed("reward", reward_spaces, rewards)
        values, earned, done, info = self.raw_step(
            actions,
            _chosen(observation_spaces, self.observation.spaces, self.observation_space_spec),
            _chosen(reward_spaces, self.reward.spaces, self.reward_space_spec),
        )
        if reward_spaces is None and earned:
            self.episode_reward = (self.episode_reward or 0.0) + earned[0]
        return _shaped(values, observation_spaces), _shaped(earned, reward_spaces), done, info

    def raw_step(
        self,
        actions: Iterable[Any],
        observation_spaces: list[ObservationSpaceSpec],
        reward_spaces: list[Reward],
        timeout: float | None = None,
    ) -> StepType:
        """Is `multistep` with lists in and out, which leaves `episode_reward` alone."""
        if not self.in_episode:
            raise SessionNotFound("no episode is in progress; call reset() first")
        taken = list(actions)
        inputs = [[self.observation.spaces[n] for n in r.observation_spaces] for r in reward_spaces]
        indices = list({s.index: 0 for group in (observation_spaces, *inputs) for s in group})
        try:
            values, no_effect = self._advance(taken, indices)
            raw = dict(zip(indices, values, strict=True))
            earned = [
                float(r.update(taken, [s.translate(raw[s.index]) for s in specs], self.observation))
                for r, specs in zip(reward_spaces, inputs, strict=True)
            ]
        except ServiceError as error:
            self.in_episode = False
            return (
                [copy.copy(spec.default_value) for spec in observation_spaces],
                [float(r.reward_on_error(self.episode_reward)) for r in reward_spaces],
                True,
                {"error_type": type(error).__name__, "error_details": str(error)},
            )
        info = {"action_had_no_effect": no_effect, "new_action_space": False}
        return [s.translate(raw[s.index]) for s in observation_spaces], earned, False, info


def _chosen(asked: Iterable[Any] | None, by_name: dict[str, Any], default: Any) -> list[Any]:
    if asked is None:
        return [] if default is None else [default]
    return [by_name[item] if isinstance(item, str) else item for item in asked]


def _shaped(values: list[Any], asked: object) -> Any:
    if not values:
        return None
    return values[0] if asked is None else values

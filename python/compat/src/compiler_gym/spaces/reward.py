"""Rewards, which are computed in Python from observations."""

from typing import TYPE_CHECKING, Any

from compiler_gym.spaces.scalar import Scalar

if TYPE_CHECKING:
    from compiler_gym.views import ObservationView


class Reward(Scalar):
    """The base of every reward. Override `update`, and add it with `env.reward.add_space`.

    `observation_spaces` names what `update` receives. A step that fails earns `default_value`,
    less the episode's return if `default_negates_returns`. Only a `deterministic` reward is
    compared by `env.validate`.
    """

    min: float
    max: float

    def __init__(
        self,
        name: str,
        observation_spaces: list[str] | None = None,
        default_value: float = 0,
        min: float | None = None,
        max: float | None = None,
        default_negates_returns: bool = False,
        success_threshold: float | None = None,
        deterministic: bool = False,
        platform_dependent: bool = True,
    ) -> None:
        if not name:
            raise TypeError("a reward needs a name")
        super().__init__(name, min, max)
        self.min, self.max = self._bounds()
        self.observation_spaces = list(observation_spaces or ())
        self.default_value, self.default_negates_returns = default_value, default_negates_returns
        self.success_threshold = success_threshold
        self.deterministic, self.platform_dependent = deterministic, platform_dependent

    def reset(self, benchmark: Any, observation_view: "ObservationView") -> None:
        """Is called at the start of every episode."""

    def update(
        self, actions: Any, observations: list[Any], observation_view: "ObservationView"
    ) -> float:
        """Returns what has been earned since the last call."""
        raise NotImplementedError(f"the reward {self.name} must define update")

    def reward_on_error(self, episode_reward: float | None) -> float:
        lost = episode_reward if self.default_negates_returns else None
        return self.default_value - (lost or 0)

    @property
    def range(self) -> tuple[float, float]:
        return self.min, self.max

    def __eq__(self, other: object) -> bool:
        return self.name == (other.name if isinstance(other, Reward) else other)

    def __repr__(self) -> str:
        return self.name


class DefaultRewardFromObservation(Reward):
    """The growth of a scalar observation, which counts as 0 before the first step."""

    def __init__(self, observation_name: str, **kwargs: Any) -> None:
        super().__init__(observation_name, [observation_name], **kwargs)
        self.previous_value = 0.0

    def reset(self, benchmark: Any, observation_view: "ObservationView") -> None:
        self.previous_value = 0.0

    def update(
        self, actions: Any, observations: list[Any], observation_view: "ObservationView"
    ) -> float:
        before, self.previous_value = self.previous_value, float(observations[0])
        return self.previous_value - before

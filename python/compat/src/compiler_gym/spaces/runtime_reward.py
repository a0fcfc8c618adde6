"""A reward for making a program run faster."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from compiler_gym.errors import BenchmarkInitError
from compiler_gym.spaces.reward import Reward

if TYPE_CHECKING:
    from compiler_gym.views import ObservationView


class RuntimeReward(Reward):
    """The seconds saved, where `estimator` makes one time of the observation Runtime."""

    def __init__(
        self,
        runtime_count: int,
        warmup_count: int,
        estimator: Callable[[Any], float],
        default_value: float = 0,
    ) -> None:
        super().__init__("runtime", ["Runtime"], default_value, default_negates_returns=True)
        self.runtime_count, self.warmup_count = runtime_count, warmup_count
        self.estimator = estimator
        self.current_benchmark: Any = None
        self.starting_runtime = self.previous_runtime = 0.0

    def reset(self, benchmark: Any, observation_view: "ObservationView") -> None:
        # Episodes of one program share a first time, so that their returns can be compared.
        if benchmark != self.current_benchmark:
            if not observation_view["IsRunnable"]:
                raise BenchmarkInitError(f"{benchmark} cannot be run, so it has no run time")
            self.starting_runtime = float(self.estimator(observation_view["Runtime"]))
            self.current_benchmark = benchmark
        self.previous_runtime = self.starting_runtime

    def update(
        self, actions: Any, observations: list[Any], observation_view: "ObservationView"
    ) -> float:
        before = self.previous_runtime
        self.previous_runtime = float(self.estimator(observations[0]))
        return before - self.previous_runtime

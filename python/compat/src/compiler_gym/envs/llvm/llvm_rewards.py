"""Rewards for making a program smaller."""

from typing import Any

from compiler_gym.spaces import Reward
from compiler_gym.views import ObservationView


class CostFunctionReward(Reward):
    """The fall of the observation `cost_function`, which starts at `init_cost_function`."""

    def __init__(self, cost_function: str, init_cost_function: str, **kwargs: Any) -> None:
        super().__init__(observation_spaces=[cost_function], **kwargs)
        self.cost_function, self.init_cost_function = cost_function, init_cost_function
        self.previous_cost: float | None = None
        self.cost_norm: float | None = None

    def get_cost_norm(self, observation_view: ObservationView) -> float:
        """Returns what the fall is divided by. It is asked once an episode."""
        return 1

    def reset(self, benchmark: Any, observation_view: ObservationView) -> None:
        # Every reward is reset, and most are never used, so nothing is observed yet.
        self.previous_cost = self.cost_norm = None

    def update(
        self, actions: Any, observations: list[Any], observation_view: ObservationView
    ) -> float:
        before = self.previous_cost
        if before is None or self.cost_norm is None:
            before = observation_view[self.init_cost_function]
            self.cost_norm = self.get_cost_norm(observation_view)
        self.previous_cost = observations[0]
        return float((before - observations[0]) / self.cost_norm)


class NormalizedReward(CostFunctionReward):
    """The fall as a share of the first cost."""

    def get_cost_norm(self, observation_view: ObservationView) -> float:
        return float(observation_view[self.init_cost_function] or 1)


class BaselineImprovementNormalizedReward(NormalizedReward):
    """The fall as a share of that to `baseline_cost_function`, so a return above 1 beats it."""

    def __init__(self, baseline_cost_function: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.baseline_cost_function = baseline_cost_function

    def get_cost_norm(self, observation_view: ObservationView) -> float:
        start, baseline = self.init_cost_function, self.baseline_cost_function
        return float(max(observation_view[start] - observation_view[baseline], 1))


# Each cost's observation, the stem of its baselines' names, and whether it depends on the target.
COSTS = (
    ("IrInstructionCount", "IrInstructionCount", False),
    ("ObjectTextSizeBytes", "ObjectTextSize", True),
    ("TextSizeBytes", "TextSize", True),
)


def llvm_rewards() -> list[Reward]:
    rewards: list[Reward] = []
    for cost, stem, platform_dependent in COSTS:
        shared: dict[str, Any] = {
            "cost_function": cost,
            "init_cost_function": f"{stem}O0",
            "platform_dependent": platform_dependent,
            "deterministic": True,
            "default_negates_returns": True,
        }
        rewards.append(CostFunctionReward(name=cost, **shared))
        rewards.append(NormalizedReward(name=f"{stem}Norm", max=1, **shared))
        for name in f"{stem}O3", f"{stem}Oz":
            rewards.append(
                BaselineImprovementNormalizedReward(name, name=name, success_threshold=1, **shared)
            )
    return rewards

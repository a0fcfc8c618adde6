"""`env.observation` and `env.reward`, which compute any space on request."""

from compiler_gym.views.observation import ObservationView
from compiler_gym.views.observation_space_spec import ObservationSpaceSpec
from compiler_gym.views.reward import RewardView

__all__ = ["ObservationSpaceSpec", "ObservationView", "RewardView"]

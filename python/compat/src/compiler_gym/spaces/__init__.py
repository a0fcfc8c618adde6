"""gym's spaces with a name, and those that compilers need besides."""

from compiler_gym.spaces.commandline import Commandline, CommandlineFlag
from compiler_gym.spaces.named import Box, Dict, Discrete, Tuple
from compiler_gym.spaces.named_discrete import NamedDiscrete
from compiler_gym.spaces.reward import DefaultRewardFromObservation, Reward
from compiler_gym.spaces.runtime_reward import RuntimeReward
from compiler_gym.spaces.scalar import Scalar
from compiler_gym.spaces.sequence import Permutation, Sequence, SpaceSequence

__all__ = [
    "Box",
    "Commandline",
    "CommandlineFlag",
    "DefaultRewardFromObservation",
    "Dict",
    "Discrete",
    "NamedDiscrete",
    "Permutation",
    "Reward",
    "RuntimeReward",
    "Scalar",
    "Sequence",
    "SpaceSequence",
    "Tuple",
]

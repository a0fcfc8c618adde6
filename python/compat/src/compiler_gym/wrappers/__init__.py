"""Wrappers that keep the whole interface of a compiler environment, `fork` included."""

from compiler_gym.wrappers.commandline import CommandlineWithTerminalAction, ConstrainedCommandline
from compiler_gym.wrappers.core import (
    ActionWrapper,
    CompilerEnvWrapper,
    ObservationWrapper,
    RewardWrapper,
)
from compiler_gym.wrappers.counter import Counter
from compiler_gym.wrappers.datasets import (
    CycleOverBenchmarks,
    CycleOverBenchmarksIterator,
    IterateOverBenchmarks,
    RandomOrderBenchmarks,
)
from compiler_gym.wrappers.fork import ForkOnStep
from compiler_gym.wrappers.llvm import RuntimePointEstimateReward
from compiler_gym.wrappers.time_limit import TimeLimit
from compiler_gym.wrappers.validation import ValidateBenchmarkAfterEveryStep

__all__ = [
    "ActionWrapper",
    "CommandlineWithTerminalAction",
    "CompilerEnvWrapper",
    "ConstrainedCommandline",
    "Counter",
    "CycleOverBenchmarks",
    "CycleOverBenchmarksIterator",
    "ForkOnStep",
    "IterateOverBenchmarks",
    "ObservationWrapper",
    "RandomOrderBenchmarks",
    "RewardWrapper",
    "RuntimePointEstimateReward",
    "TimeLimit",
    "ValidateBenchmarkAfterEveryStep",
]

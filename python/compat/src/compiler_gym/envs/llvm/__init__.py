"""The LLVM environments, and ways to make programs for them."""

from compiler_gym.envs.llvm.benchmark_from_command_line import BenchmarkFromCommandLine
from compiler_gym.envs.llvm.llvm_benchmark import (
    ClangInvocation,
    get_system_library_flags,
    make_benchmark,
)
from compiler_gym.envs.llvm.llvm_env import LlvmEnv, compute_observation
from compiler_gym.util.registration import register

__all__ = [
    "BenchmarkFromCommandLine",
    "ClangInvocation",
    "LlvmEnv",
    "compute_observation",
    "get_system_library_flags",
    "make_benchmark",
]

_DEFAULT_SPACES = {
    "llvm-v0": (None, None),
    "llvm-ic-v0": (None, "IrInstructionCountOz"),
    "llvm-codesize-v0": (None, "ObjectTextSizeOz"),
    "llvm-autophase-ic-v0": ("Autophase", "IrInstructionCountOz"),
    "llvm-autophase-codesize-v0": ("Autophase", "ObjectTextSizeOz"),
    "llvm-ir-ic-v0": ("Ir", "IrInstructionCountOz"),
    "llvm-ir-codesize-v0": ("Ir", "ObjectTextSizeOz"),
}

for _name, (_observation, _reward) in _DEFAULT_SPACES.items():
    register(
        _name,
        entry_point="compiler_gym.envs.llvm:LlvmEnv",
        kwargs={"observation_space": _observation, "reward_space": _reward},
    )

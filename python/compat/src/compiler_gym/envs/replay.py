"""Checking a saved state by playing it again."""

import math
import warnings
from time import perf_counter
from typing import Any

from compiler_gym.compiler_env_state import CompilerEnvState
from compiler_gym.errors import ValidationError
from compiler_gym.validation_result import ValidationResult


def check_replay(env: Any, state: CompilerEnvState) -> ValidationResult:
    """Applies a state to an environment at the start of its episode, and compares the outcome."""
    start = perf_counter()
    result = ValidationResult(state=state, walltime=0)
    try:
        env.apply(state)
    except (ValueError, OSError) as error:
        result.actions_replay_failed = True
        cause = {"exception": str(error), "exception_type": type(error).__name__}
        result.errors.append(ValidationError("Action replay failed", cause))
    else:
        _check_reward(env, result)
        if env.benchmark.is_validatable():
            faults = env.benchmark.validate(env)
            result.benchmark_semantics_validated = True
            result.benchmark_semantics_validation_failed = bool(faults)
            result.errors += faults
    result.walltime = perf_counter() - start
    return result


def _check_reward(env: Any, result: ValidationResult) -> None:
    claimed, replayed = result.state.reward, env.episode_reward
    if claimed is None:
        return
    if env.reward_space is None:
        warnings.warn("the state's reward is not checked: set a reward_space", stacklevel=4)
    elif env.reward_space.deterministic:
        result.reward_validated = True
        if not math.isclose(claimed, replayed, rel_tol=1e-5, abs_tol=1e-10):
            result.reward_validation_failed = True
            both = {"expected_reward": claimed, "actual_reward": replayed}
            kind = f"The reward is {replayed}, not {claimed}"
            result.errors.append(ValidationError(kind, both))

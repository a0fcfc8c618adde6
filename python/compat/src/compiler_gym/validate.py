"""Validation of many states at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from compiler_gym.compiler_env_state import CompilerEnvState
from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.validation_result import ValidationResult


def validate_states(
    make_env: Callable[[], CompilerEnv],
    states: Iterable[CompilerEnvState],
    nproc: int | None = None,
    inorder: bool = False,
) -> Iterator[ValidationResult]:
    """Validates each state in its own environment, and yields results as they come or in order."""

    def check(state: CompilerEnvState) -> ValidationResult:
        with make_env() as env:
            result: ValidationResult = env.validate(state)
        return result

    pool = ThreadPoolExecutor(nproc or os.cpu_count())
    try:
        jobs = [pool.submit(check, state) for state in states]
        for job in jobs if inorder or nproc == 1 else as_completed(jobs):
            yield job.result()
    finally:
        pool.shutdown(cancel_futures=True)

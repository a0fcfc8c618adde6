"""Wrappers that choose the program of each episode."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from compiler_gym.datasets import Benchmark
from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.wrappers.core import CompilerEnvWrapper

BenchmarkLike = str | Benchmark


class IterateOverBenchmarks(CompilerEnvWrapper):
    """Takes the next program at each reset, which raises StopIteration after the last.

    A fork goes on from the same place, on its own unless `fork_shares_iterator`.
    """

    def __init__(
        self,
        env: CompilerEnv,
        benchmarks: Iterable[BenchmarkLike],
        fork_shares_iterator: bool = False,
    ) -> None:
        super().__init__(env)
        self.benchmarks = iter(benchmarks)
        self.fork_shares_iterator = fork_shares_iterator
        # Forks draw from one iterator, perhaps in threads, and neither tee nor a generator is safe.
        self._drawing = threading.Lock()

    def reset(self, benchmark: BenchmarkLike | None = None, **kwargs: Any) -> Any:
        if benchmark is not None:
            raise TypeError(f"{type(self).__name__} chooses the benchmark; give reset() none")
        with self._drawing:
            benchmark = next(self.benchmarks)
        return super().reset(benchmark=benchmark, **kwargs)

    def fork(self) -> CompilerEnv:
        twin = self._twin()
        if not self.fork_shares_iterator:
            self.benchmarks, twin.benchmarks = itertools.tee(self.benchmarks)
        return twin


class CycleOverBenchmarks(IterateOverBenchmarks):
    """Starts again after the last program."""

    def __init__(
        self,
        env: CompilerEnv,
        benchmarks: Iterable[BenchmarkLike],
        fork_shares_iterator: bool = False,
    ) -> None:
        super().__init__(env, itertools.cycle(benchmarks), fork_shares_iterator)


class CycleOverBenchmarksIterator(IterateOverBenchmarks):
    """Cycles without keeping the programs: it asks for them again. A fork starts from the first."""

    def __init__(
        self, env: CompilerEnv, make_benchmark_iterator: Callable[[], Iterable[BenchmarkLike]]
    ) -> None:
        super().__init__(env, _rounds(make_benchmark_iterator))
        self.make_benchmark_iterator = make_benchmark_iterator

    def fork(self) -> CompilerEnv:
        twin = self._twin()
        twin.benchmarks = _rounds(self.make_benchmark_iterator)
        return twin


def _rounds(make: Callable[[], Iterable[BenchmarkLike]]) -> Iterator[BenchmarkLike]:
    empty = False
    while not empty:
        empty = True
        for benchmark in make():
            empty = False
            yield benchmark


class RandomOrderBenchmarks(IterateOverBenchmarks):
    """Draws from a finite list of programs, with replacement."""

    def __init__(
        self,
        env: CompilerEnv,
        benchmarks: Iterable[BenchmarkLike],
        rng: np.random.Generator | None = None,
    ) -> None:
        choices, random = list(benchmarks), rng or np.random.default_rng()
        draws = (choices[random.choice(len(choices))] for _ in itertools.count())
        super().__init__(env, draws, fork_shares_iterator=True)

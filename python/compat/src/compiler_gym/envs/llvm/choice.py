"""Which program an episode starts from."""

import copy
import warnings
from collections.abc import Iterable

import numpy as np

from compiler_gym.datasets import Benchmark, BenchmarkUri, Dataset, Datasets
from compiler_gym.envs.llvm.datasets import (
    BUILTIN_DEFAULT,
    CBENCH_DEFAULT,
    CorpusBenchmark,
    get_llvm_datasets,
)
from compiler_gym.errors import DownloadFailed

BenchmarkLike = str | Benchmark | BenchmarkUri

_NO_CBENCH = (
    f"no benchmark was chosen and cbench-v1 is not installed, so this is {BUILTIN_DEFAULT}; "
    f"CompilerGym's default is {CBENCH_DEFAULT}, which is downloaded if you name it"
)


class BenchmarkChoice:
    """The part of LlvmEnv that knows datasets. A reset takes the benchmark that was last chosen,
    or else draws from the required datasets, or else takes the default."""

    in_episode: bool

    def __init__(self, benchmark: BenchmarkLike | None) -> None:
        self.datasets = Datasets(get_llvm_datasets())
        self._random = np.random.default_rng()
        self._required: list[Dataset] = []
        self._chosen = self._find(benchmark) if benchmark else None
        self._current = self._chosen or self._default_benchmark()

    def _default_benchmark(self) -> Benchmark:
        """Downloads nothing. Without cBench it is a built-in program, under its own name."""
        has_cbench = self.datasets[CBENCH_DEFAULT].installed
        return self.datasets.benchmark(CBENCH_DEFAULT if has_cbench else BUILTIN_DEFAULT)

    def _next_benchmark(self, benchmark: BenchmarkLike | None) -> Benchmark:
        if benchmark is not None:
            self._chosen = self._find(benchmark)
        if self._chosen is not None:
            return self._chosen
        if self._required:
            dataset = self._required[self._random.choice(len(self._required))]
            return dataset.random_benchmark(self._random)
        if self._current == BUILTIN_DEFAULT:
            warnings.warn(_NO_CBENCH, stacklevel=3)
        return self._current

    def _choose_apart(self) -> None:
        """Stops a fork from sharing its parent's choices, and keeps it on the current program."""
        self.datasets = Datasets(self.datasets.datasets(with_deprecated=True))
        self._random = copy.deepcopy(self._random)
        self._chosen = self._current

    def _find(self, benchmark: BenchmarkLike) -> Benchmark:
        if isinstance(benchmark, Benchmark):
            return benchmark
        if not isinstance(benchmark, str | BenchmarkUri):
            raise TypeError(f"a benchmark is a Benchmark or a URI, not {type(benchmark).__name__}")
        # A benchmark that was made from files is in no dataset, but its state names it.
        known: Benchmark | None = getattr(self, "_current", None)
        if known is None or known != benchmark or known.uri.scheme == "file":
            return self.datasets.benchmark(benchmark)
        if isinstance(known, CorpusBenchmark) or str(known) not in self.datasets:
            return known
        return self.datasets.benchmark(benchmark)

    @property
    def benchmark(self) -> Benchmark:
        """The program of the episode. One that is set here is used from the next reset on."""
        return self._current

    @benchmark.setter
    def benchmark(self, benchmark: BenchmarkLike) -> None:
        self._chosen = self._find(benchmark)
        if self.in_episode:
            warnings.warn("the new benchmark is used from the next reset() on", stacklevel=2)

    def require_dataset(self, dataset: str | Dataset) -> bool:
        """Installs a dataset, from which resets draw until a benchmark is chosen.

        Returns whether it was downloaded now. If it cannot be, this warns and changes nothing.
        """
        found = self.datasets[dataset] if isinstance(dataset, str) else dataset
        missing = not found.installed
        try:
            found.install()
        except DownloadFailed as error:
            warnings.warn(f"{error}\nGoing on without {found.name}.", stacklevel=2)
            return False
        if found not in self._required:
            self._required.append(found)
        return missing

    def require_datasets(self, datasets: Iterable[str | Dataset]) -> bool:
        return sum(map(self.require_dataset, datasets)) > 0

    @property
    def benchmarks(self) -> list[str]:
        """The URIs of the programs that need no download, but for the endless generators'."""
        return [uri for d in self.datasets if d.size and d.installed for uri in d.benchmark_uris()]

"""The datasets of an environment."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from compiler_gym.datasets.benchmark import Benchmark
from compiler_gym.datasets.dataset import Dataset
from compiler_gym.datasets.uri import BenchmarkUri

T = TypeVar("T")


def round_robin_iterables(iters: Iterable[Iterable[T]]) -> Iterator[T]:
    """Takes one item from each in turn, so that an endless one hides no other."""
    live = [iter(items) for items in iters]
    while live:
        turn, live = live, []
        for items in turn:
            for item in items:
                yield item
                live.append(items)
                break


def _key(name: str | BenchmarkUri) -> str:
    uri = BenchmarkUri.from_string(name)
    if not uri.dataset:
        raise ValueError(f"{str(name)!r} names no dataset; write it as benchmark://NAME-v0")
    return f"{uri.scheme}://{uri.dataset}"


class Datasets:
    """Datasets by name: `datasets["npb-v0"]`. Iteration and `len` leave out deprecated ones."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self._datasets = {_key(dataset.name): dataset for dataset in datasets}

    def datasets(self, with_deprecated: bool = False) -> Iterator[Dataset]:
        ordered = sorted(self._datasets.values(), key=lambda d: (d.sort_order, d.name))
        return (d for d in ordered if with_deprecated or not d.deprecated)

    def dataset(self, dataset: str | BenchmarkUri) -> Dataset:
        if (key := _key(dataset)) not in self._datasets:
            raise LookupError(f"Dataset not found: {key}")
        return self._datasets[key]

    __getitem__ = dataset_from_parsed_uri = dataset

    def __setitem__(self, key: str, dataset: Dataset) -> None:
        self._datasets[_key(key)] = dataset

    def __delitem__(self, dataset: str) -> None:
        del self._datasets[_key(dataset)]

    def __contains__(self, dataset: str) -> bool:
        return _key(dataset) in self._datasets

    def __iter__(self) -> Iterator[Dataset]:
        return self.datasets()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def size(self) -> int:
        return len(self)

    def benchmarks(self, with_deprecated: bool = False) -> Iterator[Benchmark]:
        """Yields a program of each dataset in turn, installing each as it is reached."""
        return round_robin_iterables(d.benchmarks() for d in self.datasets(with_deprecated))

    def benchmark_uris(self, with_deprecated: bool = False) -> Iterator[str]:
        return round_robin_iterables(d.benchmark_uris() for d in self.datasets(with_deprecated))

    def benchmark(self, uri: str | BenchmarkUri) -> Benchmark:
        """Returns a dataset's program, or the file of a file:/// URI."""
        parsed = BenchmarkUri.from_string(uri)
        if parsed.scheme == "file":
            return Benchmark.from_file(parsed, Path(parsed.dataset + parsed.path))
        return self.dataset(parsed).benchmark_from_parsed_uri(parsed)

    benchmark_from_parsed_uri = benchmark

    def random_benchmark(
        self,
        random_state: np.random.Generator | None = None,
        weighted: bool = False,
        weights: Mapping[str, float] | None = None,
    ) -> Benchmark:
        """Draws a dataset and then its program. Datasets are equally likely unless `weighted`
        by their sizes, which `weights` replace for those that it names."""
        random = random_state or np.random.default_rng()
        choices = list(self)
        shares = np.ones(len(choices))
        if weighted or weights:
            given = {_key(name): weight for name, weight in (weights or {}).items()}
            shares[:] = [given.get(_key(d.name), d.size) for d in choices]
        return choices[random.choice(len(choices), p=shares / shares.sum())].random_benchmark(
            random
        )

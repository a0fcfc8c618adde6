"""A named collection of programs."""

import re
import shutil
import warnings
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from compiler_gym.datasets.benchmark import Benchmark
from compiler_gym.datasets.uri import BenchmarkUri, ComparedAsText


class Dataset(ComparedAsText):
    """The base of every dataset. It equals its name, such as "benchmark://mine-v0".

    A subclass defines `benchmark_uris` and `benchmark_from_parsed_uri`, and `size` if it is finite.
    """

    def __init__(
        self,
        name: str,
        description: str,
        license: str,
        site_data_base: str | PathLike[str] | None = None,
        benchmark_class: type[Benchmark] = Benchmark,
        references: dict[str, str] | None = None,
        deprecated: str | None = None,
        sort_order: int = 0,
        validatable: str = "No",
    ) -> None:
        uri = BenchmarkUri.from_string(name)
        version = re.search(r"-v(\d+)", uri.dataset)
        self.name, self.description, self.license = name, description, license
        self.scheme = self.protocol = uri.scheme
        self.version = int(version[1]) if version else 0
        self.references = dict(references or {})
        self.benchmark_class, self.sort_order = benchmark_class, sort_order
        self.validatable = validatable
        self._deprecation = deprecated
        self._folder = (
            Path(site_data_base).resolve() / uri.scheme / uri.dataset if site_data_base else None
        )

    @property
    def deprecated(self) -> bool:
        return self._deprecation is not None

    @property
    def has_site_data(self) -> bool:
        return self._folder is not None

    @property
    def site_data_path(self) -> Path:
        """The folder for its files, which `uninstall` deletes."""
        if self._folder is None:
            raise ValueError(f"{self.name} was given no site_data_base, so it has no folder")
        return self._folder

    @property
    def site_data_size_in_bytes(self) -> int:
        files = self._folder.rglob("*") if self._folder else ()
        return sum(path.stat().st_size for path in files if path.is_file())

    @property
    def installed(self) -> bool:
        return True

    def install(self) -> None:
        if self.deprecated:
            message = f"{self.name} is deprecated. {self._deprecation}"
            warnings.warn(message, DeprecationWarning, stacklevel=2)

    def uninstall(self) -> None:
        if self._folder and self._folder.is_dir():
            shutil.rmtree(self._folder)

    @property
    def size(self) -> int:
        """The number of programs, or 0 if there is no end to them."""
        return 0

    def benchmark_uris(self) -> Iterator[str]:
        raise NotImplementedError(f"{type(self).__name__} must define benchmark_uris")

    def benchmark_from_parsed_uri(self, uri: BenchmarkUri) -> Benchmark:
        """Raises LookupError for a program that it lacks."""
        raise NotImplementedError(f"{type(self).__name__} must define benchmark_from_parsed_uri")

    def benchmark(self, uri: str) -> Benchmark:
        return self.benchmark_from_parsed_uri(BenchmarkUri.from_string(uri))

    def benchmarks(self) -> Iterator[Benchmark]:
        for uri in self.benchmark_uris():
            yield self.benchmark(uri)

    def random_benchmark(self, random_state: np.random.Generator | None = None) -> Benchmark:
        return self._random_benchmark(random_state or np.random.default_rng())

    def _random_benchmark(self, random_state: np.random.Generator) -> Benchmark:
        if not self.size:
            raise NotImplementedError(f"{self.name} has no size; define _random_benchmark")
        uris = list(self.benchmark_uris())
        return self.benchmark(uris[random_state.choice(len(uris))])

    def __getitem__(self, uri: str) -> Benchmark:
        return self.benchmark(uri)

    def __iter__(self) -> Iterator[Benchmark]:
        return iter(self.benchmarks())

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return self.name

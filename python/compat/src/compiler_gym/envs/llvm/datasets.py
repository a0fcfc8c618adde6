"""burnish's corpus as datasets. Its programs are named to the server, and never sent."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from compiler_gym.datasets import Benchmark, BenchmarkUri, Dataset
from compiler_gym.errors import ValidationError
from compiler_gym.service import connection, proto

BUILTIN_DEFAULT = "benchmark://builtin-v0/dijkstra"
CBENCH_DEFAULT = "benchmark://cbench-v1/qsort"


class CorpusBenchmark(Benchmark):
    """One that can run is validated by comparing its output with that before any pass."""

    def __init__(self, task: str, runnable: bool) -> None:
        super().__init__(proto.Benchmark(task), [self._same_output] if runnable else [])
        self.task = task

    @property
    def proto(self) -> proto.Benchmark:
        if not self._proto.program.contents:
            self._proto.program.contents = connection.bitcode_of(self.task)
        return self._proto

    def _same_output(self, env: Any) -> Iterator[ValidationError]:
        bare = env.unwrapped
        if fault := bare.service.behaviour_fault(self.task, bare.commandline()):
            yield ValidationError("Behaviour changed", {"details": fault})


class CorpusDataset(Dataset):
    """A published dataset is downloaded when its programs are first needed."""

    def __init__(self, row: connection.DatasetRow) -> None:
        runs = row.kind == "built-in" or row.name.endswith("/csmith-v0")
        first = CBENCH_DEFAULT.startswith(row.name)
        super().__init__(
            row.name,
            row.description,
            row.license,
            sort_order=-1 if first else 0,
            validatable="Partially" if first else "Yes" if runs else "No",
        )
        self._row = row
        self._ready = row.installed

    @property
    def installed(self) -> bool:
        self._ready = any(r.name == self.name and r.installed for r in connection.datasets())
        return self._ready

    def install(self) -> None:
        if not self._ready:
            connection.install(self.name)
            self._ready = True

    def uninstall(self) -> None:
        if self._row.kind == "download":
            connection.uninstall(self.name)
            self._ready = False
            vars(self).pop("_count", None)

    @cached_property
    def _count(self) -> int:
        self.install()
        return connection.programs(self.name, 0, 1)[1]

    @property
    def size(self) -> int:
        if self._row.kind == "generator":
            return 0
        return self._count if self._ready else self._row.size

    def benchmark_uris(self) -> Iterator[str]:
        offset = 0
        while offset < self._count and (page := connection.programs(self.name, offset)[0]):
            yield from page
            offset += len(page)

    def benchmark_from_parsed_uri(self, uri: BenchmarkUri) -> Benchmark:
        self.install()
        return CorpusBenchmark(*connection.find_program(str(uri)))

    def _random_benchmark(self, random_state: np.random.Generator) -> Benchmark:
        offset = int(random_state.choice(self._count))
        return self.benchmark(connection.programs(self.name, offset, 1)[0][0])


class GeneratorDataset(CorpusDataset):
    """Programs that are numbered by their seeds."""

    def benchmark_from_seed(self, seed: int) -> Benchmark:
        return self.benchmark(f"{self.name}/{seed}")


def get_llvm_datasets() -> list[Dataset]:
    return [
        (GeneratorDataset if row.kind == "generator" else CorpusDataset)(row)
        for row in connection.datasets()
    ]

"""A dataset of the bitcode files in a folder."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from compiler_gym.datasets.benchmark import Benchmark
from compiler_gym.datasets.dataset import Dataset
from compiler_gym.datasets.uri import BenchmarkUri


class FilesDataset(Dataset):
    """Names each file below a folder by its relative path, less the suffix that selects it.

    With `memoize_uris` the folder is listed only once.
    """

    def __init__(
        self,
        dataset_root: str | PathLike[str],
        benchmark_file_suffix: str = "",
        memoize_uris: bool = True,
        **dataset_args: Any,
    ) -> None:
        super().__init__(**dataset_args)
        self.dataset_root = Path(dataset_root)
        self.benchmark_file_suffix, self.memoize_uris = benchmark_file_suffix, memoize_uris
        self._listed: list[str] | None = None

    def _uris(self) -> list[str]:
        if self._listed is None or not self.memoize_uris:
            self.install()
            root, suffix = Path(self.dataset_root), self.benchmark_file_suffix
            files = (p for p in root.rglob("*") if p.name.endswith(suffix) and p.is_file())
            self._listed = [
                f"{self.name}/{path.relative_to(root).as_posix().removesuffix(suffix)}"
                for path in sorted(files, key=lambda p: (p.parent.parts, p.name))
            ]
        return self._listed

    @property
    def size(self) -> int:
        return len(self._uris())

    def benchmark_uris(self) -> Iterator[str]:
        yield from self._uris()

    def benchmark_from_parsed_uri(self, uri: BenchmarkUri) -> Benchmark:
        self.install()
        path = Path(self.dataset_root, uri.path.lstrip("/") + self.benchmark_file_suffix)
        if not path.is_file():
            raise LookupError(f"Benchmark not found: {uri}, since there is no file {path}")
        return self.benchmark_class.from_file(uri, path)

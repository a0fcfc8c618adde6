"""One program."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from compiler_gym.datasets.uri import BenchmarkUri, ComparedAsText
from compiler_gym.errors import ValidationError
from compiler_gym.service import proto as messages

B = TypeVar("B", bound="Benchmark")
ValidationCallback = Callable[[Any], Iterable[ValidationError] | None]


class BenchmarkSource(NamedTuple):
    """A file from which a program was compiled."""

    filename: str
    contents: bytes

    def __repr__(self) -> str:
        return self.filename


class Benchmark(ComparedAsText):
    """A program's name and bitcode, with checks of an optimized version. It equals its URI."""

    def __init__(
        self,
        proto: messages.Benchmark,
        validation_callbacks: list[ValidationCallback] | None = None,
        sources: Iterable[tuple[str, bytes]] | None = None,
    ) -> None:
        self._proto = proto
        self._checks = list(validation_callbacks or ())
        self._sources = [BenchmarkSource(*source) for source in sources or ()]

    @classmethod
    def from_file_contents(cls: type[B], uri: str | BenchmarkUri, data: bytes) -> B:
        return cls(messages.Benchmark(str(uri), messages.File(bytes(data))))

    @classmethod
    def from_file(cls: type[B], uri: str | BenchmarkUri, path: str | PathLike[str]) -> B:
        return cls.from_file_contents(uri, Path(path).read_bytes())

    @property
    def uri(self) -> BenchmarkUri:
        return BenchmarkUri.from_string(self._proto.uri)

    @property
    def proto(self) -> messages.Benchmark:
        return self._proto

    @property
    def sources(self) -> Iterable[BenchmarkSource]:
        return iter(self._sources)

    def add_source(self, source: BenchmarkSource) -> None:
        self._sources.append(BenchmarkSource(*source))

    def write_sources_to_directory(self, directory: str | PathLike[str]) -> int:
        """Returns the number of files."""
        files = {Path(directory, name): contents for name, contents in self.sources}
        Path(directory).mkdir(parents=True, exist_ok=True)
        for path, contents in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
        return len(files)

    def validation_callbacks(self) -> list[ValidationCallback]:
        return self._checks

    def add_validation_callback(self, validation_callback: ValidationCallback) -> None:
        """Adds a function that takes an environment and yields the faults of its state."""
        self._checks.append(validation_callback)

    def is_validatable(self) -> bool:
        return bool(self.validation_callbacks())

    def ivalidate(self, env: Any) -> Iterator[ValidationError]:
        for check in self.validation_callbacks():
            yield from check(env) or ()

    def validate(self, env: Any) -> list[ValidationError]:
        return list(self.ivalidate(env))

    def __repr__(self) -> str:
        return str(self.uri)


class BenchmarkWithSource(Benchmark):
    """A program that was compiled from one file."""

    @classmethod
    def create(cls: type[B], uri: str, input_path: Path, src_name: str, src_path: Path) -> B:
        benchmark = cls.from_file(uri, input_path)
        benchmark.add_source(BenchmarkSource(src_name, Path(src_path).read_bytes()))
        return benchmark

    @property
    def source(self) -> str:
        return next(iter(self.sources)).contents.decode()

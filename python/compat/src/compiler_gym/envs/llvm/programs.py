"""How a benchmark reaches the server, and how one with commands of its own is timed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from compiler_gym.datasets import Benchmark
from compiler_gym.envs.llvm import commands
from compiler_gym.envs.llvm.datasets import CorpusBenchmark
from compiler_gym.envs.llvm.llvm_benchmark import SOURCE_SUFFIXES
from compiler_gym.errors import BenchmarkInitError, ServiceError
from compiler_gym.service import connection
from compiler_gym.service.proto import BenchmarkDynamicConfig
from compiler_gym.third_party import llvm

_RUN_SOURCES = ("IsBuildable", "IsRunnable", "Buildtime", "Runtime")


def task_of(benchmark: Benchmark) -> str:
    """Returns the name under which the server can load a benchmark."""
    if isinstance(benchmark, CorpusBenchmark):
        return benchmark.task
    uri, program = benchmark.uri, benchmark.proto.program
    if uri.scheme == "file" and uri.path.endswith((*SOURCE_SUFFIXES, ".ll", ".json")):
        return str(uri)
    if not program.uri:
        return connection.put_bitcode(program.contents)
    if urlsplit(program.uri).scheme != "file":
        raise ValueError(f"{uri}: its program is at {program.uri}, but must be at a file:/// URI")
    return connection.put_bitcode(Path(urlsplit(program.uri).path).read_bytes())


def own_commands(benchmark: Benchmark) -> BenchmarkDynamicConfig | None:
    """Returns the benchmark's commands for building and running it, if it has any."""
    config = benchmark._proto.dynamic_config  # `proto` would compile a corpus's program
    return config if config.build_cmd.argument else None


def observe_with_commands(
    service: connection.Connection,
    config: BenchmarkDynamicConfig,
    actions: list[int],
    names: list[str],
    counts: Mapping[str, int],
) -> tuple[list[Any], bool]:
    """Is Connection.step, but for the observations that depend on how the program is run."""
    served = [name for name in names if name not in _RUN_SOURCES]
    timed = "Buildtime" in names or "Runtime" in names
    if timed and "Bitcode" not in served:
        served.append("Bitcode")
    raw, no_effect = service.step(actions, served)
    runnable = bool(config.run_cmd.argument)
    values = dict(zip(served, raw, strict=True))
    values.update(IsBuildable=1, IsRunnable=runnable, Runtime=[])
    if timed:
        try:
            with commands.built(config, llvm.clang_path(), values["Bitcode"]) as build:
                values["Buildtime"] = [build.seconds]
                if runnable and "Runtime" in names:
                    values["Runtime"] = build.runtimes(**counts)
        except BenchmarkInitError as error:
            raise ServiceError(str(error)) from error
    return [values[name] for name in names], no_effect

"""The fields of `benchmark.proto`, as plain dataclasses."""

from dataclasses import dataclass, field


@dataclass
class File:
    """Bitcode, or the file:/// URI of some."""

    contents: bytes = field(default=b"", repr=False)
    uri: str = ""


@dataclass
class Command:
    """A shell command, in which $CC is clang and $IN the state's bitcode.

    It needs the files `infile`, and must write `outfile`. A timeout of 0 is a minute.
    """

    argument: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    timeout_seconds: int = 0
    infile: list[str] = field(default_factory=list)
    outfile: list[str] = field(default_factory=list)


@dataclass
class BenchmarkDynamicConfig:
    """How a program is built and run. Only `build_cmd` and `run_cmd` are timed."""

    build_cmd: Command = field(default_factory=Command)
    pre_run_cmd: list[Command] = field(default_factory=list)
    run_cmd: Command = field(default_factory=Command)
    post_run_cmd: list[Command] = field(default_factory=list)


@dataclass
class Benchmark:
    uri: str = ""
    program: File = field(default_factory=File)
    dynamic_config: BenchmarkDynamicConfig = field(default_factory=BenchmarkDynamicConfig)

"""Benchmarks that stand for one command of a build."""

import copy
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from compiler_gym.datasets import Benchmark
from compiler_gym.envs.llvm.commands import built
from compiler_gym.envs.llvm.llvm_benchmark import (
    SOURCE_SUFFIXES,
    UNOPTIMIZED,
    ClangInvocation,
    link,
)
from compiler_gym.service import proto
from compiler_gym.third_party import llvm

_SOURCES = (*SOURCE_SUFFIXES, ".C", ".c++", ".i", ".ii", ".ll", ".bc")
_LINKED = (".o", ".a", ".so", ".dylib")
# Flags whose next word is their value, which may look like a source.
_WITH_VALUE = ("-o", "-x", "-include", "-imacros", "-MF", "-MT", "-MQ", "-Xclang", "-Xlinker", "-D")


class _OwnDriver(ClangInvocation):
    """An invocation whose first argument is the compiler."""

    def command(self, outpath: Any) -> list[str]:
        driver, *args = self.args
        return [str(driver), *ClangInvocation(args, self.system_includes).command(outpath)[1:]]


class BenchmarkFromCommandLine(Benchmark):
    """The sources of a compiler's command as one module.

    `compile` finishes that command and writes its output, and so does the first reset.
    """

    def __init__(
        self,
        cmd: str | Sequence[str],
        replace_driver: bool = True,
        system_includes: bool = True,
        timeout: int = 600,
    ) -> None:
        words = shlex.split(cmd) if isinstance(cmd, str) else [str(word) for word in cmd]
        sources, flags, output = _parse(words)
        driver = str(llvm.clang_path()) if replace_driver else words[0]
        if replace_driver and "++" in Path(words[0]).name:
            flags.insert(0, "--driver-mode=g++")

        front = [flag for flag in flags if flag != "-S" and not flag.endswith(_LINKED)]
        jobs = [
            _OwnDriver([driver, *UNOPTIMIZED, *front, source], system_includes, timeout)
            for source in sources
        ]
        uri = f"benchmark://clang-v0/{quote_plus(shlex.join(words))}"
        super().__init__(proto.Benchmark(uri, proto.File(link(jobs, timeout))))

        self.command_line = [driver, *words[1:]]
        # The module comes before libraries, which are searched only for what precedes them.
        rest = ["-xnone", *_anchored(flags)] if flags else []
        self.proto.dynamic_config.build_cmd = proto.Command(
            [shlex.quote(driver), "-xir", "$IN", *map(shlex.quote, [*rest, "-o", output])],
            timeout_seconds=timeout,
            outfile=[output],
        )

    def compile(self, env: Any, timeout: int = 60) -> None:
        """Writes the command's output from the environment's current state."""
        config = copy.deepcopy(self.proto.dynamic_config)
        config.build_cmd.timeout_seconds = timeout
        with built(config, llvm.clang_path(), env.observation["Bitcode"].tobytes()):
            pass


def _anchored(flags: list[str]) -> Iterator[str]:
    """Makes the linker's paths absolute, since a build runs in a scratch folder."""
    for before, flag in zip(["", *flags], flags, strict=False):
        if before in ("-L", "-T") or not flag.startswith("-") and flag.endswith(_LINKED):
            yield str(Path(flag).absolute())
        elif flag.startswith("-L") and flag[2:]:
            yield f"-L{Path(flag[2:]).absolute()}"
        else:
            yield flag


def _parse(words: list[str]) -> tuple[list[str], list[str], str]:
    """Splits a command into its sources, its other arguments and its output."""
    sources: list[str] = []
    flags: list[str] = []
    output = ""
    rest = iter(words[1:])
    for word in rest:
        if word == "-":
            raise ValueError(f"`{shlex.join(words)}` reads its standard input; name a file")
        if word.startswith("-o") and not word.startswith("-obj"):
            output = word[2:] or next(rest, "")
        elif word in _WITH_VALUE:
            flags += [word, next(rest, "")]
        elif not word.startswith("-") and word.endswith(_SOURCES):
            sources.append(word)
        else:
            flags.append(word)
    if not sources:
        raise ValueError(f"`{shlex.join(words)}` compiles no source; give a compiler and its files")
    if not output:
        suffix = ".s" if "-S" in flags else ".o" if "-c" in flags else ""
        output = Path(sources[0]).stem + suffix if suffix else "a.out"
    return sources, flags, str(Path(output).absolute())

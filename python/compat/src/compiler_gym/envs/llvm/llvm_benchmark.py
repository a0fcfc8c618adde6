"""Compiling and linking users' files into benchmarks."""

import functools
import os
import re
import subprocess
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from compiler_gym.datasets import Benchmark, BenchmarkUri
from compiler_gym.envs.llvm.commands import run
from compiler_gym.errors import BenchmarkInitError
from compiler_gym.third_party import llvm

StrPath = str | os.PathLike[str]

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
# At -O0 clang would mark every function optnone, and passes would skip it.
UNOPTIMIZED = ("-O1", "-Xclang", "-disable-llvm-passes")
# What clang 10 only warned of, and later versions refuse.
LENIENT = (
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
)


class HostCompilerFailure(OSError):
    """The system's compiler could not be run."""


class UnableToParseHostCompilerOutput(HostCompilerFailure):
    """The system's compiler did not list its include folders."""


def get_system_library_flags(compiler: str | None = None) -> list[str]:
    """Returns -isystem flags for the include folders of a C++ compiler: $CXX, or else clang.

    They are seldom needed, since the clang that burnish uses knows its system's headers.
    """
    folders = _include_folders(compiler or os.environ.get("CXX") or str(llvm.clang_path()))
    return [word for folder in folders for word in ("-isystem", folder)]


@functools.cache
def _include_folders(compiler: str) -> tuple[str, ...]:
    try:
        said = subprocess.run(
            [compiler, "-E", "-v", "-xc++", os.devnull],
            env={**os.environ, "LC_ALL": "C"},
            capture_output=True,
            text=True,
            check=True,
            timeout=60,
        ).stderr
    except (OSError, subprocess.SubprocessError) as error:
        raise HostCompilerFailure(f"the compiler {compiler} does not run: {error}") from error
    if not (listing := re.search(r"^#include <.*\n((?: .*\n)*)", said, re.MULTILINE)):
        raise UnableToParseHostCompilerOutput(f"`{compiler} -v` lists no include folders")
    return tuple(line.strip() for line in listing[1].splitlines())


@dataclass
class ClangInvocation:
    """The arguments with which clang compiles one file."""

    args: Sequence[StrPath]
    system_includes: bool = True
    timeout: int = 600

    @classmethod
    def from_c_file(
        cls,
        path: StrPath,
        copt: Sequence[str] | None = None,
        system_includes: bool = True,
        timeout: int = 600,
    ) -> "ClangInvocation":
        """Compiles a source so that no pass runs, and every pass may."""
        return cls([*UNOPTIMIZED, *(copt or ()), Path(path).absolute()], system_includes, timeout)

    def command(self, outpath: StrPath) -> list[str]:
        includes = [] if self.system_includes else ["-nostdlibinc"]
        words = [llvm.clang_path(), *LENIENT, *includes, *self.args]
        return [*map(str, words), "-c", "-emit-llvm", "-o", os.fspath(outpath)]


Input = StrPath | ClangInvocation


def make_benchmark(
    inputs: Input | Iterable[Input],
    copt: Sequence[str] | None = None,
    system_includes: bool = True,
    timeout: int = 600,
) -> Benchmark:
    """Makes one program of C and C++ sources, .ll and .bc files, and invocations of clang.

    `copt` are flags for the sources. The files are not needed afterwards.
    """
    parts: list[Path | ClangInvocation] = []
    for item in (
        inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    ):
        if isinstance(item, ClangInvocation):
            parts.append(item)
        elif not (path := Path(item).absolute()).is_file():
            raise FileNotFoundError(f"{item}: there is no such file")
        elif path.suffix in SOURCE_SUFFIXES:
            parts.append(ClangInvocation.from_c_file(path, copt, system_includes, timeout))
        elif path.suffix in (".bc", ".ll"):
            parts.append(path)
        else:
            raise ValueError(
                f"{item}: a program is a {', '.join(SOURCE_SUFFIXES)}, .ll or .bc file"
            )
    if not parts:
        raise ValueError("make_benchmark needs at least one input")
    if len(parts) == 1 and isinstance(only := parts[0], Path) and only.suffix == ".bc":
        return Benchmark.from_file(BenchmarkUri("benchmark", "file-v0", str(only)), only)
    uri = f"benchmark://user-v0/{uuid.uuid4().hex[:16]}"
    return Benchmark.from_file_contents(uri, link(parts, timeout))


def link(parts: Sequence[Path | ClangInvocation], timeout: int) -> bytes:
    """Returns the bitcode of one module that holds all the parts."""
    with tempfile.TemporaryDirectory(prefix="compiler-gym-") as folder:

        def module_of(number: int, part: Path | ClangInvocation) -> Path:
            if isinstance(part, Path):
                return part
            output = Path(folder, f"{number}.bc")
            run(part.command(output), part.timeout)
            if not output.is_file():
                raise BenchmarkInitError(f"clang wrote no bitcode for {part.args}")
            return output

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            modules = list(pool.map(module_of, range(len(parts)), parts))
        if len(modules) == 1 and modules[0].suffix == ".bc":
            return modules[0].read_bytes()
        linked = Path(folder, "linked.bc")
        run([llvm.llvm_link_path(), *modules, "-o", linked], timeout)
        return linked.read_bytes()

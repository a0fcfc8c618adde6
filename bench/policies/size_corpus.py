"""The C and C++ files that the LLVM policy learns from, split by source package.

The test packages are those of bench/size/files.py, and units() never yields them. Packages
that descend from one of them or bundle one, such as zstd, TinyXML and Dear ImGui, are in no
split, and a file that shares code with one stops the run.
"""

import hashlib
import re
import resource
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import debian
import elf
import entry
import files
from commands import Command, Failed, run
from lab import Lab
from machines import MACHINES, THUMB, Machine

T = TypeVar("T")

TARGETS = (MACHINES["x86-64"], THUMB)
FILES_EACH = 32
LEAST_LINES, MOST_LINES = 80, 2500
# Smaller objects are mostly files whose body a macro has switched off.
LEAST_BYTES = 300
# Unrelated files share a few lines, such as the constants of a standard.
MOST_SHARED = 0.1


@dataclass(frozen=True)
class Package:
    name: str
    patterns: str
    includes: str = "."
    defines: str = ""
    others: str = ""
    """Patterns of what is no part of the library, or is not to be compiled alone."""
    headers: dict[str, str] = field(default_factory=dict)
    """What its user or its configure script would write."""


LWIP_OPTIONS = (
    "NO_SYS SYS_LIGHTWEIGHT_PROT=0 LWIP_SOCKET=0 LWIP_NETCONN=0 LWIP_IPV6 LWIP_DHCP LWIP_DNS"
    " LWIP_IGMP LWIP_RAW LWIP_AUTOIP LWIP_SNMP LWIP_NOASSERT LWIP_RAND=rand"
)
SPLITS = {
    "training": (
        Package("mbedtls", "library/*.c", "include library"),
        Package("libwebp", "src/dec/*.c src/enc/*.c src/utils/*.c src/mux/*.c src/demux/*.c"),
        Package("mujs", "js*.c regexp.c utf.c"),
        Package("re2", "re2/*.cc util/rune.cc util/strutil.cc"),
        Package(
            "lwip",
            "src/core/*.c src/core/ipv[46]/*.c src/apps/snmp/*.c src/apps/mqtt/*.c",
            "src/include",
            LWIP_OPTIONS,
            headers={"lwipopts.h": "", "arch/cc.h": "#include <stdlib.h>\n"},
        ),
        Package(
            "opus",
            "celt/*.c silk/*.c silk/float/*.c src/*.c",
            "include celt silk silk/float",
            "OPUS_BUILD VAR_ARRAYS HAVE_LRINTF",
            others="*_demo.c opus_compare.c",
        ),
        Package("giflib", "*.c"),
        Package("box2d", "src/*/*.cpp", "include src"),
        Package("bearssl", "src/*/*.c", "inc src"),
        Package("libdeflate", "lib/*.c"),
        Package("libtommath", "bn_*.c"),
        Package("leveldb", "db/*.cc table/*.cc util/*.cc", ". include", "LEVELDB_PLATFORM_POSIX",
                others="*test*.cc env_*.cc"),
        Package("http-parser", "http_parser.c"),
        Package("nanopb", "pb_*.c"),
        Package("lzo2", "src/*.c", "include"),
        Package("recastnavigation", "Recast/Source/*.cpp Detour/Source/*.cpp",
                "Recast/Include Detour/Include"),
        Package("kissfft", "*.c"),
        Package("double-conversion", "double-conversion/*.cc"),
        Package("yaml-cpp", "src/*.cpp", "include"),
        Package("ninja-build", "src/*.cc", "src", others="*test*.cc *win32*.cc *.in.cc browse.cc"),
    ),
    "validation": (
        Package("pforth", "csrc/*.c", "csrc", "PF_SUPPORT_FP"),
        Package("zopfli", "src/zopfli/*.c"),
        Package("libgsm", "src/*.c", "inc", "NeedFunctionPrototypes", others="toast*.c"),
        Package("muparser", "src/*.cpp", "include", others="*Test.cpp"),
        Package("tinyscheme", "scheme.c", defines="USE_DL=0"),
        Package("libjsoncpp", "src/lib_json/*.cpp", "include"),
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Unit:
    """One file for one machine, with the bytes and the CPU seconds of clang's own compile."""

    name: str
    machine: str
    path: Path
    flags: tuple[str, ...]
    """All of them, from -Oz on."""
    bytes: int
    seconds: float

    @property
    def package(self) -> str:
        return self.name.split("/")[0]


@cache
def clang() -> Path:
    debian.install(*entry.CLANG_PACKAGES, "binutils", "libnewlib-dev")
    debian.install("libstdc++-arm-none-eabi-dev", *TARGETS[0].packages)
    return Path(shutil.which(entry.DEFAULT_CLANG) or entry.DEFAULT_CLANG)


def with_cpu_seconds(work: Callable[[], T]) -> tuple[T, float]:
    """Counts the processes that work starts, and those that they wait for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def statements(path: Path) -> set[bytes]:
    """The lines of code that are long enough not to recur by chance."""
    code = re.sub(rb"(?s)/\*.*?\*/|//[^\n]*", b"", path.read_bytes())
    lines = (b"".join(line.split()) for line in code.splitlines())
    return {line for line in lines if len(line) >= 25 and not line.startswith(b"#")}


@cache
def test_statements() -> set[bytes]:
    folders = {(debian.source(lib.package) / lib.pattern).parent for lib in files.LIBRARIES}
    paths = [path for folder in folders for path in folder.glob("*.[ch]*") if path.is_file()]
    return set().union(*map(statements, paths))


def refuse_test_code(path: Path) -> None:
    own = statements(path)
    if len(shared := own & test_statements()) > max(5, MOST_SHARED * len(own)):
        raise Failed(f"{path}: {len(shared)} of its {len(own)} lines are in a test package")


def files_of(package: Package) -> list[files.File]:
    """In an order that looks random and is the same everywhere."""
    tree, made = debian.source(package.name), debian.SOURCES / "headers" / package.name
    for name, text in package.headers.items():
        if not (made / name).exists():
            (made / name).parent.mkdir(parents=True, exist_ok=True)
            (made / name).write_text(text, encoding="utf-8")
    folders = [tree / folder for folder in package.includes.split()]
    flags = [f"-D{name}" for name in ("NDEBUG", *package.defines.split())]
    flags += [f"-I{folder}" for folder in folders + [made] * bool(package.headers)]
    found = [
        files.File(f"{package.name}/{path.relative_to(tree)}", path, tuple(flags))
        for pattern in package.patterns.split()
        for path in tree.glob(pattern)
        if not any(map(path.match, package.others.split()))
    ]
    # A package that is one long file stays in.
    found = [f for f in found if LEAST_LINES <= files.lines(f.path) <= MOST_LINES] or found
    found.sort(key=lambda file: hashlib.sha256(file.name.encode()).digest())
    return found[:FILES_EACH]


def unit_of(lab: Lab, file: files.File, machine: Machine, test: bool = False) -> Unit | None:
    """None for a file that the machine's libraries cannot serve, or that holds hardly any code."""
    flags = ("-Oz", *machine.clang_flags(file.cxx), *file.flags)

    def compile_once(folder: Path) -> dict[str, Any]:
        output = folder / "clang.o"
        command: Command = [clang(), *flags, "-MD", "-c", file.path, "-o", output]
        try:
            _, seconds = with_cpu_seconds(lambda: run(command))
        except Failed as error:
            if test:
                raise
            return {"bytes": 0, "error": str(error)}
        for word in output.with_suffix(".d").read_text(encoding="utf-8").split():
            if not test and Path(word).is_relative_to(debian.SOURCES) and Path(word).is_file():
                refuse_test_code(Path(word))
        return {"bytes": elf.stored_bytes(output), "seconds": seconds}

    baseline = lab.keep(["clang", machine.name, file.name], compile_once)
    if baseline["bytes"] < LEAST_BYTES and not test:
        return None
    return Unit(file.name, machine.name, file.path, flags, baseline["bytes"], baseline["seconds"])


def units(
    lab: Lab, split: str, wanted: Callable[[files.File], bool] = lambda _: True
) -> Iterator[Unit]:
    """Compiles each file only when its turn comes.

    Packages and machines take turns, so that any first part is as broad as the whole. Each
    file comes for one machine before any comes for the other.
    """
    clang()
    by_package = [files_of(package) for package in SPLITS[split]]
    for shift in range(len(TARGETS)):
        for row, turn in enumerate(zip_longest(*by_package)):
            for column, file in enumerate(turn):
                machine = TARGETS[(row + column + shift) % len(TARGETS)]
                if file and wanted(file) and (unit := unit_of(lab, file, machine)):
                    yield unit
